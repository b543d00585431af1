"""Where the robot's parts appear in an image, by its model and a calibration."""

from typing import NamedTuple

import cv2
import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.world.optics import View

_NEAREST = 0.03  # Metres. A part that comes nearer the camera than this is beside it.


class Outline(NamedTuple):
    body: str
    polygon: Array
    depth: float


def outlines(view: View, joints: Array) -> list[Outline]:
    """Each part's convex outline at the eight joints, furthest first."""
    found = []
    for body, points in Kinematics().parts(joints):
        depths = (points - view.origin) @ view.pose[:3, 2]
        if depths.min() > _NEAREST:
            hull = cv2.convexHull(view.project(points).astype(np.float32))
            found.append(Outline(body, hull[:, 0], float(depths.mean())))
    return sorted(found, key=lambda each: -each.depth)


def painted(shapes: list[Outline], values: list[float], size: tuple[int, int], grow: int) -> Array:
    """An image of the nearest outline's value, each grown by some pixels, and 0 where none is."""
    image = np.zeros(size[::-1], np.float32)
    for shape, value in zip(shapes, values, strict=True):
        polygon = [shape.polygon.round().astype(np.int32)]
        cv2.fillPoly(image, polygon, [value])
        cv2.polylines(image, polygon, True, [value], 2 * grow + 1)
    return image
