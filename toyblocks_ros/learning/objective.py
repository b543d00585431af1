"""ManiFlow's objective: flow matching on three quarters of a batch, and consistency on the rest."""

import numpy as np
import torch
from torch import Tensor

from toyblocks_ros.learning.samples import Examples
from toyblocks_ros.policies.maniflow.network import Network

_CONSISTENT = 0.25


def differences(
    network: Network, average: Network, batch: Examples, rng: np.random.Generator
) -> Tensor:
    """Between the network's velocities and their targets. `average` is its own recent mean."""
    count, ends = len(batch.chunks), batch.chunks
    paired = rng.random(count) < _CONSISTENT
    drawn = (
        np.where(paired, rng.integers(10, size=count) / 10, 0.999 * rng.beta(1, 1.5, count)),
        paired * rng.random(count),
        rng.standard_normal(tuple(ends.shape)),
    )
    times, steps, noise = (torch.from_numpy(each).to(ends) for each in drawn)
    chunks = noise.lerp(ends, times[:, None, None])
    if len(rows := torch.from_numpy(np.flatnonzero(paired))):
        with torch.no_grad():
            later = (times + steps)[rows].clip(max=1)
            further = noise[rows].lerp(ends[rows], later[:, None, None])
            part = Examples(*(each[rows] for each in batch))
            onward = _velocity(average, part, further, later, steps[rows])
            ends = ends.index_copy(
                0, rows.to(ends.device), further + (1 - later)[:, None, None] * onward
            )
    return _velocity(network, batch, chunks, times, steps) - (ends - chunks) / network.time_left(
        times
    )


def _velocity(
    network: Network, batch: Examples, chunks: Tensor, times: Tensor, steps: Tensor
) -> Tensor:
    given = network.condition(batch.images, batch.state, batch.skills)
    modulations = network.modulations(times, steps, given.state, given.words)
    return network.velocity(chunks, times, modulations, given.memories)
