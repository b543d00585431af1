"""A camera's intrinsics, in the YAML form of ROS's `camera_info`."""

from typing import Annotated, Literal, Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from toyblocks_ros import files
from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.world.optics import Intrinsics


class _Matrix(files.Entry):
    rows: int
    cols: int
    data: list[float]

    @model_validator(mode="after")
    def _check_count(self) -> Self:
        if len(self.data) != self.rows * self.cols:
            raise ValueError(
                f"`data` has {len(self.data)} values, not {self.rows} by {self.cols}. "
                "Correct `rows` and `cols`, and write numbers with a decimal point."
            )
        return self


class Lens(files.Entry):
    image_width: int = Field(gt=0)
    image_height: int = Field(gt=0)
    camera_name: str = ""
    camera_matrix: _Matrix
    distortion_model: Annotated[Literal["plumb_bob", "rational_polynomial"], files.AnyCase] = (
        "plumb_bob"
    )
    distortion_coefficients: _Matrix = _Matrix(rows=1, cols=5, data=[0] * 5)
    rectification_matrix: _Matrix | None = None
    projection_matrix: _Matrix | None = None

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        data = self.camera_matrix.data
        if len(data) != 9 or min(data[0], data[4]) <= 0 or data[6:] != [0, 0, 1]:
            raise ValueError("`camera_matrix` is [fx, 0, cx, 0, fy, cy, 0, 0, 1], in pixels.")
        if len(self.distortion) not in (4, 5, 8):
            raise ValueError("`distortion_coefficients` has 4, 5 or 8 values, in OpenCV's order.")
        return self

    @classmethod
    def of(cls, pinhole: Intrinsics) -> Self:
        matrix = _Matrix(rows=3, cols=3, data=pinhole.matrix.ravel().tolist())
        return cls(image_width=pinhole.width, image_height=pinhole.height, camera_matrix=matrix)

    @property
    def matrix(self) -> Array:
        return np.reshape(self.camera_matrix.data, (3, 3))

    @property
    def distortion(self) -> Array:
        return np.array(self.distortion_coefficients.data)

    @property
    def pinhole(self) -> Intrinsics:
        return Intrinsics(self.image_width, self.image_height, *self.matrix.flat[[0, 4, 2, 5]])

    def project(self, points: Array) -> Array:
        """Pixels (n, 2) of points in the camera's frame."""
        still = np.zeros(3)
        return cv2.projectPoints(points, still, still, self.matrix, self.distortion)[0].reshape(
            -1, 2
        )

    def straightened(self, pixels: Array) -> Array:
        """Where pixels (n, 2) lie on the plane at depth 1."""
        return cv2.undistortPoints(pixels[:, None], self.matrix, self.distortion).reshape(-1, 2)

    def locate(self, points: Array, pixels: Array) -> Array:
        """The pose in the camera of flat points that are seen at these pixels."""
        lens = self.matrix, self.distortion
        _, turn, shift = cv2.solvePnP(points, pixels, *lens, flags=cv2.SOLVEPNP_IPPE)
        turn, shift = cv2.solvePnPRefineLM(points, pixels, *lens, turn, shift)
        return poses.from_twist(np.append(shift, turn))
