"""CSV files: a log's joints, steps and blocks, and a row for each trial."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration.tables import JOINTS, POSE, TARGETS
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.robot import fr3
from toyblocks_ros.spreadsheets import write_csv

TRIAL = ("log", "rig", "scene", "goal", "outcome", "cause", "duration_s")


def write_joints(path: Path, targets: Array, *measured: Array) -> None:
    rows = np.column_stack([np.arange(len(targets)) * fr3.DT, targets, *measured])
    header = ["t", *TARGETS, "target_width", *JOINTS, "width"][: rows.shape[1]]
    np.savetxt(path, rows, "%.6f", ",", header=",".join(header), comments="")


def write_sheets(log: Logged, folder: Path, name: str) -> list[object]:
    """Returns the trial's own row."""
    motion, verdict = log.motion, log.verdict

    def time(stamp: int) -> float:
        return round(motion.tick(stamp) * fr3.DT, 2)

    write_joints(folder / f"{name}.csv", motion.commanded, motion.measured)
    (details := folder / "details").mkdir(exist_ok=True)
    steps = (
        [time(step.stamp), step.instruction, *(step.pixel or ("", "")), step.reason]
        for step in log.steps
    )
    write_csv(details / f"{name}_steps.csv", ["t", "instruction", "u", "v", "reason"], steps)
    blocks = (
        [time(look.stamp), cube.label, *np.append(cube.position, turn.as_quat()).round(5).tolist()]
        for look in log.looks
        for cube in look.cubes
        for turn in [Rotation.from_matrix(cube.rotations[0])]
    )
    write_csv(details / f"{name}_blocks.csv", ["t", "block", *POSE], blocks)
    result = [verdict.outcome, verdict.cause, verdict.duration_s] if verdict else [None] * 3
    return [name, log.setup.rig.description, log.number, log.scene.title, *result]
