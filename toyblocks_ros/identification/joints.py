"""Fitting the delay and each joint's figures, by least squares on whole simulated motions."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from pydantic import BaseModel
from scipy.optimize import least_squares

from toyblocks_ros.arrays import Array
from toyblocks_ros.identification.arm import joint_errors, rms
from toyblocks_ros.identification.joint_logs import JointLog
from toyblocks_ros.robot.dynamics import MAX_DELAY, MAX_PAYLOAD, Dynamics
from toyblocks_ros.workers import CORES

# The unknowns are counted in these doubts about the nominal figures, which keep what the logs say
# nothing of where it is. The first two are seconds and kilograms, and the rest logarithms.
_DELAY, _PAYLOAD = 0.05, 0.5
_DOUBTS = {"friction": 1.0, "damping": 1.0, "armature": 1.0, "kp": 1.5, "kd": 1.5}
_GAINS = ("kp", "kd")
_MEMORY = 0.5  # Seconds for which one sample's error tells the next's.
_FLOOR = 2e-4  # No model of an arm is trusted to less, in radians.
_COARSE, _PROBE = 0.01, 0.03
_LOOSE = 0.4  # Known no better than this share of those two doubts, or than this logarithm.


class Parameter(BaseModel):
    """`interval` holds the values that the logs leave possible."""

    name: str
    nominal: float
    value: float
    interval: tuple[float, float]
    determined: bool


def fit_joints(logs: list[JointLog]) -> tuple[Dynamics, list[Parameter]]:
    known = all(log.known_gains for log in logs)
    names = [name for name in _DOUBTS if not (known and name in _GAINS)]
    nominal = np.concatenate([getattr(Dynamics(), name) for name in names])
    doubts = np.repeat([_DOUBTS[name] for name in names], 7)
    steps = [np.gradient(log.times) * log.free for log in logs]
    weights = np.sqrt(np.concatenate(steps) / _MEMORY)[:, None]

    def values(unknowns: Array) -> Array:
        whole = max(_DELAY * unknowns[0], 0), _PAYLOAD * unknowns[1]
        return np.append(whole, nominal * np.exp(doubts * unknowns[2:]))

    def dynamics(figures: Array) -> Dynamics:
        rows = dict(zip(names, map(tuple, figures[2:].reshape(-1, 7).tolist()), strict=True))
        whole = {"delay": float(figures[0]), "extra_payload": float(figures[1]), "spread": 0}
        return Dynamics().model_copy(update=rows | whole)

    def residuals(probes: Array, noise: float, *step: float) -> Array:
        """A row for each probe. MuJoCo lets go of the interpreter's lock."""
        with ThreadPoolExecutor(CORES) as pool:
            rows = [
                [pool.submit(joint_errors, [log], dynamics(values(probe)), *step) for log in logs]
                for probe in probes
            ]
        errors = (np.vstack([each.result() for each in row]) for row in rows)
        return np.hstack([[(each * weights / noise).ravel() for each in errors], probes])

    def slopes(unknowns: Array, noise: float) -> Array:
        """A coarser step gives these well enough, and five times as fast."""
        probes = unknowns + _PROBE * np.eye(len(unknowns) + 1, len(unknowns), -1)
        here, *there = residuals(probes, noise, _COARSE)
        return (np.array(there) - here).T / _PROBE

    def noise_at(unknowns: Array) -> float:
        errors = joint_errors(logs, dynamics(values(unknowns)), _COARSE)
        return max(rms(errors[weights.ravel() > 0]), _FLOOR)

    unknowns = np.append((0.2, 0), np.zeros(len(nominal)))
    highest = np.append((MAX_DELAY / _DELAY, MAX_PAYLOAD / _PAYLOAD), 2.5 / doubts)
    lowest = np.append(0, -highest[1:])
    for rounds in (4, 12):  # The noise is what the fit leaves, and so needs one first.
        found = least_squares(
            lambda unknowns, noise: residuals(unknowns[None], noise)[0],
            unknowns,
            slopes,
            (lowest, highest),
            "dogbox",
            ftol=3e-3,
            max_nfev=rounds,
            args=(noise_at(unknowns),),
        )
        unknowns = found.x
    reach = 2 * np.sqrt(np.diag(np.linalg.inv(found.jac.T @ found.jac)))
    loose = reach * np.append((1, 1), doubts) > _LOOSE
    value, low, high = (np.round(values(unknowns + way * reach), 4) for way in (0, -1, 1))
    labels = [
        "delay",
        "extra_payload",
        *(f"{name}_{joint}" for name in names for joint in range(1, 8)),
    ]
    rows = zip(labels, [0, 0, *nominal], value, low, high, loose, strict=True)
    return dynamics(value), [
        Parameter(name=name, nominal=usual, value=fit, interval=(a, b), determined=not wide)
        for name, usual, fit, a, b, wide in rows
    ]
