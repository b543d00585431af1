"""A sweep's folder: `sweep.json`, and for each camera a folder that `solve` reads."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from toyblocks_ros import files
from toyblocks_ros.calibration.boards import Board
from toyblocks_ros.calibration.format import CalibrationFile, nominal
from toyblocks_ros.errors import InputError
from toyblocks_ros.graph import topics
from toyblocks_ros.robot.rig import CameraName, Hidden, Rig
from toyblocks_ros.shipped import locate, place_of, shipped_names
from toyblocks_ros.trials.errand_job import ErrandJob, ErrandPlan

if TYPE_CHECKING:
    from toyblocks_ros.robot.envelope import Envelope

FILE = "sweep.json"
HEADROOM = 0.1  # That every part keeps above the table.

Place = Literal["table", "gripper"]


class Plan(ErrandPlan):
    """`target` is the rig's own calibration file, which the result replaces."""

    board: Board
    board_in: Place
    seed: int
    target: Path | None


def plan_for(
    rig_name: str | None, board: str, board_in: Place, seed: int, thickness: float | None = None
) -> Plan:
    path = locate("rig", rig_name)
    rig, target = files.load(path, Rig), None
    if rig.calibration.lower() not in shipped_names("calibration"):
        target = place_of("calibration", rig.calibration, path.parent).resolve()
    if target and target.exists():
        files.load(target, CalibrationFile)
    if rig.simulated and rig.hidden is None:
        twin = rig.twin.model_copy(update={"hidden": Hidden(seed=seed)})
        rig = rig.model_copy(update={"twin": twin})
        target = None if target and target.exists() else target  # Those are other cameras.
    described = files.load(locate("board", board), Board)
    if thickness is not None:
        described = files.validate(
            dict(described) | {"thickness_m": thickness}, Board, "--thickness"
        )
    if (
        not rig.simulated
        and board_in == "table"
        and "thickness_m" not in described.model_fields_set
    ):
        raise InputError(
            "the table's height is found from the board's. Measure the board with whatever it is "
            "glued to, and give that in metres, as in --thickness 0.003."
        )
    return Plan(rig=rig, board=described, board_in=board_in, seed=seed, target=target)


class Sweep(ErrandJob):
    """The arm runs with no calibration: upstream's camera poses, and no joint offsets."""

    nodes = (topics.CONTROL, *topics.CAMERA_NODES.values(), topics.HAND_EYE)
    file = FILE
    board: Board

    def __init__(self, folder: Path) -> None:
        self.folder, self.plan = folder, files.load_json(folder / FILE, Plan)
        self.rig, self.board, self.calibration = self.plan.rig, self.plan.board, nominal()
        self.held = self.plan.board_in == "gripper"
        # The first is the one whose view of the board changes.
        self.cameras: tuple[CameraName, ...] = ("front",) if self.held else ("wrist", "front")

    def envelope(self, above: float = 0, carried: np.ndarray | None = None) -> "Envelope":
        """With the table raised by the headroom, and that much more."""
        from toyblocks_ros.robot.envelope import GIVE, Envelope

        table = self.rig.table.at(self.rig.table.height + HEADROOM + GIVE + above)
        return Envelope(table, self.rig.guard, self.board.square_m, carried)
