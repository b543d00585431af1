"""Arrays of 4x4 poses. A twist is a translation, then a rotation vector."""

import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks_ros.arrays import Array


def from_parts(translations: Array, rotations: Array) -> Array:
    poses = np.zeros((*rotations.shape[:-2], 4, 4))
    poses[..., :3, :3], poses[..., :3, 3], poses[..., 3, 3] = rotations, translations, 1
    return poses


def from_rows(rows: Array) -> Array:
    """From x, y, z and a quaternion."""
    return from_parts(rows[..., :3], Rotation.from_quat(rows[..., 3:]).as_matrix())


def to_rows(poses: Array) -> Array:
    turns = Rotation.from_matrix(poses[..., :3, :3]).as_quat(canonical=True)
    return np.concatenate([poses[..., :3, 3], turns], axis=-1)


def from_twist(twist: Array) -> Array:
    return from_parts(twist[..., :3], Rotation.from_rotvec(twist[..., 3:]).as_matrix())


def to_twist(poses: Array) -> Array:
    return np.concatenate([poses[..., :3, 3], turns(poses)], axis=-1)


def turns(poses: Array) -> Array:
    """Rotation vectors."""
    return Rotation.from_matrix(poses[..., :3, :3]).as_rotvec()


def inverse(poses: Array) -> Array:
    return np.linalg.inv(poses)


def applied(poses: Array, points: Array) -> Array:
    """Points (..., m, 3), each set under its pose (..., 4, 4)."""
    return points @ poses[..., :3, :3].mT + poses[..., None, :3, 3]


def apart(first: Array, second: Array) -> tuple[Array, Array]:
    """The distances and angles between poses."""
    twist = to_twist(inverse(first) @ second)
    return np.linalg.norm(twist[..., :3], axis=-1), np.linalg.norm(twist[..., 3:], axis=-1)


def cross(vectors: Array) -> Array:
    """The matrices that take the cross product with each vector."""
    return np.cross(np.eye(3), vectors[..., None, :])


def carried(frames: Array, points: Array) -> Array:
    """Matrices (n, 6, 6) from a twist in each frame to how it moves and turns a body at a point."""
    rotations, matrices = frames[..., :3, :3], np.zeros((len(points), 6, 6))
    matrices[:, :3, :3] = matrices[:, 3:, 3:] = rotations
    matrices[:, :3, 3:] = -cross(points - frames[..., :3, 3]) @ rotations
    return matrices


def nearest_rotation(matrices: Array) -> Array:
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return left @ right
