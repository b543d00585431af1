"""The files by which a world model is given trajectories and hands back what it expects."""

from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar, get_args

import numpy as np
from pydantic import BaseModel, Field, model_validator
from scipy.spatial.transform import Rotation

from toyblocks_ros import files
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.optics import Intrinsics, View
from toyblocks_ros.world.orientations import angles_between
from toyblocks_ros.world.rules import MAX_OFFSET, MAX_TURN
from toyblocks_ros.world.table import Table

M = TypeVar("M", bound=BaseModel)
Task = Literal["pick-and-place", "flip", "rotate", "mixed"]
Scope = Literal["whole", "interaction"]
TASKS: tuple[Task, ...] = get_args(Task)
SCOPES: tuple[Scope, ...] = get_args(Scope)

_Metres = Annotated[float, Field(ge=-10, le=10)]
_Point = tuple[_Metres, _Metres, _Metres]


class Pose(files.Entry):
    position: _Point
    quaternion: tuple[float, float, float, float]

    @model_validator(mode="after")
    def _check_unit(self) -> Self:
        if abs(np.linalg.norm(self.quaternion) - 1) > 0.05:
            raise ValueError("the quaternion is not of length 1. Give it as x, y, z, w.")
        return self


class State(files.Entry):
    """The blocks by label, and the gripper's pinch point."""

    version: files.Version = 1
    blocks: dict[str, Pose]
    gripper: _Point | None = None

    @classmethod
    def of(cls, cubes: list[Cube], gripper: np.ndarray | None) -> Self:
        blocks = {
            cube.label: {"position": cube.position.round(6), "quaternion": turn.as_quat().round(6)}
            for cube in cubes
            for turn in [Rotation.from_matrix(cube.rotations[0])]
        }
        return cls.model_validate({"blocks": blocks, "gripper": gripper})

    def cubes(self) -> dict[str, Cube]:
        return {
            label: Cube(np.array(pose.position), turn.as_matrix()[None], label)
            for label, pose in self.blocks.items()
            for turn in [Rotation.from_quat(pose.quaternion)]
        }


class Start(State):
    """With the eight `joints`."""

    joints: list[float] = Field(min_length=8, max_length=8)


class Prediction(State):
    """A model that gives no `success` has it read from its blocks."""

    success: bool | None = None


class Answer(BaseModel):
    """`goal` is where the trajectory leaves the blocks when it is not changed."""

    end: State
    goal: State
    success: bool
    change: str


class Case(BaseModel):
    id: str = Field(pattern=r"^\w{1,60}$")
    task: Task
    scope: Scope
    goal: str


class CaseSet(BaseModel):
    """`camera_pose` is the optical frame in the base, row by row."""

    version: files.Version = 1
    simulator: str = "the MuJoCo twin"
    seed: int
    table: Table
    intrinsics: Intrinsics
    camera_pose: list[_Metres] = Field(min_length=16, max_length=16)
    cases: list[Case]

    @model_validator(mode="after")
    def _check_camera(self) -> Self:
        lens = self.intrinsics
        if not all(1 <= each <= 10_000 for each in (lens.width, lens.height, lens.fx, lens.fy)):
            raise ValueError("the `intrinsics` are not in pixels.")
        return self

    @property
    def view(self) -> View:
        return View(self.intrinsics, np.reshape(self.camera_pose, (4, 4)))


def read(path: Path, model: type[M]) -> M:
    return files.validate(files.parse_json(files.read(path), path), model, path)


def reaches(end: dict[str, Cube], goal: dict[str, Cube]) -> bool:
    """Whether every block is within upstream's 2 cm and 40 degrees of its goal."""
    return all(
        np.abs(end[label].position - cube.position).max() <= MAX_OFFSET
        and angles_between(end[label].rotations, cube.rotations).min() <= MAX_TURN
        for label, cube in goal.items()
    )
