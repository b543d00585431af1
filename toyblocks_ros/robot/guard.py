"""The guard that every command passes. It limits what it safely can, and otherwise brakes."""

from collections.abc import Iterator

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Joints, Trajectory, is_holding
from toyblocks_ros.robot.envelope import Envelope

# A target this far ahead of a joint pulls it to its top speed against the damping.
MAX_STEP = np.minimum(fr3.MAX_SPEED * fr3.DAMPING / fr3.STIFFNESS, 0.5)
_SPEED_CHANGE = fr3.MAX_ACCELERATION * fr3.DT
_LATE = 0.5 * fr3.SECOND
# The end of the range is approached no harder than the arm may brake.
_END_SLOPE = np.minimum(fr3.END_SLOPE, 1.8 * fr3.MAX_ACCELERATION)
_EASING = 0.85  # Of the step bound. The rest is for what the real arm does meanwhile.
_EXACT = 1e-9


def flaw(trajectory: Trajectory, now: int) -> str | None:
    """Why a trajectory cannot be played at all."""
    times, positions = trajectory.times, trajectory.positions
    if not len(times) or positions.shape != (len(times), len(fr3.JOINTS)):
        return f"a trajectory needs one or more points of {len(fr3.JOINTS)} joints"
    if not np.isfinite(positions).all():
        return "a trajectory holds a value that is not finite"
    if (np.diff(times) <= 0).any():
        return "a trajectory's times do not increase"
    if now - trajectory.start > _LATE:
        return f"a trajectory arrived {(now - trajectory.start) / fr3.SECOND:.1f} s after its start"
    return None


def _stoppable(distance: Array) -> Array:
    """The top speed for this tick from which a joint still stops within `distance`."""
    distance = np.maximum(distance, 0) / (_SPEED_CHANGE * fr3.DT)
    braking_ticks = np.floor((np.sqrt(1 + 8 * distance) - 1) / 2)
    return _SPEED_CHANGE * (distance / (braking_ticks + 1) + braking_ticks / 2)


def near_the_end(distance: Array) -> Array:
    """The top speed for this tick that the FR3 still allows where the tick ends."""
    half, offset = fr3.END_OFFSET + _END_SLOPE * fr3.DT / 2, fr3.END_OFFSET
    return (np.sqrt(half**2 - offset**2 + _END_SLOPE * distance.clip(min=0)) - half).clip(min=0)


class Guard:
    """Turns one requested target a tick into one that keeps every limit.

    `speed` scales the joints' top speeds, and `obstacle` names what was last about to be hit.
    """

    def __init__(self, envelope: Envelope, start: Array) -> None:
        self._envelope, self.position = envelope, start
        self.speed, self.obstacle = 1.0, ""
        self.restart(start[:7])

    def restart(self, arm: Array | None = None, width: float | None = None) -> None:
        """Go on from where a device has come to rest by itself."""
        self.position = np.append(
            self.position[:7] if arm is None else arm, self.position[7] if width is None else width
        )
        if arm is not None:
            self.velocity, self._goal = np.zeros(8), arm.copy()

    def brake(self, measured: Joints) -> None:
        """Slow the arm as fast as allowed. The gripper keeps its command, and so its block."""
        self._move(_slowed(self.velocity[:7]), self.position[7], measured)
        self._goal = self.position[:7]

    def follow(self, ahead: Array, measured: Joints) -> str | None:
        """Move towards the first of the targets `ahead`, and name the limit that altered it.

        After `envelope` the arm is braking, and the caller must not ask it to go on.
        """
        arm, before = self.position[:7], self.velocity[:7]
        target, limit = ahead[0], None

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
        # Likewise pull ahead of the real arm no faster than can be braked short of the step bound.
        moving = measured.velocity[:7]
        lead, room = arm + moving * fr3.DT - measured.position[:7], _EASING * MAX_STEP
        speed = limited(
            "step", speed, moving - _stoppable(room + lead), moving + _stoppable(room - lead)
        )
        speed = limited("speed", speed, -self.speed * fr3.MAX_SPEED, self.speed * fr3.MAX_SPEED)
        # Targets may end in mid-motion. Braking only then would carry the arm past them all.
        reachable = ahead[:, :7].clip(fr3.LOWER, fr3.UPPER)
        least, most = reachable.min(axis=0), reachable.max(axis=0)
        speed = limited("acceleration", speed, -_stoppable(arm - least), _stoppable(most - arm))
        ends = -near_the_end(arm - fr3.LOWER), near_the_end(fr3.UPPER - arm)
        speed = limited("joint_range", speed, *ends)
        speed = limited("acceleration", speed, before - _SPEED_CHANGE, before + _SPEED_CHANGE)
        width = limited("gripper_range", target[7:], np.zeros(1), np.array([fr3.OPEN]))[0]

        holding = is_holding(measured.position, self.position)
        if obstacle := self._envelope.obstacle(arm, _to_rest(arm, speed), holding):
            self.obstacle = obstacle
            self.brake(measured)
            return "envelope"
        self._move(speed, width, measured)
        return limit

    def _move(self, speed: Array, width: float, measured: Joints) -> None:
        """If a collision stops the arm dead, the step bound comes before the acceleration limit."""
        arm, real = self.position[:7], measured.position[:7]
        moved = np.fmin(np.fmax(arm + speed * fr3.DT, real - MAX_STEP), real + MAX_STEP)
        self.velocity = np.append(
            np.where(moved == arm + speed * fr3.DT, speed, (moved - arm) / fr3.DT), 0.0
        )
        self.position = np.append(moved, width)


def _slowed(speed: Array) -> Array:
    return speed - speed.clip(-_SPEED_CHANGE, _SPEED_CHANGE)


def _to_rest(arm: Array, speed: Array) -> Iterator[Array]:
    """The joints after one tick at `speed`, and after each tick of braking from there."""
    while speed.any():
        arm, speed = arm + speed * fr3.DT, _slowed(speed)
        yield arm
