"""The operator's checks of a new rig: the table's height, and how the gripper is mounted."""

from contextlib import closing

import numpy as np

from toyblocks_ros.drivers.franka import FrankaArm
from toyblocks_ros.drivers.robotiq import RobotiqGripper
from toyblocks_ros.errors import InputError
from toyblocks_ros.motion.poses import pose_at
from toyblocks_ros.nodes.devices import clock_of
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.trials.first_use import FirstUse
from toyblocks_ros.trials.operator import Terminal

_HEIGHT, _LEAN, _YAW = 0.005, np.radians(8), np.radians(15)
_GUIDE = """\
Hand-guide the arm until the gripper points straight down and its fingertips touch the table, with
the fingers opening left and right, and the wrist camera on the side towards the robot's base.
Then return to Execution mode, activate FCI, and press Enter."""
_CONFIRM = (
    "Do the fingers open left and right, with the wrist camera towards the robot's base? Y or N"
)
_REMOUNT = (
    "Mount the gripper so that with every joint but 2, 4 and 6 at zero, its fingers open left and "
    "right and the wrist camera is towards the base."
)


def check_by_hand(rig: Rig) -> None:
    """Record the rig as checked, or refuse with what differs. The robot is only read."""
    if rig.devices is None:
        raise InputError("--first-use is for a real rig. Name its file with --rig.")
    with closing(Terminal()) as terminal:
        terminal.confirm(_GUIDE)
        with closing(FrankaArm(rig.devices.arm, clock_of(rig.devices))) as arm:
            joints = arm.read()[0]
        with closing(RobotiqGripper(rig.devices.gripper, clock_of(rig.devices))) as gripper:
            activated, width = gripper.status.activated, gripper.read()[0]
        if not activated and terminal.confirm("Are the fingers fully open? Y or N", "yn") == "n":
            raise InputError(
                "the gripper is not activated and cannot say where its fingers are. "
                "Open them, and try again."
            )
        kinematics = Kinematics()
        x, y, height = kinematics.along(joints, fr3.fingertips(width if activated else fr3.OPEN))
        yaw, *lean = pose_at(kinematics, joints)[3:]
        if np.hypot(*lean) > _LEAN:
            raise InputError(
                f"the gripper leans by {np.degrees(np.hypot(*lean)):.0f} degrees. "
                "Point it straight down, and try again."
            )
        if abs(height - rig.table.height) > _HEIGHT or not rig.table.holds(x, y):
            raise InputError(
                f"the fingertips are at x {x:.3f}, y {y:.3f}, z {height:.3f}, and the rig file "
                "has the table at "
                f"height {rig.table.height}. If they touch it, correct `table` in the rig file."
            )
        if terminal.confirm(_CONFIRM, "yn") == "n":
            raise InputError("the gripper is not as asked. Guide it again.")
    if abs(yaw) > _YAW:
        raise InputError(
            f"the gripper is mounted {np.degrees(yaw):+.0f} degrees from upstream's angle. "
            f"{_REMOUNT}"
        )
    FirstUse(touched_height=height).save(rig)
