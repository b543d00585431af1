"""The motion: each joint swings about home on a slow, a middling and a quick wave at once."""

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot import fr3

SECONDS = 24.0
_FADE = 2.5
# Slow waves show friction, and quick ones inertia. Each joint's frequencies are its own.
_HERTZ, _RADIANS = np.array([0.09, 0.37, 1.1]), np.array([0.16, 0.07, 0.022])
_DETUNING = 1 + 0.07 * np.array([0, 3, 6, 1, 4, 2, 5])
_SIZES = np.array([1.0, 0.7, 0.8, 0.7, 1.3, 1.3, 1.6])


def waves(number: int) -> Array:
    """Targets (n, 7), a row a tick, which begin and end at rest at home."""
    time = np.arange(fr3.ticks(SECONDS) + 1)[:, None] * fr3.DT
    phases = np.random.default_rng(number).uniform(0, 2 * np.pi, (7, 3))
    swing = np.sin(2 * np.pi * time[..., None] * np.outer(_DETUNING, _HERTZ) + phases) @ _RADIANS
    fade = np.sin(np.pi / 2 * (np.minimum(time, SECONDS - time) / _FADE).clip(0, 1)) ** 2
    return fr3.HOME + fade * swing * _SIZES
