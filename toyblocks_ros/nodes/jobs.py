"""What the nodes are started for: trials, or some errand. Each is a folder."""

from pathlib import Path
from typing import TypeAlias

from toyblocks_ros.enrolment import job as enrolment
from toyblocks_ros.excitation import job as excitation
from toyblocks_ros.sweep import job as sweep
from toyblocks_ros.trials.run import Run

Job: TypeAlias = Run | sweep.Sweep | enrolment.Enrolment | excitation.Excitation


def open_job(folder: Path) -> Job:
    if (folder / enrolment.FILE).exists():
        return enrolment.Enrolment(folder)
    if (folder / excitation.FILE).exists():
        return excitation.Excitation(folder)
    return sweep.Sweep(folder) if (folder / sweep.FILE).exists() else Run(folder)
