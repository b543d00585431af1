"""From an observation to a chunk of actions."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from toyblocks_ros.arrays import Array
from toyblocks_ros.errors import InputError
from toyblocks_ros.policies import pictures
from toyblocks_ros.policies.maniflow.checkpoint import Checkpoint
from toyblocks_ros.policies.maniflow.config import TOKEN_IDS, WIDTH, require_known
from toyblocks_ros.policies.maniflow.network import Condition, Memory
from toyblocks_ros.policies.maniflow.speed import Replayed, prepare_linears
from toyblocks_ros.policies.weights import Device, Precision, placement


@dataclass(frozen=True, eq=False)
class _Skill:
    instruction: str
    heatmap: Array
    memories: list[Memory]


class ManiFlow:
    """Not for two threads at once. `noise_source` draws the noise that is not given."""

    def __init__(self, checkpoint: Checkpoint, device: Device, precision: Precision) -> None:
        self.device, self.precision = placement(device, precision)
        self.config, self._bands = checkpoint.config, checkpoint.bands
        self.noise_source = np.random.default_rng()
        self._network = network = checkpoint.network().to(self.device)
        with torch.inference_mode():
            self._words = {
                phrase: network.read(torch.tensor([ids], device=self.device))
                for phrase, ids in TOKEN_IDS.items()
            }
        del network.language_encoder
        prepare_linears(network, self.device, getattr(torch, self.precision))
        self._skill: _Skill | None = None
        self._denoise: Callable[..., Tensor] = (
            Replayed(self._flow) if self.device == "cuda" else self._flow
        )

    @classmethod
    def load(
        cls, folder: str | Path, device: Device = "auto", precision: Precision = "float32"
    ) -> Self:
        """A training folder, one weights file in it, or a name on the Hugging Face hub."""
        return cls(Checkpoint(folder), device, precision)

    def predict(
        self,
        front: Array,
        wrist: Array,
        state: ArrayLike,
        instruction: str,
        point: ArrayLike | None,
        noise: ArrayLike | None = None,
    ) -> Array:
        """Actions (n_action_steps, 9): joint targets, the gripper (+1 open) and the play mode.

        Frames are uint8 RGB, and `point` is (u, v) in `front`. `state` is the seven joints, the
        finger joint's angle and the play mode.
        """
        for name, frame in (("front", front), ("wrist", wrist)):
            if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3:
                raise InputError(
                    f"{name} is {frame.dtype} {frame.shape}. Give uint8 (height, width, 3)."
                )
        if point is not None:
            point = np.multiply(point, pictures.FRAME) / front.shape[1::-1]
        views = np.stack([pictures.planes(pictures.squash(frame)) for frame in (front, wrist)])
        heatmap = pictures.heatmap(point, self.config.target_sigma)
        trajectory = self.sample(views, heatmap, state, instruction, noise)
        return self.actions(trajectory)[: self.config.n_action_steps]

    def sample(
        self,
        views: Array,
        heatmap: Array,
        state: ArrayLike,
        instruction: str,
        noise: ArrayLike | None = None,
    ) -> Array:
        """The normalised trajectory (horizon, 9), from the front, wrist and heatmap planes."""
        shape = (self.config.horizon, WIDTH)
        noise = self.noise_source.standard_normal(shape) if noise is None else np.asarray(noise)
        state = np.array(state, np.float32)
        if state.shape != (WIDTH,) or not np.isfinite(state).all() or noise.shape != shape:
            raise InputError(f"the state has to be {WIDTH} finite values, and the noise {shape}.")
        require_known(instruction)
        state[:7] = self._bands.normalised_state(state[:7])
        reduced = self.precision == "bfloat16"
        with (
            torch.inference_mode(),
            torch.autocast(self.device, torch.bfloat16, enabled=reduced, cache_enabled=False),
            torch.backends.cudnn.flags(enabled=False),  # Its convolution would round to TF32.
        ):
            seen, kept = self._see(views, heatmap, instruction)
            start, joints = self._tensor(noise[None]), self._tensor(state[None])
            flat = [tensor for memory in kept for tensor in memory]
            trajectory = self._denoise(start, seen, joints, self._words[instruction], *flat)
        return trajectory[0].cpu().numpy()

    def warm_up(self) -> None:
        """Do now the setting-up that the first chunk of each skill would otherwise wait for."""
        blank = pictures.heatmap(None)
        for instruction in TOKEN_IDS:
            self.sample(np.stack([blank, blank]), blank, np.zeros(WIDTH), instruction)

    def actions(self, trajectory: Array) -> Array:
        """A normalised trajectory as upstream's server gives it."""
        joints = self._bands.targets(trajectory[:, :7])
        gripper = np.where(trajectory[:, 7] > 0.5, -1, 1)
        mode = trajectory[:, 8].clip(-1, 1).round()
        return np.column_stack([joints, gripper, mode]).astype(np.float32)

    def _tensor(self, array: Array) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.device)

    def _see(self, views: Array, heatmap: Array, instruction: str) -> tuple[Tensor, list[Memory]]:
        """The views' tokens, and the skill's memories, which are kept while it stays the same."""
        skill, network = self._skill, self._network
        if skill and skill.instruction == instruction and (skill.heatmap == heatmap).all():
            return network.see(self._tensor(views)), skill.memories
        seen = network.see(self._tensor(np.concatenate([views, heatmap[None]])))
        context = network.skill_context(self._words[instruction], seen[2:])
        self._skill = _Skill(instruction, heatmap.copy(), network.remember(context))
        return seen[:2], self._skill.memories

    def _flow(
        self, chunk: Tensor, seen: Tensor, state: Tensor, words: Tensor, *kept: Tensor
    ) -> Tensor:
        """Euler steps from noise. `kept` has each block's keys and values for the skill."""
        network = self._network
        fresh = network.remember(network.scene_context(seen, state))
        memories = [
            Memory(torch.cat([new.keys, keys], 2), torch.cat([new.values, values], 2))
            for new, keys, values in zip(fresh, kept[::2], kept[1::2], strict=True)
        ]
        return network.denoise(chunk, Condition(memories, state, words))
