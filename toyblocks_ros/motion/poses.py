"""Gripper poses as six numbers that interpolate well: x, y, z of the pinch point, yaw, pitch, roll.

At zero angles the gripper points down and its fingers travel along the base's y. Yaw is not
wrapped, so it also says which way joint 7 has to turn. Pitch is about the fingers' travel.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.world.orientations import about_z

_DOWN = np.array([[0.0, -1, 0], [-1, 0, 0], [0, 0, -1]])


def reaching(point: Array, beyond: float, yaw: float, pitch: float) -> Array:
    """The pose at those angles that has `point` on its axis, `beyond` the pinch point."""
    axis = about_z(yaw) @ (-np.sin(pitch), 0, -np.cos(pitch))
    return np.array([*(point - beyond * axis), yaw, pitch, 0.0])


def gripper_bases(poses: Array) -> Array:
    """The gripper base (n, 4, 4) at poses (n, 6)."""
    bases = np.tile(np.eye(4), (len(poses), 1, 1))
    bases[:, :3, :3] = Rotation.from_euler("ZYX", poses[:, 3:]).as_matrix() @ _DOWN
    bases[:, :3, 3] = poses[:, :3] - fr3.PINCH * bases[:, :3, 2]
    return bases


def pose_at(kinematics: Kinematics, joints: Array) -> Array:
    return poses_at(kinematics, joints[None])[0]


def poses_at(kinematics: Kinematics, joints: Array) -> Array:
    bases = np.array([kinematics.forward(row) for row in joints])
    angles = Rotation.from_matrix(bases[:, :3, :3] @ _DOWN.T).as_euler("ZYX")
    unwrapped = joints[:, 0] + joints[:, 2] - joints[:, 6]
    angles[:, 0] += 2 * np.pi * np.round((unwrapped - angles[:, 0]) / (2 * np.pi))
    return np.hstack([bases[:, :3, 3] + fr3.PINCH * bases[:, :3, 2], angles])
