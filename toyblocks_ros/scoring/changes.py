"""Small, smooth changes to a trajectory, at one of its grasps or releases."""

from typing import NamedTuple

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.world.orientations import about_z

_SHIFT, _TURN, _EARLY = 0.04, np.radians(60), 1.0  # The largest of each.
_HELD, _RAMP = 12, 14  # Ticks on each side of the grasp or release.
_MARGIN = _HELD + _RAMP


class Interaction(NamedTuple):
    """The ticks at which the fingers are told to close, and to open again."""

    closed: int
    opened: int

    def span(self, ticks: int) -> tuple[int, int]:
        return max(self.closed - _MARGIN, 0), min(self.opened + _MARGIN + _HELD, ticks - 1)


def interactions(commands: Array) -> list[Interaction]:
    edges = np.flatnonzero(np.diff(commands[:, 7] < 0.01)) + 1
    return [Interaction(*pair) for pair in zip(edges[::2], edges[1::2], strict=False)]


def changed(
    rng: np.random.Generator, commands: Array, at: Interaction, size: float
) -> tuple[Array, str] | None:
    """The commands with a change of `size`, from 0 to 1, and its name. None if out of reach."""
    commands, kind = commands.copy(), rng.choice(["grasp", "release", "turn", "early"])
    if kind == "early":
        commands[at.opened - fr3.ticks(size * _EARLY) : at.opened, 7] = commands[at.opened, 7]
        return commands, f"released {size * _EARLY:.2f} s early"
    shift = size * _SHIFT * about_z(rng.uniform(0, 2 * np.pi))[:, 0] * (kind != "turn")
    turn = size * _TURN * rng.choice([-1, 1]) * (kind == "turn")
    middle, kinematics = at.closed if kind == "grasp" else at.opened, Kinematics()
    for tick in range(max(middle - _MARGIN, 0), min(middle + _MARGIN, len(commands))):
        share = np.sin(np.pi / 2 * min((_MARGIN - abs(tick - middle)) / _RAMP, 1)) ** 2
        pose, spin = kinematics.forward(commands[tick]), about_z(share * turn)
        pinch = kinematics.along(commands[tick], fr3.PINCH)
        pose[:3, :3] = spin @ pose[:3, :3]
        pose[:3, 3] = pinch + spin @ (pose[:3, 3] - pinch) + share * shift
        if (joints := kinematics.inverse(pose, commands[tick])) is None:
            return None
        commands[tick, :7] = joints
    if np.abs(np.diff(commands[:, :7], axis=0) / fr3.DT / fr3.MAX_SPEED).max() > 1:
        return None
    if kind == "turn":
        return commands, f"release turned by {np.degrees(abs(turn)):.0f} degrees"
    return commands, f"{kind} shifted by {1000 * size * _SHIFT:.0f} mm"
