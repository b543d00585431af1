"""Pinhole cameras. Frames are optical (x right, y down, z forward); pixel centres are integers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from toyblocks_ros.arrays import Array

if TYPE_CHECKING:
    from scipy.spatial.transform import Rotation


def transform(translation: Array | tuple[float, ...], rotation: "Rotation") -> Array:
    """A 4x4 pose."""
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation.as_matrix(), translation
    return pose


@dataclass(frozen=True)
class Intrinsics:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def scaled(self, width: int, height: int) -> "Intrinsics":
        """The intrinsics of the image when it is resized."""
        x, y = width / self.width, height / self.height
        centre = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return Intrinsics(width, height, self.fx * x, self.fy * y, *centre)

    def every(self, stride: int) -> "Intrinsics":
        """The intrinsics of `image[::stride, ::stride]`."""
        width, height = -(-self.width // stride), -(-self.height // stride)
        fx, fy, cx, cy = (value / stride for value in (self.fx, self.fy, self.cx, self.cy))
        return Intrinsics(width, height, fx, fy, cx, cy)


@dataclass(frozen=True)
class View:
    """A camera at a pose (4x4, optical frame to base)."""

    intrinsics: Intrinsics
    pose: Array

    @property
    def origin(self) -> Array:
        return self.pose[:3, 3]

    def project(self, points: Array) -> Array:
        """Pixels (..., 2) of base points (..., 3). Points behind the camera land far outside."""
        scaled = (points - self.origin) @ (self.pose[:3, :3] @ self.intrinsics.matrix.T)
        return np.where(scaled[..., 2:] > 1e-3, scaled[..., :2] / scaled[..., 2:].clip(1e-3), -1e4)

    def rays(self, pixels: Array) -> Array:
        """Base directions (..., 3) through pixels (..., 2), one unit of depth long."""
        lens = self.intrinsics
        plane = (pixels - np.array([lens.cx, lens.cy])) / np.array([lens.fx, lens.fy])
        return plane @ self.pose[:3, :2].T + self.pose[:3, 2]

    def on_plane(self, pixel: Array, height: float) -> Array:
        """Where the ray through a pixel meets the level plane at `height`."""
        ray = self.rays(pixel)
        return self.origin + ray * (height - self.origin[2]) / ray[2]

    def miss(self, pixel: Array, point: Array) -> float:
        """How far a point is from the ray through a pixel."""
        ray = self.rays(pixel)
        return float(np.linalg.norm(np.cross(point - self.origin, ray)) / np.linalg.norm(ray))

    def contains(self, points: Array, margin: float = 0.0) -> Array:
        """Which points are in the image, clear of its border by `margin` of its width."""
        size = np.array([self.intrinsics.width, self.intrinsics.height])
        pixels, border = self.project(points), margin * size[0]
        return np.all((pixels >= border) & (pixels <= size - 1 - border), axis=-1)
