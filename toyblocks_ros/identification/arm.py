"""The twin's arm alone, with a rigid gripper and no contact, run through a log's targets."""

from copy import copy
from functools import cache

import mujoco
import numpy as np
from mujoco.rollout import rollout

from toyblocks_ros.arrays import Array
from toyblocks_ros.identification.joint_logs import JointLog
from toyblocks_ros.robot.dynamics import Dynamics
from toyblocks_ros.robot.model import robot_spec
from toyblocks_ros.twin.physics import TIMESTEP, set_joints


@cache
def _model() -> mujoco.MjModel:
    spec = robot_spec()
    for part in (*spec.actuators[7:], *spec.equalities, *spec.tendons, *spec.joints[7:]):
        spec.delete(part)
    for geom in spec.geoms:
        geom.contype = geom.conaffinity = 0
    spec.compiler.discardvisual = True
    model, off = spec.compile(), mujoco.mjtDisableBit
    # Another Franka's range differs a little.
    for flag in (off.mjDSBL_CONTACT, off.mjDSBL_LIMIT, off.mjDSBL_CLAMPCTRL):
        model.opt.disableflags |= int(flag)
    return model


def joint_errors(logs: list[JointLog], dynamics: Dynamics, step: float = TIMESTEP) -> Array:
    """The twin's angles less the logged ones (n, 7). It sees only each log's first measurement."""
    model = copy(_model())
    model.opt.timestep = step
    set_joints(model, dynamics)
    data = mujoco.MjData(model)
    return np.vstack([_run(model, data, log, dynamics.delay) - log.measured for log in logs])


def _run(model: mujoco.MjModel, data: mujoco.MjData, log: JointLog, delay: float) -> Array:
    step, times = model.opt.timestep, log.times - log.times[0]
    edges = np.arange(int(times[-1] / step) + 2) * step
    # Each step takes the mean of the targets over it, so that the delay may be any length.
    knots = np.concatenate([[-1], times, [times[-1] + 1]])
    held = np.vstack([log.measured[0], log.targets]) * np.diff(knots)[:, None]
    summed = np.vstack([np.zeros(7), held.cumsum(axis=0)])
    controls = np.diff(_resampled(edges - delay, knots, summed), axis=0) / step
    start = np.concatenate([[0], log.measured[0], np.zeros(7)])
    states, _ = rollout(model, data, start, controls)
    return _resampled(times, edges, np.vstack([log.measured[0], states[0, :, 1:8]]))


def _resampled(times: Array, known: Array, rows: Array) -> Array:
    return np.transpose([np.interp(times, known, column) for column in rows.T])


def rms(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors**2)))
