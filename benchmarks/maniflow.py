"""One chunk at the published size, beside the plain way of computing it, in turns.

The plain way is upstream's: eager, float32 weights (under autocast for bfloat16), nothing kept, and
the language encoder, the adaptors and every block's keys and values computed again at each step.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from toyblocks_ros.policies import pictures
from toyblocks_ros.policies.maniflow import ManiFlow
from toyblocks_ros.policies.maniflow.checkpoint import Checkpoint
from toyblocks_ros.policies.maniflow.config import TOKEN_IDS

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import golden


def plain(network, fast, bands, front, wrist, state, instruction, point, noise):
    def tensor(array):
        return torch.tensor(np.array(array), dtype=torch.float32, device=fast.device)

    joints = 2 * (state[:7] - bands.state_min) / bands.state_denominator - 1
    state, chunk = tensor([[*joints, *state[7:]]]), tensor([noise])
    steps = network.config.num_inference_steps
    with torch.no_grad(), torch.autocast(fast.device, torch.bfloat16, fast.precision == "bfloat16"):
        views = network.see(
            tensor([pictures.planes(pictures.squash(each)) for each in (front, wrist)])
        )
        heatmap = network.see(tensor([pictures.heatmap(point)]))
        for step in range(steps):
            words = network.read(torch.tensor([TOKEN_IDS[instruction]], device=fast.device))
            groups = network.scene_context(views, state), network.skill_context(words, heatmap)
            at = tensor([step / steps])
            modulations = network.modulations(at, 1 / steps, state, words)
            memories = network.remember(torch.cat(groups, 1))
            chunk = chunk + network.velocity(chunk, at, modulations, memories) / steps
    return fast.actions(chunk[0].float().cpu().numpy())[: network.config.n_action_steps]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--precision", default="float32", choices=["float32", "bfloat16"])
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    case = Path(os.environ["TOYBLOCKS_TEST_DATA"]) / "maniflow-golden/published"
    with tempfile.TemporaryDirectory() as name:
        checkpoint = Checkpoint(golden.build(case, Path(name)))
        fast = ManiFlow(checkpoint, "auto", options.precision)
        network = checkpoint.network().to(fast.device)
    ways = {
        "plain": lambda **sample: plain(network, fast, checkpoint.bands, **sample),
        "first chunk of a skill": fast.predict,
        "later chunks": fast.predict,
    }
    samples, seconds, errors = (
        list(golden.samples(case)),
        {way: [] for way in ways},
        dict.fromkeys(ways, 0),
    )
    for turn in range(options.rounds + len(samples)):
        arguments, expected, _ = samples[turn % len(samples)]
        for way, predict in ways.items():
            began = time.perf_counter()
            actions = predict(**arguments)
            seconds[way].append(time.perf_counter() - began)
            errors[way] = max(errors[way], np.abs(actions - expected)[:, :7].max())
    medians = {way: statistics.median(times[len(samples) :]) for way, times in seconds.items()}
    print(f"{fast.device}, {fast.precision}, {torch.get_num_threads()} threads")
    for way, median in medians.items():
        print(f"| {way} | {median:.3f} s | {medians['plain'] / median:.2f}x | {errors[way]:.0e} |")


if __name__ == "__main__":
    main()
