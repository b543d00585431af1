"""The calibration file: each camera's optical frame in its parent frame."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import model_validator
from scipy.spatial.transform import Rotation

from toyblocks_ros import files
from toyblocks_ros.arrays import Array
from toyblocks_ros.world.optics import transform


class Mount(files.Entry):
    parent: Annotated[Literal["base", "gripper_base"], files.AnyCase]
    translation: tuple[float, float, float]
    quaternion: tuple[float, float, float, float]

    @model_validator(mode="after")
    def _check_units(self) -> Self:
        if abs(np.linalg.norm(self.quaternion) - 1) > 0.01:
            raise ValueError("the quaternion is not of length 1. Give it as x, y, z, w.")
        if np.linalg.norm(self.translation) > 5:
            raise ValueError("the translation is over 5 m. Give it in metres.")
        return self

    @property
    def pose(self) -> Array:
        return transform(self.translation, Rotation.from_quat(self.quaternion))


class Calibration(files.Entry):
    version: files.Version
    front: Mount
    wrist: Mount

    @model_validator(mode="after")
    def _check_parents(self) -> Self:
        if (self.front.parent, self.wrist.parent) != ("base", "gripper_base"):
            raise ValueError("the parent of `front` is `base`; that of `wrist` is `gripper_base`.")
        return self

    def pose(self, camera: str, gripper_base: Array) -> Array:
        """A camera's pose in the base frame, given the gripper base's."""
        return self.front.pose if camera == "front" else gripper_base @ self.wrist.pose
