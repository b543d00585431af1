"""Figures of the FR3 and the 2F-85, and upstream's control settings for them."""

import numpy as np

SECOND = 1_000_000_000  # Stamps are whole nanoseconds.
TICK = 40_000_000
DT = TICK / SECOND

ARM_JOINTS = tuple(f"fr3_joint{number}" for number in range(1, 8))
JOINTS = (*ARM_JOINTS, "gripper_width")

LOWER = np.array([-2.7437, -1.7837, -2.9007, -3.0421, -2.8065, 0.5445, -3.0159])
UPPER = np.array([2.7437, 1.7837, 2.9007, -0.1518, 2.8065, 4.5169, 3.0159])
MAX_SPEED = np.array([2.62, 2.62, 2.62, 2.62, 5.26, 4.18, 5.26])
MAX_ACCELERATION = 10.0
MAX_TORQUE = np.array([87.0, 87, 87, 87, 12, 12, 12])
# At a distance d from the end of its range, a joint may move at sqrt(END_SLOPE * d) - END_OFFSET.
END_SLOPE = np.array([12.0, 5.17, 7.0, 8.0, 34.0, 11.0, 34.0])
END_OFFSET = np.array([0.3, 0.2, 0.2, 0.3, 0.35, 0.35, 0.35])

STIFFNESS = np.array([300.0, 300, 300, 300, 150, 100, 50])
DAMPING = np.array([35.0, 35, 35, 35, 20, 15, 10])
HOME = np.array([0, -np.pi / 4, 0, -3 * np.pi / 4, 0, np.pi / 2, 0])

OPEN = 0.085
SHUT = 0.025  # Only a grasp asks for less. The fingers also narrow to pass between blocks.
GRIPPER_SPEED = 0.15
# From the gripper base along its z: the middle of the finger pads, and the closed fingertips.
PINCH, FINGERTIPS = 0.1558, 0.173
# Each pad swings on a link that leans outwards when open: its length, lean and offset.
_LINK, _LEAN, _INSET = 0.0575, 0.7, 0.0055


def ticks(seconds: float) -> int:
    """The nearest whole number of control periods."""
    return round(seconds / DT)


def finger_angle(width: float) -> float:
    """The angle of the driven finger joint at an opening: 0 when open, and 0.8 when closed."""
    return float(_LEAN - np.arcsin((width / 2 - _INSET) / _LINK))


def finger_width(angle: float) -> float:
    return float(2 * (_INSET + _LINK * np.sin(_LEAN - angle)))


def fingertips(width: float) -> float:
    """How far the fingertips are from the gripper base at an opening."""
    return float(FINGERTIPS - _LINK * (1 - np.cos(_LEAN - finger_angle(width))))
