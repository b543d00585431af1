"""Fitting friction at the blocks, by replaying trials at each of a ladder of values.

A block either slips or does not, so the error has steps and no slope, and most logs bound the
friction from one side alone.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import repeat

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.identification.joints import Parameter
from toyblocks_ros.replay.comparison import Comparison
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.simulate import play_whole
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.dynamics import Dynamics
from toyblocks_ros.workers import CORES

_LADDERS = {
    "pad_friction": (0.003, 0.006, 0.012, 0.025, 0.05, 0.1, 0.3, 0.7, 1.5),
    "table_friction": (0.1, 0.2, 0.35, 0.6, 0.9, 1.4),
}
_SECONDS = 60.0  # Of logs, for each rung.
_CAP, _ALIKE = 0.03, 0.0015  # A block that falls lands anywhere; and what perception cannot tell.
_NARROW = 3.0


def fit_contacts(logs: list[Logged], dynamics: Dynamics) -> tuple[Dynamics, list[Parameter]]:
    """The logs that replay worst have the most to tell."""
    misfit = cache(_misfit)

    def tried(chosen: list[Logged], candidates: list[Dynamics]) -> Array:
        """A row for each candidate. MuJoCo lets go of the interpreter's lock."""
        with ThreadPoolExecutor(CORES) as pool:
            rows = [pool.map(misfit, chosen, repeat(each)) for each in candidates]
            return np.array([list(row) or [0] for row in rows])

    misfits = dict(zip(logs, tried(logs, [dynamics])[0], strict=False))
    telling = sorted((log for log in logs if misfits[log]), key=lambda log: -misfits[log])
    before = np.cumsum([0, *(len(log.motion) * fr3.DT for log in telling)])
    telling = [log for log, seconds in zip(telling, before, strict=False) if seconds < _SECONDS]
    parameters = []
    for name, ladder in _LADDERS.items():
        rungs, nominal = np.array(ladder), getattr(dynamics, name)
        costs = tried(telling, [dynamics.model_copy(update={name: rung}) for rung in ladder])
        costs = costs.mean(axis=1)
        possible = rungs[costs <= costs.min() + _ALIKE]
        low, high = possible.min(), possible.max()
        value = nominal if low <= nominal <= high else float(rungs[costs.argmin()])
        dynamics = dynamics.model_copy(update={name: value})
        narrow = rungs[0] < low and high < rungs[-1] and high <= _NARROW * low
        parameters.append(
            Parameter(
                name=name, nominal=nominal, value=value, interval=(low, high), determined=narrow
            )
        )
    return dynamics, parameters


def _misfit(log: Logged, dynamics: Dynamics) -> float:
    """Zero if no block moved."""
    whole = Comparison(log, play_whole(log, dynamics).track)
    errors = [_CAP if each.turned else min(each.error, _CAP) for each in whole.last_sightings]
    return float(np.mean(errors) + np.abs(whole.joints[:, 7]).mean()) if errors else 0.0
