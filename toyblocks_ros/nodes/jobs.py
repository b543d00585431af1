"""What the nodes are started for: a run of trials, or a calibration sweep. Each is a folder."""

from pathlib import Path
from typing import TypeAlias

from toyblocks_ros.sweep.job import FILE, Sweep
from toyblocks_ros.trials.run import Run

Job: TypeAlias = Run | Sweep


def open_job(folder: Path) -> Job:
    return Sweep(folder) if (folder / FILE).exists() else Run(folder)
