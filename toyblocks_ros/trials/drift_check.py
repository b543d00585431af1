"""Making sure, before a trial, that the cameras are where the calibration has them."""

import logging
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from toyblocks_ros import files, outputs
from toyblocks_ros.calibration import drift
from toyblocks_ros.graph.cell import Cell
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.faults import RigFault
from toyblocks_ros.robot.rig import CAMERAS, CameraName
from toyblocks_ros.trials.run import LANDMARKS, Run

_OPEN = fr3.OPEN - 0.003


class Landmarks(BaseModel):
    version: files.Version = 1
    cameras: dict[CameraName, list[tuple[float, float, float, float]]] = {}

    @classmethod
    def load(cls, path: Path) -> Self:
        return files.load_json(path, cls) if path.exists() else cls()


class DriftCheck:
    """A calibration with no landmarks, such as an imported one, is held to the first trial."""

    def __init__(self, run: Run, cell: Cell) -> None:
        self._run, self._cell, self._path = run, cell, run.folder / LANDMARKS
        # A plain twin draws its cameras' error anew for each trial.
        steady = not run.rig.simulated or run.rig.hidden is not None
        self._wanted = run.rig.check_drift and steady and not run.dry_run

    async def check(self) -> None:
        if not self._wanted:
            return
        cell, own = self._cell, Landmarks.load(self._path)
        asked = cell.ask(*CAMERAS)
        for camera in CAMERAS:
            sight = await cell.sight(camera, asked)
            if camera == "wrist" and sight.joints[7] < _OPEN:
                _warn(camera, "the fingers are not open")
                continue
            if landmarks := cell.calibration.mount(camera).landmarks or own.cameras.get(camera):
                moved = drift.movement(np.array(landmarks), sight.colour, sight.view.intrinsics)
                if moved.problem:
                    raise RigFault(
                        "camera_moved",
                        f"the {camera} camera {moved.problem}. Put it back, or run "
                        "`toyblocks calibrate run` and add --rig when you resume",
                    )
            else:
                table = self._run.area.table
                found = drift.find_landmarks(
                    camera, [sight.colour], sight.view, sight.joints, table
                )
                own.cameras[camera] = list(map(tuple, found.tolist()))
                outputs.put(self._path, own.model_dump_json().encode())
                if not len(found):
                    _warn(camera, "it shows too few still edges")


def _warn(camera: str, why: str) -> None:
    logging.getLogger(__name__).warning(f"The {camera} camera was not checked for a bump: {why}.")
