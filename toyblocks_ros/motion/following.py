"""Joints that follow gripper poses as nearly as the arm can, where no exact way exists.

A gripper that leans along the arm passes the wrist's singularity. There the path keeps to its
places, and gives way in its angles and at the elbow.
"""

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.motion.poses import gripper_bases
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics

_JUMP = 0.45  # A joint that moves further between two poses is swinging round.
# The last three joints, in each of the ways that the wrist can be folded.
_WRISTS = np.array([(0, 1.6, 0), (0, 3.9, 0), (2.3, 2.5, -2.6), (-2.3, 2.5, 2.6)])
_ROUNDS, _MARGIN = 14, 0.08
_SMOOTH, _ELBOW = 0.02, 0.003  # Metres that a radian costs: of a joint's step, and of joint 3.
_NEAR = 0.04  # Within this of either end, the angles count fully.
_ARRIVED = (0.005, 0.12)


def follow(kinematics: Kinematics, start: Array, poses: Array) -> tuple[Array, bool]:
    """Joints at each of the poses, whose first is that of `start`, and whether they arrive."""
    goals, path = gripper_bases(poses), [start[:7]]
    for goal in goals[1:]:
        found = kinematics.inverse(goal, path[-1])
        if found is None or np.abs(found - path[-1]).max() > _JUMP:
            break
        path.append(found)
    else:
        return np.array(path), True
    x, y = poses[-1, :2]
    seeds = [path[-1], *(np.append((np.arctan2(y, x), 0.5, 0, -2.0), each) for each in _WRISTS)]
    ends = [end for seed in seeds if (end := kinematics.inverse(goals[-1], seed)) is not None]
    ends = list({tuple(end.round(1)): end for end in ends}.values()) or seeds
    tries = (_fitted(kinematics, np.linspace(path[0], end, len(poses)), poses) for end in ends)
    _, best, miss = min(tries, key=lambda each: each[0])
    return best, bool((np.linalg.norm(miss.reshape(2, 3), axis=1) < _ARRIVED).all())


def _fitted(kinematics: Kinematics, path: Array, poses: Array) -> tuple[float, Array, Array]:
    """By Gauss-Newton, with the cost and the last pose's error. The first joints stay."""
    count, goals = len(poses) - 1, gripper_bases(poses[1:])
    apart = np.linalg.norm(poses[1:, None, :3] - poses[[0, -1], :3], axis=2).min(axis=1)
    weights = np.column_stack([np.ones(count), np.where(apart < _NEAR, 0.15, 0.03)]).repeat(3, 1)
    weights[-1] *= 5
    steps = np.kron(_SMOOTH * np.diff(np.eye(count + 1), axis=0), np.eye(7))
    pulls = np.vstack([steps, _ELBOW * np.eye(7 * count + 7)[9::7]])
    stiffness = pulls.T @ pulls
    low, high = fr3.LOWER + _MARGIN, fr3.UPPER - _MARGIN
    for _ in range(_ROUNDS):
        normal, slope, errors = stiffness[7:, 7:].copy(), -stiffness[7:] @ path.ravel(), []
        for index, (goal, weight) in enumerate(zip(goals, weights, strict=True)):
            error, jacobian = kinematics.linearised(goal, path[index + 1], fr3.PINCH)
            own, weighed = slice(7 * index, 7 * index + 7), weight[:, None] * jacobian
            normal[own, own] += weighed.T @ weighed
            slope[own] += weighed.T @ (weight * error)
            errors.append(error)
        rows = slope.reshape(count, 7)
        held = ((path[1:] <= low) & (rows < 0)) | ((path[1:] >= high) & (rows > 0))
        step = np.linalg.solve(normal + np.diag(1e-4 + 1e3 * held.ravel()), slope).reshape(-1, 7)
        path[1:] = (path[1:] + step / max(1, np.abs(step).max() / 0.4)).clip(low, high)
    cost = np.square(weights * errors).sum() + np.square(pulls @ path.ravel()).sum()
    return float(cost), path, errors[-1]
