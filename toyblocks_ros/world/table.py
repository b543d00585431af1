"""The table, and the part of it where the arm can work and the front camera can see."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from pydantic import model_validator

from toyblocks_ros.arrays import Array
from toyblocks_ros.files import Entry
from toyblocks_ros.world.optics import View

# Distances from the base axis at which the gripper can point straight down.
REACH = (0.31, 0.70)
# Upstream's spawn area, which also keeps blocks 12 px inside its 640 px wide front image.
SPAWN_X, SPAWN_Y, SPAWN_REACH, SPAWN_MARGIN = (0.389, 0.739), (-0.30, 0.30), 0.65, 12 / 640
# Twelve places for spare blocks, in a row between the spawn area and the robot. Its middle bows
# outwards, so that a block that is set down a centimetre short is still in reach.
DEPOT: Array = np.array(
    [(0.31 if abs(y) > 0.05 else 0.32, y) for y in np.linspace(-0.33, 0.33, 12)]
)
_DEPOT_FRONT = 0.345
_SPARE_DEG, _NUDGE_DEG = 1, 10  # A camera is turned a little further than it must, and never far.

CORNERS: Array = np.array(list(product((-0.5, 0.5), repeat=3)))


class Table(Entry):
    """The table top, in the base frame."""

    height: float = 0.01
    x: tuple[float, float] = (0.1888, 0.7888)
    y: tuple[float, float] = (-0.4, 0.4)

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if not all(0.1 <= high - low <= 2 for low, high in (self.x, self.y)):
            raise ValueError("x and y are each [lowest, highest] in metres, 0.1 to 2 apart.")
        return self

    def at(self, height: float | None) -> Self:
        """The same table at another height, if one is given."""
        return self if height is None else self.model_copy(update={"height": height})

    def holds(self, x: Array | float, y: Array | float, inset: float = 0.0) -> Array:
        """Whether points lie over the table, at least `inset` from its edges."""
        return np.asarray(
            (x > self.x[0] + inset)
            & (x < self.x[1] - inset)
            & (y > self.y[0] + inset)
            & (y < self.y[1] - inset)
        )


@dataclass(frozen=True)
class WorkArea:
    """Where blocks of one size may stand on one rig. With a `depot`, spare ones stay in view."""

    table: Table
    front: View
    edge: float
    depot: bool = False

    def parked(self, centre: Array) -> bool:
        """Whether a block there is out of the scene."""
        return self.depot and bool(centre[0] < _DEPOT_FRONT)

    def centre(self, x: float, y: float, level: int = 0) -> Array:
        """The centre of a block with `level` blocks under it."""
        return np.array([x, y, self.table.height + (level + 0.5) * self.edge])

    def level(self, position: Array) -> int:
        """How many blocks fit under one whose centre is at `position`."""
        return int((position[2] - self.table.height) // self.edge)

    def sees(self, centre: Array, margin: float = 0.0) -> bool:
        """Whether a whole block is inside the front image."""
        return bool(self.front.contains(centre + CORNERS * self.edge, margin).all())

    def aim(self, centres: Array) -> str:
        """How to turn the front camera so that it sees blocks at all these places, if it can."""
        lens, corners = self.front.intrinsics, centres[:, None] + CORNERS * self.edge
        pixels = self.front.project(corners).reshape(-1, 2)
        wanted, shown = (
            np.degrees(np.arctan((np.array(each) - (lens.cx, lens.cy)) / (lens.fx, lens.fy)))
            for each in (
                [pixels.min(axis=0), pixels.max(axis=0)],
                [(0, 0), (lens.width - 1, lens.height - 1)],
            )
        )
        beyond = (wanted - shown) * [[-1], [1]]
        turns = [
            f"{np.ceil(angle + _SPARE_DEG):.0f}° {way}"
            for angle, way in zip(beyond.ravel(), ("left", "up", "right", "down"), strict=True)
            if angle > 0
        ]
        if not turns or beyond.max() > _NUDGE_DEG:
            return ""
        move = "move it back" if beyond.sum(axis=0).max() > 0 else f"turn it {' and '.join(turns)}"
        return f"For the front camera to see every scene, {move} and calibrate again."

    def problem(self, centre: Array) -> str | None:
        """Why a block may not start there, with the fix."""
        distance = float(np.hypot(centre[0], centre[1]))
        if not REACH[0] <= distance <= REACH[1]:
            return (
                f"is out of reach, {distance:.3f} m from the robot's base. "
                f"Put it {REACH[0]} to {REACH[1]} m from the base; x and y are in metres."
            )
        if not self.table.holds(centre[0], centre[1], self.edge / 2):
            return f"is off the table. Keep it inside x {self.table.x} and y {self.table.y}."
        if self.parked(centre):
            return f"is in the depot. Move it beyond x {_DEPOT_FRONT}, or leave out --reset robot."
        if not self.sees(centre):
            return "is outside the front camera's image. Move it towards x 0.5, y 0."
        return None

    def in_spawn_area(self, centre: Array) -> bool:
        x, y = centre[:2]
        inside = SPAWN_X[0] <= x <= SPAWN_X[1] and SPAWN_Y[0] <= y <= SPAWN_Y[1]
        return bool(
            inside
            and np.hypot(x, y) <= SPAWN_REACH
            and self.problem(centre) is None
            and self.sees(centre, SPAWN_MARGIN)
        )
