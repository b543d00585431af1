"""Checkpoints in the published layout, with weights made by the golden vectors' rule."""

import json
import shutil
import zlib

import numpy as np
import torch
from safetensors.torch import save_file

WEIGHTS = "checkpoints/steps_200000_model.safetensors"
SEEDS = {"tiny": 101, "published": 202}


def tensor(name, shape, seed):
    source = name.replace("encoder.embed_tokens", "shared")
    count = int(np.prod(shape))
    u = 2 * np.random.default_rng([seed, zlib.crc32(source.encode())]).random(count) - 1
    if name.endswith("img_mean"):
        values = np.array([0.48145466, 0.4578275, 0.40821073])
    elif name.endswith("img_std"):
        values = np.array([0.26862954, 0.26130258, 0.27577711])
    elif name.endswith(("q_norm.weight", "k_norm.weight")):
        values = 1.5 + 0.25 * u
    elif len(shape) == 1:
        values = 1 + 0.25 * u if name.endswith("weight") else 0.1 * u
    elif len(shape) == 3:
        values = 0.5 * u
    elif source.endswith(("shared.weight", "relative_attention_bias.weight")):
        values = u
    else:
        quarter = 0.25 if name.endswith("SelfAttention.q.weight") else 1
        values = quarter * u * np.sqrt(3 / (count / shape[0]))
    return torch.from_numpy(values.astype(np.float32)).bfloat16().reshape(shape)


def build(case, folder):
    """Write the checkpoint of a case's folder."""
    (folder / "checkpoints").mkdir(parents=True)
    tensors = {}
    for entry in json.loads((case / "tensors.json").read_text()):
        made = tensors[entry["name"]] = tensor(entry["name"], entry["shape"], SEEDS[case.name])
        assert zlib.crc32(made.view(torch.int16).numpy()) == entry["crc32"], entry["name"]
    save_file(tensors, folder / WEIGHTS)
    for name in ("config.yaml", "stats.json"):
        shutil.copyfile(case / name, folder / name)
    return folder


def samples(case):
    """Each sample as the arguments of `predict`, with its expected actions and trajectory."""
    inputs, outputs = dict(np.load(case / "inputs.npz")), np.load(case / "outputs.npz")
    names = {"front": "front_rgb", "wrist": "gripper_rgb"}
    for index, instruction in enumerate(inputs["instruction"]):
        arguments = {
            name: inputs[names.get(name, name)][index]
            for name in ("front", "wrist", "state", "point", "noise")
        }
        expected = outputs["actions"][index], outputs["trajectory"][index]
        yield arguments | {"instruction": str(instruction)}, *expected
