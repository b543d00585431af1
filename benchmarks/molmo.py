"""One reply of a Molmo 2 of the published size, beside Transformers' `generate`, in turns.

The weights are random, so a reply never ends, and is cut at `--tokens`. It needs a GPU.
"""

import argparse
import statistics
import sys
import time
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModelForImageTextToText

from toyblocks_ros.policies.molmo.greedy import Greedy
from toyblocks_ros.policies.weights import placement

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import tiny_molmo

# Qwen3-4B's. The image encoder's sizes are Transformers' defaults.
WIDTH, INNER = 2560, 9728


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--precision", default="bfloat16", choices=["float32", "bfloat16"])
    parser.add_argument("--tokens", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--compiled", action="store_true", help="also time generate, compiled")
    options = parser.parse_args()
    device, precision = placement("cuda", options.precision)
    processor = tiny_molmo.processor_of([])
    config = tiny_molmo.config_of(
        processor,
        adapter_config={"intermediate_size": INNER, "text_hidden_size": WIDTH},
        text_config={"hidden_size": WIDTH, "intermediate_size": INNER},
    )
    torch.manual_seed(0)
    with torch.device(device):
        model = AutoModelForImageTextToText.from_config(config, dtype=precision).eval()
    greedy, count, rng = Greedy(model), options.tokens, np.random.default_rng(0)

    def generate(prompt, **more):
        whole = model.generate(**prompt, do_sample=False, max_new_tokens=count, **more)
        return whole[0, -count:].tolist()

    ways = {"generate": generate, "ours": lambda prompt: list(islice(greedy.tokens(prompt), count))}
    if options.compiled:
        ways["generate, compiled"] = lambda prompt: generate(prompt, cache_implementation="static")
    seconds, same = {way: [] for way in ways}, dict.fromkeys(ways, 0)
    for _ in range(options.rounds + 1):
        image = Image.fromarray(rng.integers(256, size=(360, 640, 3), dtype=np.uint8))
        text = tiny_molmo.asking("".join(rng.choice(list("abcdef "), rng.integers(20, 70))))
        replies = {}
        for way, reply in ways.items():
            began = time.perf_counter()
            prompt = processor(images=[image], text=text, return_tensors="pt")
            replies[way] = reply(prompt.to(model.device, model.dtype))
            seconds[way].append(time.perf_counter() - began)
            same[way] += replies[way] == replies["generate"]
    print(
        f"{torch.cuda.get_device_name()}, {precision}, {model.num_parameters() / 1e9:.2f} billion "
        f"weights, {prompt['input_ids'].shape[1]} tokens in, "
        f"{torch.cuda.max_memory_reserved() / 1e9:.1f} GB"
    )
    medians = {way: statistics.median(times[1:]) for way, times in seconds.items()}
    for way, median in medians.items():
        print(
            f"| {way} | {median:.2f} s | {medians['generate'] / median:.2f}x | first "
            f"{seconds[way][0]:.1f} s | {same[way]} of {len(seconds[way])} the same |"
        )


if __name__ == "__main__":
    main()
