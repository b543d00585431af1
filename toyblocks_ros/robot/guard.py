"""The guard that every command passes. It limits what it safely can, and otherwise brakes."""

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Trajectory
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.world.table import Table

# A target this far ahead of a joint pulls it to its top speed against the damping.
MAX_STEP = np.minimum(fr3.MAX_SPEED * fr3.DAMPING / fr3.STIFFNESS, 0.5)
_SPEED_CHANGE = fr3.MAX_ACCELERATION * fr3.DT
_BELOW_TABLE, _BESIDE_TABLE, _ABOVE_TABLE = 0.005, 0.1, 0.9
_EXACT = 1e-9


def flaw(trajectory: Trajectory) -> str | None:
    """Why a trajectory cannot be played at all."""
    times, positions = trajectory.times, trajectory.positions
    if not len(times) or positions.shape != (len(times), len(fr3.JOINTS)):
        return f"a trajectory needs one or more points of {len(fr3.JOINTS)} joints"
    if not np.isfinite(positions).all():
        return "a trajectory holds a value that is not finite"
    if (np.diff(times) <= 0).any():
        return "a trajectory's times do not increase"
    return None


def _stoppable(distance: Array) -> Array:
    """The top speed for this tick from which a joint still stops within `distance`."""
    distance = np.maximum(distance, 0) / (_SPEED_CHANGE * fr3.DT)
    braking_ticks = np.floor((np.sqrt(1 + 8 * distance) - 1) / 2)
    return _SPEED_CHANGE * (distance / (braking_ticks + 1) + braking_ticks / 2)


class Guard:
    """Turns one requested target a tick into one that keeps every limit."""

    def __init__(self, table: Table, start: Array) -> None:
        self._kinematics = Kinematics()
        self._low = np.array([table.x[0], table.y[0], table.height])
        self._high = np.array([table.x[1], table.y[1], table.height])
        self._low -= (_BESIDE_TABLE, _BESIDE_TABLE, _BELOW_TABLE)
        self._high += (_BESIDE_TABLE, _BESIDE_TABLE, _ABOVE_TABLE)
        self.position = start.copy()
        self.velocity = np.zeros(8)
        self._goal = start[:7].copy()

    def brake(self) -> None:
        """Slow the arm as fast as allowed. The gripper keeps its command, and so its block."""
        speed = self.velocity[:7]
        self._move(speed - speed.clip(-_SPEED_CHANGE, _SPEED_CHANGE), self.position[7])
        self._goal = self.position[:7]

    def follow(self, target: Array, measured: Array) -> str | None:
        """Move towards `target`, and name the limit that altered it.

        After `workspace` the arm is braking, and the caller must not ask it to go on.
        """
        arm, before = self.position[:7], self.velocity[:7]
        limit = None

        def limited(name: str, value: Array, low: Array, high: Array) -> Array:
            nonlocal limit
            kept = np.minimum(np.maximum(value, low), high)
            if limit is None and np.abs(kept - value).max() > _EXACT:
                limit = name
            return kept

        goal = limited("joint_range", target[:7], fr3.LOWER, fr3.UPPER)
        # Keep pace with the goal, and make up any lag no faster than can be braked again.
        lag, pace, self._goal = self._goal - arm, (goal - self._goal) / fr3.DT, goal
        catching_up = _stoppable(np.abs(lag))
        speed = pace + limited("acceleration", lag / fr3.DT, -catching_up, catching_up)
        reach = (measured[:7] - arm + np.outer([-1, 1], MAX_STEP)) / fr3.DT
        speed = limited("step", speed, *reach)
        speed = limited("speed", speed, -fr3.MAX_SPEED, fr3.MAX_SPEED)
        speed = limited("acceleration", speed, before - _SPEED_CHANGE, before + _SPEED_CHANGE)
        ends = -_stoppable(arm - fr3.LOWER), _stoppable(fr3.UPPER - arm)
        speed = limited("joint_range", speed, *ends)
        speed = speed.clip(before - _SPEED_CHANGE, before + _SPEED_CHANGE)

        outside = self._outside(arm + speed * fr3.DT, speed)
        if outside > 0 and outside > self._outside(arm, np.zeros(7)):
            self.brake()
            return "workspace"
        width = limited("gripper_range", target[7:], np.zeros(1), np.array([fr3.OPEN]))
        self._move(speed, width[0])
        return limit

    def _move(self, speed: Array, width: float) -> None:
        self.velocity = np.append(speed, 0.0)
        self.position = np.append(self.position[:7] + speed * fr3.DT, width)

    def _outside(self, arm: Array, speed: Array) -> float:
        """How far outside the workspace the fingertips would get, braking from this state."""
        worst = 0.0
        while True:
            tips = self._kinematics.along(arm, fr3.FINGERTIPS)
            worst = max(worst, (self._low - tips).max(), (tips - self._high).max())
            speed = speed - speed.clip(-_SPEED_CHANGE, _SPEED_CHANGE)
            if not speed.any():
                return worst
            arm = arm + speed * fr3.DT
