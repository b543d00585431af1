"""The network: CLIP's vision tower and T5's encoder from Transformers, and the DiT-X.

The DiT-X's attributes bear the names of the published tensors. Its work is split by how often the
inputs change, so that a caller can keep what has not.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import CLIPVisionConfig, CLIPVisionModel, T5Config, T5EncoderModel

from toyblocks_ros.policies.maniflow.config import Framework

WIDTH = 9  # Of a state and of an action.
_MOST_WORDS = 64


class Memory(NamedTuple):
    """One block's keys and values for some context tokens, each (batch, heads, tokens, size)."""

    keys: Tensor
    values: Tensor


def _heads(tokens: Tensor, parts: int, heads: int) -> tuple[Tensor, ...]:
    return tokens.unflatten(-1, (parts, heads, -1)).permute(2, 0, 3, 1, 4).unbind()


def _attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return functional.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)


class Mlp(nn.Module):
    def __init__(self, width: int, hidden: int, out: int) -> None:
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(width, hidden), nn.Linear(hidden, out)
        self.gelu: nn.Module = nn.GELU("tanh")

    def forward(self, tokens: Tensor) -> Tensor:
        return self.fc2(self.gelu(self.fc1(tokens)))


class _SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.in_proj, self.out_proj = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.out_proj(_attend(*_heads(self.in_proj(tokens), 3, self.heads)))


class _CrossAttention(nn.Module):
    def __init__(self, config: Framework) -> None:
        super().__init__()
        width, self.heads = config.n_emb, config.n_head
        norm = nn.LayerNorm if config.qk_norm else nn.Identity
        self.q = nn.Linear(width, width, config.qkv_bias)
        self.kv = nn.Linear(width, 2 * width, config.qkv_bias)
        self.q_norm, self.k_norm = norm(width // self.heads), norm(width // self.heads)
        self.proj = nn.Linear(width, width)

    def remember(self, context: Tensor) -> Memory:
        keys, values = _heads(self.kv(context), 2, self.heads)
        return Memory(self.k_norm(keys).to(values.dtype), values)

    def forward(self, tokens: Tensor, memory: Memory) -> Tensor:
        (queries,) = _heads(self.q(tokens), 1, self.heads)
        return self.proj(_attend(self.q_norm(queries), *memory))


class _Block(nn.Module):
    def __init__(self, config: Framework) -> None:
        super().__init__()
        width = config.n_emb
        self.adaLN_modulation = nn.Sequential(nn.SiLU(), nn.Linear(width, 9 * width))
        self.self_attn = _SelfAttention(width, config.n_head)
        self.cross_attn = _CrossAttention(config)
        self.mlp = Mlp(width, 4 * width, width)

    def forward(self, tokens: Tensor, modulation: Tensor, memory: Memory) -> Tensor:
        layers = ((self.self_attn, ()), (self.cross_attn, (memory,)), (self.mlp, ()))
        parts = modulation.unflatten(-1, (3, 3, 1, -1)).movedim(0, 2)
        for (layer, more), (shift, scale, gate) in zip(layers, parts, strict=True):
            normed = functional.layer_norm(tokens, tokens.shape[-1:], eps=1e-6)
            tokens = tokens.addcmul(gate, layer(shift.addcmul(normed, 1 + scale), *more))
        return tokens


class _Waves(nn.Module):
    """The sinusoidal embedding of a time from 0 to 1."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.half_size = size // 2

    def forward(self, times: Tensor) -> Tensor:
        steps = torch.arange(self.half_size, device=times.device)
        angles = times[:, None] * torch.exp(steps * (-math.log(10_000) / (self.half_size - 1)))
        return torch.cat([angles.sin(), angles.cos()], -1)


def _time_encoder(size: int, width: int) -> nn.Module:
    layers = nn.Linear(size, 4 * size), nn.Mish(), nn.Linear(4 * size, width)
    return nn.Sequential(_Waves(size), *layers)


def _adaptor(size: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(size, width), nn.GELU("tanh"), nn.Linear(width, width))


def _positions(count: int, width: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(1, count, width))


class Network(nn.Module):
    def __init__(self, config: Framework, vision: CLIPVisionConfig, language: T5Config) -> None:
        super().__init__()
        self.config, width = config, config.n_emb
        self.vision, self.language_encoder = CLIPVisionModel(vision), T5EncoderModel(language)
        self.vision.post_layernorm = nn.Identity()
        self.img_mean, self.img_std = (
            nn.Buffer(torch.zeros(3, 1, 1)),
            nn.Buffer(torch.ones(3, 1, 1)),
        )
        patches = self.vision.embeddings.num_patches

        self.rgb_adaptor, self.rgb_norm = _adaptor(vision.hidden_size, width), nn.LayerNorm(width)
        self.rgb_pos_embed = _positions(2 * patches, width)
        self.heatmap_adaptor = _adaptor(vision.hidden_size, width)
        self.heatmap_norm, self.heatmap_pos_embed = nn.LayerNorm(width), _positions(patches, width)
        self.lang_adaptor = _adaptor(language.d_model, width)
        if config.lang_injection_mode == "token":
            self.lang_norm = nn.LayerNorm(width)
            self.lang_pos_embed = _positions(_MOST_WORDS, width)
        self.state_adaptor, self.state_norm = _adaptor(WIDTH, width), nn.LayerNorm(width)
        if config.state_injection_mode == "token":
            self.state_pos_embed = _positions(1, width)

        self.flow_timestep_encoder = _time_encoder(config.diffusion_timestep_embed_dim, width)
        self.flow_target_t_encoder = _time_encoder(config.diffusion_target_t_embed_dim, width)
        modes = [config.state_injection_mode, config.lang_injection_mode]
        joined = 2 + modes.count("timestep_concat")
        self.timestep_target_t_adaptor = nn.Linear(joined * width, width)

        self.input_emb, self.pos_emb = nn.Linear(WIDTH, width), _positions(config.horizon, width)
        self._blocks = [_Block(config) for _ in range(config.n_layer)]
        self.blocks = nn.ModuleList(self._blocks)
        self.final_layer = nn.Sequential()
        self.final_layer.add_module("norm_final", nn.RMSNorm(width, eps=1e-6))
        self.final_layer.add_module("ffn_final", Mlp(width, width, WIDTH))

    def see(self, images: Tensor) -> Tensor:
        """The patch tokens of images (n, 3, side, side) from 0 to 1."""
        return self.vision((images - self.img_mean) / self.img_std).last_hidden_state[:, 1:]

    def read(self, token_ids: Tensor) -> Tensor:
        """The tokens of unpadded phrases."""
        return self.language_encoder(token_ids).last_hidden_state

    def skill_context(self, words: Tensor, heatmap: Tensor) -> Tensor:
        """The context tokens that stay the same through a skill, from `read` and `see`."""
        groups = [self.heatmap_norm(self.heatmap_adaptor(heatmap) + self.heatmap_pos_embed)]
        if self.config.lang_injection_mode == "token":
            places = self.lang_pos_embed[:, : words.shape[1]]
            groups.insert(0, self.lang_norm(self.lang_adaptor(words) + places))
        return torch.cat(groups, 1)

    def scene_context(self, views: Tensor, state: Tensor) -> Tensor:
        """The context tokens of an observation. `views` has front and wrist in turn."""
        both = views.unflatten(0, (-1, 2)).flatten(1, 2)
        groups = [self.rgb_norm(self.rgb_adaptor(both) + self.rgb_pos_embed)]
        if self.config.state_injection_mode == "token":
            groups.append(
                self.state_norm(self.state_adaptor(state[:, None]) + self.state_pos_embed)
            )
        return torch.cat(groups, 1)

    def remember(self, context: Tensor) -> list[Memory]:
        return [block.cross_attn.remember(context) for block in self._blocks]

    def modulations(self, times: Tensor, step: float, state: Tensor, words: Tensor) -> Tensor:
        """Each block's shifts, scales and gates (blocks, times, 9 widths), for steps of a size."""
        target = torch.full_like(times, step)
        if self.config.sample_target_t_mode == "absolute":
            target += times
        parts = [self.flow_timestep_encoder(times), self.flow_target_t_encoder(target)]
        if self.config.state_injection_mode == "timestep_concat":
            parts.append(self.state_norm(self.state_adaptor(state)))
        if self.config.lang_injection_mode == "timestep_concat":
            parts.append(self.lang_adaptor(words.mean(1)))
        joined = self.timestep_target_t_adaptor(torch.cat(torch.broadcast_tensors(*parts), -1))
        return torch.stack([block.adaLN_modulation(joined) for block in self._blocks]).float()

    def velocity(self, chunk: Tensor, modulations: Tensor, memories: list[Memory]) -> Tensor:
        tokens = self.input_emb(chunk) + self.pos_emb
        for block, modulation, memory in zip(self._blocks, modulations, memories, strict=True):
            tokens = block(tokens, modulation, memory)
        return self.final_layer(tokens)
