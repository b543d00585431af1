"""Stand-ins for a dry run: they start where the real devices are, and pass nothing on to them."""

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot.devices import Arm, Gripper
from toyblocks_ros.robot.faults import Fault


class GhostArm:
    def __init__(self, real: Arm) -> None:
        self._real, self._position = real, real.read()[0]

    def read(self) -> tuple[Array, Array]:
        return self._position, np.zeros(7)

    def force(self) -> Array:
        return np.zeros(3)

    def command(self, target: Array) -> None:
        self._position = target

    def fault(self) -> Fault | None:
        return None

    def recover(self) -> bool:
        self._position = self._real.read()[0]
        return True

    def stop(self) -> None:
        pass


class GhostGripper:
    def __init__(self, real: Gripper) -> None:
        self._real, self._width = real, real.read()[0]

    def read(self) -> tuple[float, float]:
        return self._width, 0.0

    def command(self, width: float) -> None:
        self._width = width

    def fault(self) -> Fault | None:
        return None

    def recover(self) -> bool:
        self._width = self._real.read()[0]
        return True
