"""An arm's targets and angles over time: from this package's logs, or from anyone's CSV."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration.tables import JOINTS, TARGETS, Table
from toyblocks_ros.errors import InputError
from toyblocks_ros.excitation.job import FILE
from toyblocks_ros.replay.motion import read_motion
from toyblocks_ros.replay.source import Source, UnusableLog, attachments
from toyblocks_ros.robot import fr3

_PLAIN = ("t", *TARGETS, *JOINTS)
_UPSTREAM = ("t_ds", *(f"{name}{number}" for name in ("q_sent", "q_meas") for number in range(7)))
_SHORTEST, _LONGEST_STEP = 2.0, 0.5


@dataclass(frozen=True, eq=False)
class JointLog:
    """A target acts from its time to the next. `free` marks the rows with nothing in the hand."""

    path: Path
    times: Array
    targets: Array
    measured: Array
    free: Array

    @property
    def known_gains(self) -> bool:
        return self.path.suffix.lower() == ".mcap"

    @property
    def seconds(self) -> float:
        return float(self.times[-1] - self.times[0])

    def part(self, start: float, end: float) -> "JointLog":
        kept = slice(*np.searchsorted(self.times - self.times[0], (start, end + 1e-6)))
        names = ("times", "targets", "measured", "free")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})


def read_joint_log(path: Path) -> JointLog:
    try:
        log = _from_mcap(path) if path.suffix.lower() == ".mcap" else _from_table(path)
    except InputError as error:
        raise UnusableLog(str(error)) from None
    if log.seconds < _SHORTEST:
        raise UnusableLog(f"{path} lasts under {_SHORTEST:.0f} s. Name a longer log.")
    return log


def _from_mcap(path: Path) -> JointLog:
    if FILE not in attachments(path):
        Source(path)  # It refuses what is no trial.
    motion = read_motion(path)
    free = motion.measured[:, 7] <= motion.commanded[:, 7] + fr3.OPEN / 8
    times = np.arange(len(motion)) * fr3.DT
    return JointLog(path, times, motion.commanded[:, :7], motion.measured[:, :7], free)


def _from_table(path: Path) -> JointLog:
    table = Table(path, _PLAIN, _UPSTREAM)
    if len(table) < 3:
        raise InputError(f"{path} has too few rows. Name a longer log.")
    times, targets, measured = np.hsplit(table.numbers(table.wanted), [1, 8])
    times = times.ravel()
    if table.wanted == _UPSTREAM:  # It measures after a row's target has acted.
        times, targets, measured = times[1:], targets[1:], measured[:-1]
    steps = np.diff(times)
    if np.median(steps) > _LONGEST_STEP:
        raise InputError(f"{path}: its rows are {np.median(steps):g} s apart. Give seconds.")
    for row in np.flatnonzero((steps <= 0) | (steps > _LONGEST_STEP)):
        raise InputError(
            f"{path}: the time goes from {times[row]} to {times[row + 1]}. "
            "Keep one unbroken motion in each file."
        )
    if max(np.abs(targets).max(), np.abs(measured).max()) > 2 * np.pi:
        raise InputError(f"{path}: an angle is over a full turn. Give radians.")
    if np.abs(np.median(targets - measured, axis=0)).max() > 0.5:
        raise InputError(f"{path}: the arm is far from its targets. Give them as absolute angles.")
    return JointLog(path, times - times[0], targets, measured, np.full(len(times), True))
