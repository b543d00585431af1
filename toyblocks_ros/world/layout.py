"""Blocks at poses: what a scene asks for, what the cameras see and what the twin knows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.world.orientations import about_z, square_yaw


@dataclass(frozen=True, eq=False)
class Cube:
    """One block in the base frame.

    `rotations` (n, 3, 3) holds every orientation that fits the evidence, likeliest first, and
    `label` is None when the evidence does not settle which block this is. A cube that is only
    remembered, because something now hides it, is not `seen`.
    """

    position: Array
    rotations: Array
    label: str | None
    seen: bool = True

    @property
    def yaw(self) -> float:
        return square_yaw(self.rotations[0])

    def squared(self) -> "Cube":
        """As it would stand once set square with the base axes."""
        return replace(self, rotations=about_z(-self.yaw) @ self.rotations)

    def distance(self, point: Array) -> float:
        return float(np.linalg.norm(self.position - point))


def above(cube: Cube, cubes: Sequence[Cube], edge: float) -> list[Cube]:
    """The cubes that would have to go before `cube` could be lifted, lowest first."""
    resting = [
        other
        for other in cubes
        if 0.5 * edge < other.position[2] - cube.position[2] < 1.5 * edge
        and np.hypot(*(other.position - cube.position)[:2]) < 0.9 * edge
    ]
    return resting + [higher for other in resting for higher in above(other, cubes, edge)]


def nearest(cubes: Sequence[Cube], point: Array, within: float) -> Cube | None:
    """The cube whose centre is closest to a point, unless it is further than `within`."""
    best = min(cubes, key=lambda cube: cube.distance(point), default=None)
    return best if best is not None and best.distance(point) <= within else None


def overlap(first: Cube, second: Cube, edge: float) -> float:
    """How deep two level cubes are inside each other; zero or less when they are apart."""
    offset = second.position - first.position
    turn = second.yaw - first.yaw
    reach = edge / 2 * (1 + abs(np.cos(turn)) + abs(np.sin(turn)))
    angles = np.add.outer([first.yaw, second.yaw], [0, np.pi / 2])
    apart = np.abs(offset[0] * np.cos(angles) + offset[1] * np.sin(angles)).max()
    return float(min(reach - apart, edge - abs(offset[2])))
