"""The calibration file: each camera's optical frame in its parent frame, and what goes with it."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import yaml
from pydantic import Field, model_validator

from toyblocks_ros import files, outputs
from toyblocks_ros.arrays import Array
from toyblocks_ros.shipped import locate
from toyblocks_ros.world.optics import transform

PARENTS = {"front": "base", "wrist": "gripper_base"}
SAME_TABLE = 0.01  # By which a measured table may differ from the rig file's.

_Offset = Annotated[float, Field(ge=-0.05, le=0.05)]


class Quality(files.Entry):
    """The truth lies within both uncertainties with 95% probability."""

    views: int
    held_out_px: float | None = None
    held_out_mm: float
    uncertainty_mm: float
    uncertainty_deg: float
    solver_disagreement_mm: float | None = None
    board_scale: float = 1
    rejected: list[int] = []


class Mount(files.Entry):
    """`time_offset` is added to a frame's stamp. A landmark is x, y, z and its normal's angle."""

    parent: Annotated[Literal["base", "gripper_base", "end_effector"], files.AnyCase]
    child: str | None = None
    translation: tuple[float, float, float]
    quaternion: tuple[float, float, float, float]
    time_offset: float = Field(0, ge=-0.3, le=0.3)
    quality: Quality | None = None
    landmarks: list[tuple[float, float, float, float]] = []

    @model_validator(mode="after")
    def _check_units(self) -> Self:
        if abs(np.linalg.norm(self.quaternion) - 1) > 0.01:
            raise ValueError("the quaternion is not of length 1. Give it as x, y, z, w.")
        if np.linalg.norm(self.translation) > 5:
            raise ValueError("the translation is over 5 m. Give it in metres.")
        if self.child and not self.child.endswith("optical_frame"):
            raise ValueError("the `child` has to be an optical frame: x right, y down, z forward.")
        return self

    @classmethod
    def at(cls, camera: str, pose: Array, **fields: Any) -> Self:
        from scipy.spatial.transform import Rotation

        turn = Rotation.from_matrix(pose[:3, :3]).as_quat(canonical=True)
        usual = {"parent": PARENTS[camera], "child": f"{camera}_color_optical_frame"}
        placed = {
            "translation": pose[:3, 3].round(7).tolist(),
            "quaternion": turn.round(8).tolist(),
        }
        return cls.model_validate(usual | placed | fields)

    @property
    def pose(self) -> Array:
        from scipy.spatial.transform import Rotation

        return transform(self.translation, Rotation.from_quat(self.quaternion))


class CalibrationFile(files.Entry):
    """It may still lack a camera. `joint_offsets` are added to the angles that the arm reports."""

    version: files.Version
    joint_offsets: Annotated[tuple[_Offset, ...], Field(min_length=7, max_length=7)] = (0,) * 7
    table_height: float | None = None
    front: Mount | None = None
    wrist: Mount | None = None

    def save(self, path: Path) -> Path | None:
        """Write the file. One that is there already is kept, under the name that this returns."""
        text = yaml.dump(
            self.model_dump(mode="json", exclude_none=True),
            Dumper=yaml.CSafeDumper,
            sort_keys=False,
            default_flow_style=None,
        )
        return outputs.replace(path, text)


class Calibration(CalibrationFile):
    """One that a rig can run with."""

    front: Mount
    wrist: Mount

    @model_validator(mode="before")
    @classmethod
    def _check_both(cls, data: Any) -> Any:
        for camera in PARENTS if isinstance(data, dict) and "version" in data else ():
            if camera not in data and not set(data) - set(cls.model_fields):
                raise ValueError(f"it has no `{camera}` camera. Run `toyblocks calibrate run`.")
        return data

    @model_validator(mode="after")
    def _check_parents(self) -> Self:
        if self.wrist.parent == "end_effector":
            raise ValueError(
                "the rig does not know the `end_effector` of the wrist camera's data. "
                "Solve them again with --effector, or with joint angles in views.csv."
            )
        if (self.front.parent, self.wrist.parent) != tuple(PARENTS.values()):
            raise ValueError("the parent of `front` is `base`; that of `wrist` is `gripper_base`.")
        return self

    def for_twin(self) -> Self:
        """The cameras' poses alone. A twin has no faults for the rest to make up for."""
        plain = {"landmarks": [], "time_offset": 0}
        mounts = {name: self.mount(name).model_copy(update=plain) for name in PARENTS}
        return self.model_copy(update=mounts | {"joint_offsets": (0.0,) * 7})

    def mount(self, camera: str) -> Mount:
        return self.front if camera == "front" else self.wrist

    def pose(self, camera: str, gripper_base: Array) -> Array:
        """A camera's pose in the base frame, given the gripper base's."""
        return self.front.pose if camera == "front" else gripper_base @ self.wrist.pose


@cache
def nominal() -> Calibration:
    """Upstream's camera poses."""
    return files.load(locate("calibration", "twin"), Calibration)
