"""From straight legs between gripper poses to joint targets that the guard passes unaltered."""

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from toyblocks_ros.arrays import Array
from toyblocks_ros.motion.poses import gripper_bases
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.guard import MAX_STEP, near_the_end
from toyblocks_ros.robot.kinematics import Kinematics

_SPEED, _ACCELERATION = 0.6, 2.0
_LEVER = 0.3  # A radian of turn takes as long as this many metres.
_HEADROOM = 0.8
_CREEP = 0.05  # A path that ends at a joint limit still has to get there.
_EASING = 12  # Ticks over which the pace changes.
_JUMP = 0.35  # A joint that moves further in one tick has changed to another solution.


def _minimum_jerk(share: Array) -> Array:
    return share**3 * (10 - 15 * share + 6 * share**2)


def _lengths(legs: Array) -> Array:
    return np.maximum(np.linalg.norm(legs[:, :3], axis=1), _LEVER * np.abs(legs[:, 3:]).max(axis=1))


def _seconds(lengths: Array) -> Array:
    return np.maximum(1.875 * lengths / _SPEED, np.sqrt(5.8 * lengths / _ACCELERATION)).clip(fr3.DT)


def through(poses: Array, joints: Array) -> Array:
    """Joints (n, 7), one row a tick, smoothly through `joints`, which are at `poses`."""
    along = np.append(0, np.cumsum(_lengths(np.diff(poses, axis=0)) + 1e-4))
    shares = _minimum_jerk(np.linspace(0, 1, fr3.ticks(float(_seconds(along[-1]))) + 3))
    path = np.pad(PchipInterpolator(along, joints)(shares * along[-1]), ((3, 3), (0, 0)), "edge")
    return gaussian_filter1d(path, 2, axis=0, mode="nearest")  # A kink would slow the whole way.


def sweep(start: Array, end: Array) -> Array:
    """Joints (n, 7), one row a tick, along a straight line in joint space."""
    seconds = 0.6 + np.abs(end - start).max()
    return start + np.outer(_minimum_jerk(np.linspace(0, 1, fr3.ticks(seconds))), end - start)


def trace(kinematics: Kinematics, start: Array, corners: Array, blend: float) -> Array | None:
    """Joints (n, 7), one row a tick, along poses (m, 6), or None where the arm cannot follow.

    Each leg has minimum jerk. It starts when `blend` of the shorter of it and the last leg is left.
    """
    legs = np.diff(corners, axis=0)
    durations = _seconds(_lengths(legs))
    overlaps = blend * np.minimum(durations[:-1], durations[1:])
    starts = np.append(0, np.cumsum(durations[:-1] - overlaps))
    end = (starts + durations).max()
    share = ((np.linspace(0, end, fr3.ticks(end) + 3)[:, None] - starts) / durations).clip(0, 1)
    poses = corners[0] + _minimum_jerk(share) @ legs

    path = [start[:7]] * 2
    for goal in gripper_bases(poses[1:]):
        joints = kinematics.inverse(goal, 2 * path[-1] - path[-2])
        if joints is None or np.abs(joints - path[-1]).max() > _JUMP:
            return None
        path.append(joints)
    return np.array(path[1:])


def targets_for(path: Array, stretch: float = 1) -> Array:
    """Joint targets that make the arm follow a path, slowed wherever they would break a limit.

    The policy's soft gains lag by damping over stiffness, so each target leads by that much.
    """
    spline = CubicSpline(np.linspace(0, 1, len(path)), path, bc_type="clamped")
    share = np.linspace(0, 1, round(stretch * len(path)) + 1)
    while True:
        pace = np.gradient(share)[:, None] / fr3.DT
        lead = spline(share, 1) * pace * fr3.DAMPING / fr3.STIFFNESS
        targets: Array = spline(share) + lead
        speed = np.diff(np.pad(targets, ((1, 1), (0, 0)), "edge"), axis=0) / fr3.DT
        room = np.where(speed[1:] > 0, fr3.UPPER - targets, targets - fr3.LOWER)
        loads = (
            speed[1:] / near_the_end(room).clip(_CREEP, fr3.MAX_SPEED),
            np.diff(speed, axis=0) / fr3.DT / fr3.MAX_ACCELERATION,
            lead / MAX_STEP * 1.3,  # Friction and inertia add to the lag.
        )
        excess = np.abs(np.hstack(loads)).max(axis=1) / _HEADROOM
        if excess.max() <= 1:
            return targets[1:].clip(fr3.LOWER, fr3.UPPER)
        share = _slowed(share, excess)


def _slowed(share: Array, excess: Array) -> Array:
    """A path's share at each tick, with more ticks around those whose `excess` is over 1."""
    wanted = maximum_filter1d(np.cbrt(excess.clip(1, 2)), 2 * _EASING)
    ticks = np.cumsum(gaussian_filter1d(wanted, _EASING / 2))
    length = int(np.ceil(ticks[-1] - ticks[0] + 1e-6))
    return CubicSpline(ticks, share)(np.linspace(ticks[0], ticks[-1], length + 1)).clip(0, 1)
