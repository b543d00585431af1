"""The camera's time offset: what to add to its stamps for them to be the robot's time."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.spatial.transform import Rotation, Slerp

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.calibration.closed_form import Solution, shah
from toyblocks_ros.calibration.tables import POSE, Table
from toyblocks_ros.calibration.views import Mounting
from toyblocks_ros.errors import InputError

_FURTHEST, _STEP = 0.25, 0.02  # Seconds.
_MOST_FRAMES, _LEAST_FRAMES = 2000, 12


class Track(NamedTuple):
    """Poses at rising times, in seconds."""

    times: Array
    poses: Array

    @classmethod
    def read(cls, path: Path) -> "Track":
        table = Table(path, ("t", *POSE))
        times, first = np.unique(table.numbers(["t"])[:, 0], return_index=True)
        return cls(times, table.poses()[first])


def time_offset(hand: Track, seen: Track, mount: Mounting, known: Solution | None = None) -> float:
    """The offset at which the two tracks best fit one calibration: a `known` one, or any.

    `seen` is the board in the camera. With none known, it may as well be the camera in the board.
    """
    first, last = hand.times[[0, -1]] if len(hand.times) else (np.inf, -np.inf)
    inside = np.flatnonzero((seen.times > first + _FURTHEST) & (seen.times < last - _FURTHEST))
    if len(inside) < _LEAST_FRAMES:
        raise InputError(
            f"only {len(inside)} of the camera's poses lie within the robot's times. "
            "Record both at once, stamped in seconds by one clock."
        )
    inside = inside[:: -(-len(inside) // _MOST_FRAMES)]
    times, boards = seen.times[inside] - first, seen.poses[inside]
    turn_at = Slerp(hand.times - first, Rotation.from_matrix(hand.poses[:, :3, :3]))

    def miss(offset: float, boards: Array) -> float:
        places = [np.interp(times + offset, turn_at.times, each) for each in hand.poses[:, :3, 3].T]
        hands = poses.from_parts(np.transpose(places), turn_at(times + offset).as_matrix())
        links = hands if mount == "fixed" else poses.inverse(hands)
        return float((known or shah(links, boards)).misses(links, boards).mean())

    if known is None:
        boards = min(boards, poses.inverse(boards), key=lambda each: miss(0, each))
    grid = np.linspace(-_FURTHEST, _FURTHEST, round(2 * _FURTHEST / _STEP) + 1)
    misses = np.array([miss(offset, boards) for offset in grid])
    if (best := int(misses.argmin())) in (0, len(grid) - 1) or misses.max() < 1.5 * misses.min():
        raise InputError(
            f"no time offset within {_FURTHEST} s fits better than the others. "
            "Move the arm faster and about several axes, and stamp both by one clock."
        )
    bounds = grid[best - 1], grid[best + 1]
    found = minimize_scalar(miss, bounds=bounds, args=(boards,), options={"xatol": 1e-4})
    return round(float(found.x), 4)
