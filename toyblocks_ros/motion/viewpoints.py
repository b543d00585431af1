"""Choosing where to hold the wrist camera, to see a place that the front camera does not."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.motion.poses import gripper_bases
from toyblocks_ros.perception.raycast import Box, first_hit
from toyblocks_ros.world.layout import Cube

_PLACES = np.array(list(product((0.18, 0.12, 0.05, -0.05, -0.15), (0, -0.12, 0.12))))
_ANGLES = np.array(
    list(product(np.radians([0, 45, -45, 90, -90, 135, -135]), (0, 0.35, -0.35), [0]))
)
# The sides that a camera can see, and what each is usually worth.
SIDES = np.array([[1, 0, 0], [0, 0, 1], [0, 1, 0], [0, -1, 0], [-1, 0, 0]])
WORTH = np.array([2.0, 1.0, 0.7, 0.7, 0.0])
# Slopes from the optical axis that any RealSense sees, and that the fingers do not hide.
_ACROSS, _UPWARD, _DOWNWARD = 0.5, -0.28, 0.0
_CAMERA_OVER_PINCH = 0.16


def viewpoints(
    target: Array,
    cubes: Sequence[Cube],
    edge: float,
    mount: Array,
    lowest: float,
    now: Array,
    worths: Array,
) -> Array:
    """Gripper poses (n, 6) from which a camera at `mount` sees a cube at `target`, best first.

    None has its pinch point under `lowest`. Of equally good ones, those near `now` come first.
    `worths` says how much each of `SIDES` matters.
    """
    others = [Box(cube.position, cube.yaw) for cube in cubes if cube.distance(target) > edge / 2]
    faces = target + SIDES * edge / 2
    turned = gripper_bases(np.column_stack([np.zeros((len(_ANGLES), 3)), _ANGLES])) @ mount
    poses, scores = [], []
    for place in _PLACES:
        camera = np.array([*(target[:2] + place), lowest + _CAMERA_OVER_PINCH])
        sight = faces - camera
        facing = -(sight * SIDES).sum(axis=1) / np.linalg.norm(sight, axis=1)
        unhidden = first_hit(camera, sight, others, 0.55 * edge) > 1
        worth = (worths * unhidden * facing.clip(0, 0.6) * (facing > 0.25)).sum()
        for angles, held in zip(_ANGLES, turned, strict=True):
            x, y, z = (target - camera) @ held[:3, :3]
            if worth and abs(x) < _ACROSS * z and _UPWARD * z < y < _DOWNWARD * z:
                pinch = camera - held[:3, 3]
                poses.append([pinch[0], pinch[1], max(pinch[2], lowest), *angles])
                effort = 0.1 * abs(angles[0] - now[3]) + 0.3 * np.linalg.norm(pinch - now[:3])
                scores.append(worth - effort)
    return np.reshape(poses, (-1, 6))[np.argsort(scores, kind="stable")[::-1]]
