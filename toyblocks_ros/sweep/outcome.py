"""From a sweep's folder to a calibration."""

from pathlib import Path

import yaml

from toyblocks_ros.calibration.format import CalibrationFile
from toyblocks_ros.calibration.result import Result, solve_both, solve_one
from toyblocks_ros.sweep.job import Sweep

CALIBRATION = "calibration.yaml"


def solve_sweep(job: Sweep, earlier: CalibrationFile) -> Result:
    found = (
        solve_one(job.folder / "front", "fixed", earlier) if job.held else solve_both(job.folder)
    )
    return found.with_landmarks(job.rig.table)


def write_twin(job: Sweep, calibration: CalibrationFile) -> Path:
    """A rig file for the very twin that was calibrated, with that calibration."""
    changes = {"calibration": CALIBRATION, "table": job.rig.table.at(calibration.table_height)}
    data = job.rig.model_copy(update=changes).model_dump(mode="json", exclude_defaults=True)
    data["twin"]["hidden"]["table_height"] = job.rig.true_table.height
    path = job.folder / "rig.yaml"
    path.write_text(yaml.safe_dump(data, sort_keys=False), encoding="utf-8")
    return path
