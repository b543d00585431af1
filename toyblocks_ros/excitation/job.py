"""An excitation's folder: `excitation.json`, and a log of the joints for each motion."""

from pathlib import Path

import numpy as np

from toyblocks_ros import files
from toyblocks_ros.calibration.format import Calibration
from toyblocks_ros.errors import InputError
from toyblocks_ros.excitation.waves import waves
from toyblocks_ros.graph import topics
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.trials.errand_job import ErrandJob, ErrandPlan
from toyblocks_ros.trials.setup import work_area

FILE = "excitation.json"
LOGS = ("motion1.mcap", "motion2.mcap", "motion3.mcap")
MOTIONS = [waves(number) for number in range(len(LOGS))]
_EDGE = 0.04


class Plan(ErrandPlan):
    calibration: Calibration


def check_motions(rig: Rig, calibration: Calibration) -> None:
    from toyblocks_ros.robot.envelope import Envelope

    envelope = Envelope(rig.table.at(calibration.table_height), rig.guard, _EDGE)
    if obstacle := envelope.obstacle(fr3.HOME, np.vstack(MOTIONS), holding=False):
        raise InputError(f"the motion would meet {obstacle}. Fit to trials' logs instead.")


class Excitation(ErrandJob):
    nodes = (topics.CONTROL, *topics.CAMERA_NODES.values(), topics.EXCITER)
    file = FILE

    def __init__(self, folder: Path) -> None:
        plan = files.load_json(folder / FILE, Plan)
        self.folder, self.rig, self.calibration = folder, plan.rig, plan.calibration
        self.area = work_area(self.rig, self.calibration, _EDGE)
