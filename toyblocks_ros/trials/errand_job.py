"""The folder of an errand, which holds its plan for the nodes to read."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import BaseModel

from toyblocks_ros import outputs
from toyblocks_ros.calibration.boards import Board
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.shipped import locate
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.table import WorkArea

if TYPE_CHECKING:
    from toyblocks_ros.robot.envelope import Envelope


class ErrandJob:
    file: ClassVar[str]
    sees_truth = dry_run = False
    board: Board | None = None
    rig: Rig
    area: WorkArea

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def create(cls, folder: Path, plan: BaseModel) -> Self:
        outputs.new_folder(folder)
        (folder / cls.file).write_text(plan.model_dump_json(indent=1), encoding="utf-8")
        return cls(folder)

    @cached_property
    def blocks(self) -> BlockSet:
        """For the twin alone, which is built with a set even if none of it is laid out."""
        return BlockSet.load(locate("blocks", "toyblocks"))

    def envelope(self) -> "Envelope":
        from toyblocks_ros.robot.envelope import Envelope

        return Envelope(self.area.table, self.rig.guard, self.area.edge)
