"""The DiT-X, which the published network and the small one each give their own encoders.

Its attributes bear the names of the published tensors. Its work is split by how often the inputs
change, so that a caller can keep what has not.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from toyblocks_ros.policies.maniflow.config import Flow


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
    def __init__(self, config: Flow) -> None:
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
    def __init__(self, config: Flow) -> None:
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


def adaptor(size: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(size, width), nn.GELU("tanh"), nn.Linear(width, width))


def positions(count: int, width: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(1, count, width))


class Sizes(NamedTuple):
    """How many tokens an observation's images make, and the widths of the inputs and an action."""

    tokens: int
    vision: int
    words: int
    state: int
    action: int


class Condition(NamedTuple):
    """All that the flow is told of a batch of observations."""

    memories: list[Memory]
    state: Tensor
    words: Tensor


class Network(nn.Module):
    def __init__(self, config: Flow, sizes: Sizes) -> None:
        super().__init__()
        self.config, self.sizes, width = config, sizes, config.n_emb
        self.rgb_adaptor, self.rgb_norm = adaptor(sizes.vision, width), nn.LayerNorm(width)
        self.rgb_pos_embed = positions(sizes.tokens, width)
        self.lang_adaptor = adaptor(sizes.words, width)
        self.state_adaptor, self.state_norm = adaptor(sizes.state, width), nn.LayerNorm(width)
        if config.state_injection_mode == "token":
            self.state_pos_embed = positions(1, width)

        self.flow_timestep_encoder = _time_encoder(config.diffusion_timestep_embed_dim, width)
        self.flow_target_t_encoder = _time_encoder(config.diffusion_target_t_embed_dim, width)
        modes = [config.state_injection_mode, config.lang_injection_mode]
        joined = 2 + modes.count("timestep_concat")
        self.timestep_target_t_adaptor = nn.Linear(joined * width, width)

        self.input_emb = nn.Linear(sizes.action, width)
        self.pos_emb = positions(config.horizon, width)
        self._blocks = [_Block(config) for _ in range(config.n_layer)]
        self.blocks = nn.ModuleList(self._blocks)
        self.final_layer = nn.Sequential()
        self.final_layer.add_module("norm_final", nn.RMSNorm(width, eps=1e-6))
        self.final_layer.add_module("ffn_final", Mlp(width, width, sizes.action))

    def condition(self, images: Tensor, state: Tensor, skills: Tensor) -> Condition:
        """For a batch, in one go. `skills` count among the known instructions."""
        raise NotImplementedError

    def scene_context(self, views: Tensor, state: Tensor) -> Tensor:
        """The context tokens of an observation. `views` has those of its images in turn."""
        together = views.reshape(len(state), self.sizes.tokens, -1)
        groups = [self.rgb_norm(self.rgb_adaptor(together) + self.rgb_pos_embed)]
        if self.config.state_injection_mode == "token":
            groups.append(
                self.state_norm(self.state_adaptor(state[:, None]) + self.state_pos_embed)
            )
        return torch.cat(groups, 1)

    def remember(self, context: Tensor) -> list[Memory]:
        return [block.cross_attn.remember(context) for block in self._blocks]

    def modulations(
        self, times: Tensor, step: Tensor | float, state: Tensor, words: Tensor
    ) -> Tensor:
        """Each block's shifts, scales and gates (blocks, times, 9 widths), for steps of a size."""
        target = step + times * (self.config.sample_target_t_mode == "absolute")
        parts = [self.flow_timestep_encoder(times), self.flow_target_t_encoder(target)]
        if self.config.state_injection_mode == "timestep_concat":
            parts.append(self.state_norm(self.state_adaptor(state)))
        if self.config.lang_injection_mode == "timestep_concat":
            parts.append(self.lang_adaptor(words.mean(1)))
        joined = self.timestep_target_t_adaptor(torch.cat(torch.broadcast_tensors(*parts), -1))
        return torch.stack([block.adaLN_modulation(joined) for block in self._blocks]).float()

    def velocity(
        self, chunk: Tensor, times: Tensor, modulations: Tensor, memories: list[Memory]
    ) -> Tensor:
        tokens = self.input_emb(chunk) + self.pos_emb
        for block, modulation, memory in zip(self._blocks, modulations, memories, strict=True):
            tokens = block(tokens, modulation, memory)
        return self.final_layer(tokens).float()

    def time_left(self, times: Tensor) -> Tensor:
        """In which a velocity takes a chunk to its end, shaped to divide a batch of chunks."""
        return (1 - times)[:, None, None]

    def denoise(self, chunk: Tensor, given: Condition) -> Tensor:
        """Euler steps from noise, for one observation."""
        steps = self.config.num_inference_steps
        times = torch.arange(steps, device=chunk.device) / steps
        every = self.modulations(times, 1 / steps, given.state, given.words).split(1, dim=1)
        for time, modulations in zip(times.split(1), every, strict=True):
            chunk = chunk + self.velocity(chunk, time, modulations, given.memories) / steps
        return chunk
