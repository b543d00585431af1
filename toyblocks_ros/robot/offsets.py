"""An arm whose joint angles are off by constants, seen without them."""

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Arm


class OffsetArm:
    """`offsets` are added to what the arm reports, and taken from what it is told."""

    def __init__(self, arm: Arm, offsets: Array) -> None:
        self._arm, self._offsets = arm, offsets
        self.fault, self.recover, self.force, self.stop = (
            arm.fault,
            arm.recover,
            arm.force,
            arm.stop,
        )

    def read(self) -> tuple[Array, Array]:
        position, velocity = self._arm.read()
        return position + self._offsets, velocity

    def command(self, target: Array) -> None:
        self._arm.command((target - self._offsets).clip(fr3.LOWER, fr3.UPPER))
