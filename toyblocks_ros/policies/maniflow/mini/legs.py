"""What the small network answers: a leg, which is the gripper's way to where its fingers next act.

A leg is a few rows of pose, width and play mode, spaced along the way and not in time. So its last
row is always the grasp or the release itself. That row has the width and the mode that follow.
"""

from typing import Literal

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.motion.following import follow
from toyblocks_ros.motion.paths import targets_for, through
from toyblocks_ros.policies.chunks.conventions import FINISHED
from toyblocks_ros.policies.maniflow.mini.overhead import Stance, squeezed, unsqueezed
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics

Actions = Literal["point", "delta", "absolute"]
ROWS, COLUMNS = 8, 8

_SHARES = (1 - np.cos(np.pi * np.arange(1, ROWS + 1) / ROWS)) / 2  # Closer towards the ends.
_LEVERS = np.array([1, 1, 1, 0.1, 0.1, 0.1])
_ANGLES = np.array([0.7, 0.5, 0.5])
_MIDDLE, _SPAN = np.array([0.5, 0, 0.1]), 0.12
_FAR, _SHORT = 0.14, 0.085  # From further than the first, the arm stops this short to look again.
_SETTLING, _CLOSING, _OPENING = 2, 9, 14  # Ticks.
_FOLLOWED = 17  # Poses along a leg.


def _along(poses: Array) -> Array:
    return np.append(0, np.cumsum(np.linalg.norm(np.diff(poses, axis=0) * _LEVERS, axis=1)))


def _at(poses: Array, distances: Array) -> Array:
    along = _along(poses)
    return np.transpose([np.interp(distances, along, column) for column in poses.T])


def leg_of(poses: Array, during: tuple[float, float], after: tuple[float, float]) -> Array:
    """Of a way, with the width and the mode on it and at its end."""
    rest = [during] * (ROWS - 1) + [after]
    return np.hstack([_at(poses, _SHARES * _along(poses)[-1]), rest])


def _origins(stance: Stance, actions: Actions) -> Array:
    """What a row's pose is counted from."""
    origins = stance.pose.copy()
    if actions != "delta":
        origins[:, :3], origins[:, 3:] = stance.spot if actions == "point" else _MIDDLE, 0
    return origins[:, None]


def encoded(legs: Array, stance: Stance, actions: Actions) -> Array:
    """Legs (n, rows, 8) in the network's units."""
    poses = legs[..., :6] - _origins(stance, actions)
    places = poses[..., :3] / _SPAN if actions == "absolute" else squeezed(poses[..., :3])
    parts = places, poses[..., 3:] / _ANGLES, 2 * legs[..., 6:7] / fr3.OPEN - 1, legs[..., 7:]
    return np.concatenate(parts, -1, dtype=np.float32)


def decoded(values: Array, stance: Stance, actions: Actions) -> Array:
    places = values[..., :3] * _SPAN if actions == "absolute" else unsqueezed(values[..., :3])
    poses = np.concatenate([places, values[..., 3:6] * _ANGLES], -1) + _origins(stance, actions)
    width = (values[..., 6:7].clip(-1, 1) + 1) * fr3.OPEN / 2
    return np.concatenate([poses, width, values[..., 7:].clip(-1, 1)], -1)


def targets_of(leg: Array, stance: Stance, joints: Array, kinematics: Kinematics) -> Array:
    """Rows of eight joints and the play mode, one a tick, from the arm's `joints` on."""
    poses, (width, mode) = np.vstack([stance.pose, leg[:, :6]]), leg[-1, 6:]
    during, after = (np.median(leg[:-1, 6]), stance.mode[0]), (width, round(mode))
    length = _along(poses)[-1]
    if after[1] != FINISHED and np.linalg.norm((poses[-1] - poses[0])[:3]) > _FAR:
        length, after = length - _SHORT, during
    poses = _at(poses, np.linspace(0, length, _FOLLOWED))
    path, arrives = follow(kinematics, joints, poses)
    if not arrives and after != during:  # The fingers must not act anywhere else.
        after = during[0], FINISHED
    arm = targets_for(through(poses, path))
    acting = (after[0], during[1] if after[1] == FINISHED else after[1])
    change = after[0] - during[0]
    waits = _OPENING if change > fr3.SHUT else _CLOSING if change < -fr3.SHUT else 0
    rest = np.array([during] * (len(arm) + _SETTLING) + [acting] * waits + [after])
    rest[rest[:, 0] < fr3.SHUT, 0] = 0
    return np.hstack([np.pad(arm, ((0, len(rest) - len(arm)), (0, 0)), "edge"), rest])
