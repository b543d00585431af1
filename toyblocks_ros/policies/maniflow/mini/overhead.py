"""What the small network is shown: both cameras' images as seen from above the pointed spot.

Each is laid flat on the plane of a block's top, so that a block has one size and shape wherever it
stands, and is in the same place in both. All of it follows from the images, the joints and the
point, by the geometry of the training cameras.
"""

from typing import NamedTuple

import cv2
import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.policies.view import PLANES
from toyblocks_ros.world.optics import View

SIDE, PITCH = 64, 0.0034  # A crop's pixels, and the metres from one to the next.
STATE = 21

_TOP = PLANES["front"] + 0.02
_FINE = 2  # Samples along a pixel.
_NEAR = 0.03


class Stance(NamedTuple):
    """Rows of observations, beside their images. `spot` is where the point's ray meets the blocks'
    plane, `slope` how that ray leans, and `camera` where the wrist camera is."""

    pose: Array
    width: Array
    mode: Array
    spot: Array
    slope: Array
    camera: Array

    @classmethod
    def of(
        cls, pose: Array, width: float, mode: float, point: Array, views: list[View]
    ) -> "Stance":
        front, wrist = views
        spot, ray = front.on_plane(point, PLANES["front"]), front.rays(point)
        values = (pose, width, mode, spot, ray[:2] / ray[2], wrist.origin)
        return cls(*(np.array([value], np.float32) for value in values))

    def features(self) -> Array:
        yaw, quarters = self.pose[:, 3], self.pose[:, 3:4] * (2, 4)
        parts = (
            squeezed(self.pose[:, :3] - self.spot),
            squeezed(self.camera - self.spot),
            yaw,
            np.sin(quarters),
            np.cos(quarters),
            2 * self.pose[:, 4:],
            self.width / 0.03 - 1.5,
            np.tanh((self.width - 0.046) / 0.004),
            np.tanh((self.width - 0.02) / 0.004),
            2 * self.mode - 1,
            (self.slope - (1, 0)) / 0.3,
            np.hypot(self.spot[:, 0], self.spot[:, 1]) / 0.08 - 6.5,
            self.spot[:, 1] / 0.2,
        )
        return np.column_stack(parts).astype(np.float32)


def squeezed(offsets: Array) -> Array:
    """Metres on a scale that is fine near zero and coarse far from it."""
    return np.arcsinh(offsets / _NEAR) / 1.5


def unsqueezed(values: Array) -> Array:
    return np.sinh(1.5 * values.clip(-3, 3)) * _NEAR


def crops(frames: list[Array], views: list[View], spot: Array, side: int = SIDE) -> Array:
    """uint8 (6, side, side): the front's planes and the wrist's. Rows go along x, columns y."""
    step, fine = PITCH / _FINE, side * _FINE
    corner = np.append(spot[:2] - step * (fine - 1) / 2, _TOP)
    planes = []
    for frame, view in zip(frames, views, strict=True):
        lens = view.intrinsics
        if lens.fx * step > 2 * np.linalg.norm(view.origin - spot):  # Sampling would skip pixels.
            lens = lens.scaled(lens.width // 2, lens.height // 2)
            frame = cv2.resize(frame, (lens.width, lens.height), interpolation=cv2.INTER_AREA)
        axes = np.column_stack([(0, step, 0), (step, 0, 0), corner - view.origin])
        flat = cv2.warpPerspective(
            frame,
            lens.matrix @ view.pose[:3, :3].T @ axes,
            (fine, fine),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderValue=cv2.mean(frame),
        )
        planes.append(cv2.resize(flat, (side, side), interpolation=cv2.INTER_AREA))
    return np.dstack(planes).transpose(2, 0, 1)
