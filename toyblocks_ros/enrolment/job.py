"""An enrolment's folder: `enrolment.json`, and a picture of each face as soon as it is taken."""

from functools import cached_property
from pathlib import Path

from toyblocks_ros import files
from toyblocks_ros.calibration.format import Calibration
from toyblocks_ros.errors import InputError
from toyblocks_ros.graph import topics
from toyblocks_ros.shipped import locate
from toyblocks_ros.trials.errand_job import ErrandJob, ErrandPlan
from toyblocks_ros.trials.prepare import load_rig
from toyblocks_ros.trials.setup import work_area
from toyblocks_ros.world.blocks import BlockFile, BlockSet, labels_in

FILE = "enrolment.json"


class Plan(ErrandPlan):
    """`wanted` has no faces yet. `simulated` is the set whose blocks a simulated rig is handed."""

    calibration: Calibration
    wanted: BlockFile
    simulated: Path


def plan_for(labels: str, rig_name: str | None, blocks: str, **settings: object) -> Plan:
    rig, calibration = load_rig(rig_name)
    entries = [{"label": label} for label in dict.fromkeys(labels_in(labels))]
    wanted = files.validate({"version": 1, **settings, "blocks": entries}, BlockFile, "--robot")
    path = locate("blocks", blocks).resolve()
    if rig.simulated:
        simulated = BlockSet.load(path)
        for block in wanted.blocks:
            simulated.label(block.label)
        if simulated.edge != wanted.edge:
            raise InputError(f"--edge: the simulated blocks' is {simulated.edge}. Give that.")
    return Plan(rig=rig, calibration=calibration, wanted=wanted, simulated=path)


class Enrolment(ErrandJob):
    nodes = (topics.CONTROL, *topics.CAMERA_NODES.values(), topics.ENROLLER)
    file = FILE

    def __init__(self, folder: Path) -> None:
        self.folder, self.plan = folder, files.load_json(folder / FILE, Plan)
        self.rig, self.calibration = self.plan.rig, self.plan.calibration
        self.area = work_area(self.rig, self.calibration, self.plan.wanted.edge)

    @cached_property
    def blocks(self) -> BlockSet:
        return BlockSet.load(self.plan.simulated)
