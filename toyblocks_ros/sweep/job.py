"""A sweep's folder: `sweep.json`, and for each camera a folder that `solve` reads."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import BaseModel

from toyblocks_ros import files
from toyblocks_ros.calibration.boards import Board
from toyblocks_ros.calibration.format import CalibrationFile, nominal
from toyblocks_ros.graph import topics
from toyblocks_ros.robot.rig import CameraName, Hidden, Rig
from toyblocks_ros.shipped import locate, place_of, shipped_names
from toyblocks_ros.trials.errand_job import ErrandJob
from toyblocks_ros.trials.first_use import require_first_use
from toyblocks_ros.trials.operator import check_terminal

if TYPE_CHECKING:
    from toyblocks_ros.robot.envelope import Envelope

FILE = "sweep.json"
HEADROOM = 0.1  # That every part keeps above the table.

Place = Literal["table", "gripper"]


class Plan(BaseModel):
    """`target` is the rig's own calibration file, which the result replaces."""

    version: files.Version = 1
    rig: Rig
    board: Board
    board_in: Place
    seed: int
    target: Path | None


def plan_for(rig_name: str, board: str, board_in: Place, seed: int) -> Plan:
    """Every refusal of what was typed comes from here, before any motion."""
    path = locate("rig", rig_name)
    rig, target = files.load(path, Rig), None
    if rig.calibration.lower() not in shipped_names("calibration"):
        target = place_of("calibration", rig.calibration, path.parent).resolve()
    if target and target.exists():
        files.load(target, CalibrationFile)
    if rig.simulated and rig.hidden is None:
        twin = rig.twin.model_copy(update={"hidden": Hidden(seed=seed)})
        rig = rig.model_copy(update={"twin": twin})
        target = None  # The cameras of that rig file are not these.
    if rig.kind == "real":
        check_terminal()
    require_first_use(rig, rig_name)
    described = files.load(locate("board", board), Board)
    return Plan(rig=rig, board=described, board_in=board_in, seed=seed, target=target)


class Sweep(ErrandJob):
    """The arm runs with no calibration: upstream's camera poses, and no joint offsets."""

    nodes = (topics.CONTROL, *topics.CAMERA_NODES.values(), topics.HAND_EYE)
    file = FILE
    board: Board

    def __init__(self, folder: Path) -> None:
        self.folder, self.plan = folder, Plan.model_validate_json((folder / FILE).read_bytes())
        self.rig, self.board, self.calibration = self.plan.rig, self.plan.board, nominal()
        self.held = self.plan.board_in == "gripper"
        # The first is the one whose view of the board changes.
        self.cameras: tuple[CameraName, ...] = ("front",) if self.held else ("wrist", "front")

    def envelope(self, above: float = 0, carried: np.ndarray | None = None) -> "Envelope":
        """With the table raised by the headroom, and that much more."""
        from toyblocks_ros.robot.envelope import GIVE, Envelope

        table = self.rig.table.at(self.rig.table.height + HEADROOM + GIVE + above)
        return Envelope(table, self.rig.guard, self.board.square_m, carried)

    @property
    def seconds(self) -> float | None:
        """How long the robot took, if it finished."""
        done = self.folder / "finished"
        return float(done.read_text()) if done.exists() else None

    def finish(self, seconds: float) -> None:
        (self.folder / "finished").write_text(f"{seconds:.2f}\n")
