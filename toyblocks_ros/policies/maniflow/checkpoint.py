"""A training folder in upstream's layout: its files, and its tensors by their published names."""

import re
from collections import defaultdict
from math import prod
from pathlib import Path

import torch
from safetensors import safe_open
from transformers import CLIPVisionConfig, T5Config

from toyblocks_ros.errors import InputError
from toyblocks_ros.policies import weights
from toyblocks_ros.policies.maniflow.config import read_config
from toyblocks_ros.policies.maniflow.folder import Folder, find
from toyblocks_ros.policies.maniflow.published import Published
from toyblocks_ros.policies.pictures import SIDE

_VIT, _T5 = "obs_encoder.rgb_encoder.model.", "model.language_encoder."
_HEAD = 64  # The size of an attention head in both encoders.
# From the network's names to the published ones, which for the vision tower are timm's.
_PUBLISHED = (
    (r"^(?!vision\.|img_)", "model."),
    (r"^img_", "obs_encoder.img_"),
    (r"in_proj\.", "in_proj_"),
    (r"^vision\.embeddings\.class_embedding", _VIT + "cls_token"),
    (r"^vision\.embeddings\.position_embedding\.weight", _VIT + "pos_embed"),
    (r"^vision\.embeddings\.patch_embedding", _VIT + "patch_embed.proj"),
    (r"^vision\.pre_layrnorm", _VIT + "norm_pre"),
    (r"^(vision.*)self_attn\.[qkv]_proj", r"\1attn.qkv"),
    (r"^(vision.*)self_attn\.out_proj", r"\1attn.proj"),
    (r"^(vision.*)layer_norm", r"\1norm"),
    (r"^vision\.encoder\.layers", _VIT + "blocks"),
)
# Training stores these even when its settings leave them out of the network.
_SPARE = ("model.state_pos_embed", "model.lang_pos_embed", "model.lang_norm.")
_SHOWN = 12


class Checkpoint:
    """Making one checks the settings and every tensor's shape, but reads no weights."""

    def __init__(self, source: Folder | str | Path) -> None:
        self.folder = source if isinstance(source, Folder) else find(source)
        self.path = self.folder.weights_file
        self.config, self.bands = read_config(self.folder)
        stored = weights.shapes_in(self.path)
        self._prefix = "policy." * any(name.startswith("policy.") for name in stored)
        self._shapes = {name.removeprefix(self._prefix): shape for name, shape in stored.items()}
        self._encoders = self._vision(), self._language()
        self._check(self._empty())

    def network(self) -> Published:
        """In float32, on the CPU."""
        network, tensors = self._empty(), {}
        empty = network.state_dict()
        with safe_open(self.path, "pt") as file:
            for published, names in _layout(network).items():
                tensor = file.get_tensor(self._prefix + published).float()
                if not tensor.isfinite().all():
                    raise InputError(
                        f"{self.path}: {published} holds values that are not finite. "
                        "Use an earlier checkpoint."
                    )
                for name, part in zip(names, tensor.chunk(len(names)), strict=True):
                    tensors[name] = part.reshape(empty[name].shape)
        network.load_state_dict(tensors, assign=True)
        embeddings = network.vision.embeddings
        embeddings.position_ids = torch.nn.Buffer(torch.arange(embeddings.num_positions)[None])
        return network.eval().requires_grad_(False)

    def tensors_of(self, network: torch.nn.Module) -> dict[str, torch.Tensor]:
        """A network's weights under this checkpoint's names and in its shapes, spare ones too."""
        own, layout = network.state_dict(), _layout(network)
        with safe_open(self.path, "pt") as file:
            return {
                self._prefix + name: (
                    torch.cat([own[part] for part in layout[name]]).reshape(shape).cpu()
                    if name in layout
                    else file.get_tensor(self._prefix + name)
                )
                for name, shape in self._shapes.items()
            }

    def _empty(self) -> Published:
        with torch.device("meta"):
            return Published(self.config, *self._encoders)

    def _size(self, name: str, axis: int) -> int:
        if len(shape := self._shapes.get(name, ())) < 2:
            problem = f"has shape {list(shape)}" if name in self._shapes else "is missing"
            raise InputError(f"{self.path}: {name} {problem}. Name a ManiFlow checkpoint.")
        return shape[axis]

    def _depth(self, prefix: str) -> int:
        found = (re.match(rf"{re.escape(prefix)}(\d\d?)\.", name) for name in self._shapes)
        return 1 + max(int(match[1]) for match in found if match)

    def _vision(self) -> CLIPVisionConfig:
        width = self._size(_VIT + "patch_embed.proj.weight", 0)
        return CLIPVisionConfig(
            hidden_size=width,
            intermediate_size=self._size(_VIT + "blocks.0.mlp.fc1.weight", 0),
            num_hidden_layers=self._depth(_VIT + "blocks."),
            num_attention_heads=width // _HEAD if width % _HEAD == 0 else 1,
            image_size=SIDE,
            patch_size=self._size(_VIT + "patch_embed.proj.weight", -1),
            hidden_act="gelu",  # Not CLIP's quick one: timm built the tower that was fine-tuned.
        )

    def _language(self) -> T5Config:
        first = _T5 + "encoder.block.0.layer."
        return T5Config(
            d_model=self._size(_T5 + "shared.weight", 1),
            d_kv=_HEAD,
            num_heads=self._size(first + "0.SelfAttention.relative_attention_bias.weight", 1),
            d_ff=self._size(first + "1.DenseReluDense.wi.weight", 0),
            num_layers=self._depth(_T5 + "encoder.block."),
        )

    def _check(self, network: Published) -> None:
        empty, layout, problems = network.state_dict(), _layout(network), []
        for published, names in layout.items():
            first, *rest = empty[names[0]].shape
            wanted, found = (len(names) * first, *rest), self._shapes.get(published)
            if found is None:
                problems.append(f"{published} is missing")
            elif found[-len(wanted) :] != wanted or prod(found) != prod(wanted):
                problems.append(f"{published} has shape {list(found)}, not {list(wanted)}")
        problems += [
            f"{name} is extra"
            for name in self._shapes
            if name not in layout and not name.startswith(_SPARE)
        ]
        if problems:
            more = [f"and {len(problems) - _SHOWN} more"] * (len(problems) > _SHOWN)
            raise InputError(
                f"{self.path} does not fit its config.yaml. Take both from one training run.\n  "
                + "\n  ".join(problems[:_SHOWN] + more)
            )


def _layout(network: torch.nn.Module) -> dict[str, list[str]]:
    """For each published tensor, the network's own that it holds, one after another."""
    layout = defaultdict(list)
    for name in network.state_dict():
        published = name
        for pattern, replacement in _PUBLISHED:
            published = re.sub(pattern, replacement, published)
        layout[published].append(name)
    return {published: sorted(names, key=_query_key_value) for published, names in layout.items()}


def _query_key_value(name: str) -> int:
    return "qkv".find(name.split(".")[-2][0]) if "_proj." in name else 0
