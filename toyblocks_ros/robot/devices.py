"""The seam between software and world: three device protocols and the values that cross it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.world.optics import Intrinsics


@dataclass(frozen=True, eq=False)
class Joints:
    """Seven arm joints in radians and the gripper's opening in metres, measured or commanded."""

    stamp: int
    position: Array
    velocity: Array


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Targets (n, 8) at `times` (n,) nanoseconds after `stamp`, sent under a lease."""

    stamp: int
    lease: str
    times: Array
    positions: Array

    @property
    def end(self) -> int:
        return self.stamp + int(self.times[-1])

    def at(self, stamp: int) -> Array:
        """The target at a time: linear between points, and the last one ever after."""
        place = float(np.interp(stamp - self.stamp, self.times, np.arange(len(self.times))))
        first, second = self.positions[int(place)], self.positions[int(np.ceil(place))]
        return first + (place % 1) * (second - first)


@dataclass(frozen=True, eq=False)
class Frame:
    """An exposure: uint8 RGB, and aligned uint16 depth in millimetres with 0 for no reading."""

    stamp: int
    intrinsics: Intrinsics
    colour: Array
    depth: Array


class Arm(Protocol):
    def read(self) -> tuple[Array, Array]:
        """The seven joint positions and velocities."""

    def command(self, target: Array) -> None:
        """Pull towards `target` with the policy's gains, until the next command."""

    def stop(self) -> None:
        """Hold where the arm is now."""


class Gripper(Protocol):
    def read(self) -> tuple[float, float]:
        """The opening and its rate."""

    def command(self, width: float) -> None:
        """Move towards an opening, and squeeze whatever is in the way."""


class Camera(Protocol):
    def capture(self, now: int, after: int) -> Frame | None:
        """The newest frame that has arrived by `now`, if it was exposed at or after `after`."""

    def preview(self, now: int) -> tuple[int, Array] | None:
        """The stamp and the colour of the newest frame, at the size of the logs' video."""
