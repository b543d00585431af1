"""The folder of an errand, which holds its plan for the nodes to read."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import BaseModel

from toyblocks_ros import files, outputs
from toyblocks_ros.calibration.boards import Board
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.shipped import locate
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.table import WorkArea

if TYPE_CHECKING:
    from toyblocks_ros.robot.envelope import Envelope


class ErrandPlan(BaseModel):
    version: files.Version = 1
    rig: Rig


class ErrandJob:
    file: ClassVar[str]
    sees_truth = dry_run = False
    board: Board | None = None
    rig: Rig
    area: WorkArea

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def create(cls, folder: Path, plan: ErrandPlan) -> Self:
        outputs.new_folder(folder)
        outputs.put(folder / cls.file, plan.model_dump_json(indent=1).encode())
        return cls(folder)

    @property
    def seconds(self) -> float | None:
        """How long the robot took, if it finished."""
        done = self.folder / "finished"
        return float(done.read_text()) if done.exists() else None

    def finish(self, seconds: float) -> None:
        outputs.put(self.folder / "finished", f"{seconds:.2f}\n".encode())

    @cached_property
    def blocks(self) -> BlockSet:
        """For the twin alone, which is built with a set even if none of it is laid out."""
        return BlockSet.load(locate("blocks"))

    def envelope(self) -> "Envelope":
        from toyblocks_ros.robot.envelope import Envelope

        return Envelope(self.area.table, self.rig.guard, self.area.edge)
