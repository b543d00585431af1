"""The seam between software and world: three device protocols and the values that cross it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot.faults import Fault
from toyblocks_ros.world.optics import Intrinsics

VIDEO_WIDTH = 480


@dataclass(frozen=True, eq=False)
class Joints:
    """Seven arm joints in radians and the gripper's opening in metres, measured or commanded."""

    stamp: int
    position: Array
    velocity: Array


def is_holding(measured: Array, commanded: Array) -> bool:
    """Whether something keeps the fingers from closing."""
    return bool(measured[7] > commanded[7] + 0.015)


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Targets (n, 8) at `times` (n,) nanoseconds after `stamp`, sent under a lease."""

    stamp: int
    lease: str
    times: Array
    positions: Array

    @property
    def start(self) -> int:
        return self.stamp + int(self.times[0])

    @property
    def end(self) -> int:
        return self.stamp + int(self.times[-1])

    def at(self, stamp: int) -> Array:
        """The target at a time: linear between points, and the last one ever after."""
        place = float(np.interp(stamp - self.stamp, self.times, np.arange(len(self.times))))
        first, second = self.positions[int(place)], self.positions[int(np.ceil(place))]
        return first + (place % 1) * (second - first)

    def ahead(self, stamp: int) -> Array:
        """The target at a time, and the points that are still to come."""
        return np.vstack([self.at(stamp), self.positions[self.times > stamp - self.stamp]])


@dataclass(frozen=True, eq=False)
class Frame:
    """An exposure: uint8 RGB, and aligned uint16 depth in millimetres with 0 for no reading."""

    stamp: int
    intrinsics: Intrinsics
    colour: Array
    depth: Array


class Actuator(Protocol):
    """No method but `recover` may block."""

    def fault(self) -> Fault | None:
        """Why the device takes no commands, as of the last `read`."""

    def recover(self) -> bool:
        """Arm the device if it has a fault, or raise `RigFault`. True if its command is void."""


class Arm(Actuator, Protocol):
    def force(self) -> Array:
        """The outside force on the gripper, in newtons along the base axes."""

    def read(self) -> tuple[Array, Array]:
        """The seven joint positions and velocities."""

    def command(self, target: Array) -> None:
        """Pull towards `target` with the policy's gains, until the next command."""

    def stop(self) -> None:
        """Hold where the arm is now."""


class Gripper(Actuator, Protocol):
    def read(self) -> tuple[float, float]:
        """The opening and its rate."""

    def command(self, width: float) -> None:
        """Move towards an opening, and squeeze whatever is in the way."""


class Camera(Protocol):
    def fault(self) -> Fault | None:
        """Why no frames arrive."""

    def capture(self, now: int, after: int) -> Frame | None:
        """The newest frame that has arrived by `now`, if it was exposed at or after `after`."""

    def preview(self, now: int) -> tuple[int, Array] | None:
        """The stamp and the colour of the newest frame, at the size of the logs' video."""
