"""The frames that other tools call the end effector, each in the gripper base's frame."""

from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks_ros.arrays import Array
from toyblocks_ros.world.optics import transform

Effector = Literal["gripper_base", "flange", "hand", "hand_tcp"]


def along_flange(distance: float, degrees: float = 0) -> Array:
    """A frame that far along the flange's z, and turned about it."""
    return transform((0, 0, distance), Rotation.from_rotvec([0, 0, np.radians(degrees - 90)]))


EFFECTORS: dict[Effector, Array] = {
    "gripper_base": np.eye(4),
    "flange": along_flange(0),
    "hand": along_flange(0, -45),
    "hand_tcp": along_flange(0.1034, -45),
}
