"""Gripper faults that a rig file can ask for, to rehearse recovery."""

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.robot.rig import TwinSettings

_CLOSING = 0.015
_DROP_HEIGHT = 0.05


class GripperFaults:
    """Spoils a trial's first grasps. Only the fingers are touched; a block falls by itself.

    In a missed grasp the fingers close only once the gripper has risen clear of the block. In a
    drop they open for a moment when it has risen that far.
    """

    def __init__(self, settings: TwinSettings) -> None:
        self._pending = ["miss"] * settings.missed_grasps + ["drop"] * settings.dropped_blocks
        self._kinematics = Kinematics()
        self._grasp_height: float | None = None
        self._open_ticks = 0

    def alter(self, goal: float, arm: Array, width: float) -> float:
        """The opening that the fingers really go for."""
        if goal > _CLOSING:
            if self._grasp_height is not None:
                self._pending.pop(0)
            self._grasp_height, self._open_ticks = None, 0
        if goal > _CLOSING or not self._pending:
            return goal
        height = float(self._kinematics.forward(arm)[2, 3])
        if self._grasp_height is None:
            self._grasp_height = height
        risen = height - self._grasp_height > _DROP_HEIGHT
        if self._pending[0] == "miss":
            return goal if risen else max(width, 0.06)
        self._open_ticks += risen
        return fr3.OPEN if 0 < self._open_ticks <= fr3.ticks(0.4) else goal
