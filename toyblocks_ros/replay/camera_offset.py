"""How far the front camera is off its calibration, from where it finds the gripper."""

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.world.optics import View

_HALF, _RAYS = 0.085, 26  # Of the square that is searched for the gripper's surface.
_FEWEST = 70
_SEARCH = ((0.009, 5), (0.003, 3), (0.001, 2))  # A step, and how many are taken each way.
_CLOSE, _MATCHED = 0.005, 0.6


def camera_offset(
    millimetres: Array, view: View, joints: Array, kinematics: Kinematics
) -> Array | None:
    """The shift that lays the model's gripper on a depth image. None if that does not show it."""
    middle = kinematics.along(joints, 0.6 * fr3.FINGERTIPS)
    if not view.contains(middle, 0.02):
        return None
    lattice = np.mgrid[-1 : 1 : _RAYS * 1j, -1 : 1 : _RAYS * 1j].reshape(2, -1).T
    rays = middle - view.origin + _HALF * lattice @ view.pose[:3, :2].T
    points = kinematics.surface(joints, view.origin, rays)
    if len(points := points[view.contains(points, 0.04)]) < _FEWEST:
        return None

    def misfits(shifts: Array) -> Array:
        moved = points + shifts[:, None]
        columns, rows = np.moveaxis(view.project(moved).round().astype(int), -1, 0)
        height, width = millimetres.shape
        seen = millimetres[rows.clip(0, height - 1), columns.clip(0, width - 1)] / 1000
        return np.abs(seen - (moved - view.origin) @ view.pose[:3, 2])

    best = np.zeros(3)
    for step, count in _SEARCH:
        shifts = best + step * (np.indices((2 * count + 1,) * 3).reshape(3, -1).T - count)
        best = shifts[misfits(shifts).clip(max=_CLOSE + step).mean(axis=1).argmin()]
    return best if (misfits(best[None]) < _CLOSE).mean() >= _MATCHED else None
