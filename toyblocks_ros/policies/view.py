"""Showing a policy the view that it was trained on, and finding its points in the real image."""

from typing import NamedTuple

import cv2
import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration.format import Calibration, Mount, nominal
from toyblocks_ros.policies.pictures import FRAME
from toyblocks_ros.policies.settings import ViewKind
from toyblocks_ros.robot.rig import CameraName, upstream_intrinsics
from toyblocks_ros.world.optics import Intrinsics

# Along the z of each camera's parent: the middle of a block on upstream's table, and a block's top
# as the gripper hovers over it.
PLANES = {"front": 0.03, "wrist": 0.22}


class Range(NamedTuple):
    """How far upstream's training varies a camera either way: metres along each axis; degrees of
    pitch, yaw and roll; and degrees of field of view."""

    shift: float
    turn_deg: tuple[float, float, float]
    wider_deg: float


TRAINING_RANGES = {"front": Range(0.03, (5, 5, 2), 3), "wrist": Range(0.005, (1, 1, 1), 0.5)}


def training_mount(camera: CameraName) -> Mount:
    return nominal().mount(camera)


class PolicyView:
    """A camera's image as a 640x360 frame: as the training camera would have taken it from the
    same place, or from its own place if `aligned`, or merely scaled.

    No warp can make up for another place everywhere. An aligned one does in the blocks' plane.
    """

    def __init__(
        self, camera: CameraName, lens: Intrinsics, calibration: Calibration, kind: ViewKind
    ) -> None:
        self._size = lens.width, lens.height
        self._to_frame = _scaling(self._size, FRAME)
        if kind != "camera":
            usual, real, shift = (
                training_mount(camera).pose,
                calibration.mount(camera).pose,
                np.eye(3),
            )
            if kind == "aligned":
                shift[:, 2] += (real - usual)[:3, 3] / (PLANES[camera] - real[2, 3])
            turn = usual[:3, :3].T @ shift @ real[:3, :3]
            trained = upstream_intrinsics(camera, FRAME[0]).matrix
            self._to_frame = trained @ turn @ np.linalg.inv(lens.matrix)

    def frame(self, image: Array) -> Array:
        """What the camera does not see has the image's mean colour."""
        # Warping alone would skip pixels, so the image is first averaged down to about that scale.
        shrink = np.hypot(*self._to_frame[:2, 0]) / np.abs(self._to_frame[2] @ (*self._middle, 1))
        size = tuple(min(side, max(1, round(side * shrink))) for side in self._size)
        small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        warp = self._to_frame @ _scaling(size, self._size)
        return cv2.warpPerspective(small, warp, FRAME, borderValue=cv2.mean(small))

    def to_frame(self, pixels: Array) -> Array:
        return _mapped(self._to_frame, pixels)

    def to_image(self, points: Array) -> Array:
        return _mapped(np.linalg.inv(self._to_frame), points)

    def covers(self, points: Array) -> Array:
        """Which points (..., 2) of the frame the camera sees."""
        return _inside(points, FRAME) & _inside(self.to_image(points), self._size)

    @property
    def coverage(self) -> float:
        """The share of the frame that the camera sees."""
        grid = np.mgrid[1 : FRAME[0] : 2, 1 : FRAME[1] : 2].T - 0.5
        return float(self.covers(grid).mean())

    @property
    def _middle(self) -> Array:
        return np.divide(self._size, 2)


def _scaling(source: tuple[int, ...], target: tuple[int, ...]) -> Array:
    x, y = np.divide(target, source)
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def _mapped(homography: Array, points: Array) -> Array:
    """Points that fall behind the other camera land far outside its image."""
    scaled = points @ homography[:, :2].T + homography[:, 2]
    return np.where(scaled[..., 2:] > 0, scaled[..., :2] / scaled[..., 2:].clip(1e-9), -1e4)


def _inside(points: Array, size: tuple[int, int]) -> Array:
    return np.all((points >= -0.5) & (points <= np.subtract(size, 0.5)), axis=-1)
