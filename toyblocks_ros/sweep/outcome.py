"""From a sweep's folder to a calibration."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from toyblocks_ros.calibration.format import SAME_TABLE, CalibrationFile
from toyblocks_ros.calibration.result import Result, solve_both, solve_one
from toyblocks_ros.sweep.job import Sweep

CALIBRATION = "calibration.yaml"


def solve_sweep(job: Sweep, earlier: CalibrationFile) -> Result:
    found = (
        solve_one(job.folder / "front", "fixed", earlier) if job.held else solve_both(job.folder)
    )
    return found.with_landmarks(job.rig.table)


def warnings(job: Sweep, calibration: CalibrationFile) -> Iterator[str]:
    height = job.rig.table.at(calibration.table_height).height
    if abs(height - job.rig.table.height) > SAME_TABLE:
        yield f"Before any trial, set the table's `height` in the rig file to {height:.3f}."
    for camera in job.cameras:
        if not getattr(calibration, camera).landmarks:
            yield f"The {camera} camera shows too few still edges for a bump to be noticed."


def write_twin(job: Sweep, calibration: CalibrationFile) -> Path:
    """A rig file for the very twin that was calibrated, with that calibration."""
    changes = {"calibration": CALIBRATION, "table": job.rig.table.at(calibration.table_height)}
    data = job.rig.model_copy(update=changes).model_dump(mode="json", exclude_defaults=True)
    data["twin"]["hidden"]["table_height"] = job.rig.true_table.height
    path = job.folder / "rig.yaml"
    path.write_text(yaml.safe_dump(data, sort_keys=False), encoding="utf-8")
    return path
