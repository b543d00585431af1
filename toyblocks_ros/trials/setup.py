"""Everything that decides a run's results. It is stored as `run.json`."""

from functools import cached_property
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from toyblocks_ros import __version__, files
from toyblocks_ros.calibration.format import Calibration
from toyblocks_ros.policies.card import Card
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.world.optics import View
from toyblocks_ros.world.scenes import Scene
from toyblocks_ros.world.table import WorkArea


class Trial(NamedTuple):
    scene: int
    repeat: int


class Setup(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: files.Version = 1
    code_version: str = __version__
    rig: Rig
    calibration: Calibration
    policy: Card
    weights_digest: str | None = None
    blocks_digest: str
    seed: int
    repeats: int
    scenes: dict[int, Scene]

    @cached_property
    def trials(self) -> list[Trial]:
        return [
            Trial(scene, repeat) for repeat in range(1, self.repeats + 1) for scene in self.scenes
        ]


def work_area(rig: Rig, calibration: Calibration, edge: float) -> WorkArea:
    return WorkArea(rig.table, View(rig.intrinsics("front"), calibration.front.pose), edge)
