"""The FR3, through franky's joint impedance tracker."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.drivers.sdk import load_sdk
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.clock import Clock
from toyblocks_ros.robot.faults import DISARMED, Cause, Fault, RigFault
from toyblocks_ros.robot.rig import ArmSettings, Force, GuardSettings

PAYLOAD_TOLERANCE = 0.15  # Kilograms. At these gains, that much moves the fingertips 1.5 mm.
_STALE = 0.1 * fr3.SECOND
_STOPPING = 2.5
_CARTESIAN_TORQUE = 30.0
_GENTLE = GuardSettings().force
_ABOVE, _LEVER = 10.0, 0.6  # Newtons over the guard's limit; metres, for the joints' torques.
# Reflexes that tell of the link or the robot, and not of how it was driven.
_NOT_DRIVING: dict[str, Cause] = {
    "communication_constraints_violation": "arm_link",
    "base_acceleration": "arm",
}
_MODE_FIXES = {
    "UserStopped": "its user stop is pressed, its brakes are locked, or a Watchman rule is active. "
    "Release it, and look in Desk",
    "Guiding": "it is being hand-guided. Let go, and choose Execution mode in Desk",
    "Reflex": "a reflex has not been cleared. Acknowledge it in Desk",
    "Move": "another program is moving it. Stop that program",
}


@contextmanager
def _own_priority_kept() -> Iterator[None]:
    """libfranka makes the thread that connects real-time. Python must not compete at that level."""
    before = os.sched_getscheduler(0), os.sched_getparam(0)
    try:
        yield
    finally:
        os.sched_setscheduler(0, *before)


class FrankaArm:
    """Connects at once, and moves nothing until `recover` arms it.

    The robot's own reflex backs up the guard's `force`, and also feels the links above the wrist.
    """

    def __init__(self, settings: ArmSettings, clock: Clock, force: Force = _GENTLE) -> None:
        self._force = force
        self._franky, self._settings, self._clock = load_sdk("franky"), settings, clock
        self._errors = (self._franky.Exception, RuntimeError)
        self._robot: Any = None
        self._tracker: Any = None
        self._fault: Fault | None = DISARMED
        self._connect()

    def read(self) -> tuple[Array, Array]:
        if self._tracker is not None and not self._tracker.is_running:
            self._end_tracking()
        if self._robot is not None:
            try:
                self._take_state()
            except self._errors as error:
                self._lose_link(str(error))
        if self._robot is not None and self._clock.now() - self._fresh > _STALE:
            self._lose_link("no new state for 100 ms")
        velocity = np.zeros(7) if self._robot is None else np.array(self._state.dq)
        return np.array(self._state.q), velocity

    def force(self) -> Array:
        return np.array(self._state.O_F_ext_hat_K[:3])

    def command(self, target: Array) -> None:
        # No velocity is passed: the lag of the bare PD law is what the policies were trained with.
        if self._fault is None:
            self._tracker.set_target(target)

    def fault(self) -> Fault | None:
        return self._fault

    def recover(self) -> bool:
        self.read()
        if (
            self._fault is None
        ):  # The robot would keep the request, and clear the next reflex with it.
            return False
        self.stop()
        if self._robot is None:
            self._connect()
        try:
            self._take_state()
            # The error flags clear once the arm has braked. The mode stays.
            if self._state.robot_mode.name == "Reflex":
                self._robot.recover_from_errors()
                self._robot.state  # noqa: B018 - The next state may be from before the recovery.
            self._take_state()
            if problem := self.mode_problem() or self.payload_problem():
                raise RigFault("arm", problem)
            sideways, vertical = self._force.sideways + _ABOVE, self._force.vertical + _ABOVE
            self._robot.set_collision_behavior(
                np.minimum(_LEVER * sideways, fr3.MAX_TORQUE),
                [sideways, sideways, vertical, *[_CARTESIAN_TORQUE] * 3],
            )
            with _own_priority_kept():
                os.sched_setscheduler(0, *self._priority)  # The control thread inherits it.
                self._tracker = self._franky.JointImpedanceTracker(
                    self._robot, stiffness=fr3.STIFFNESS, damping=fr3.DAMPING
                )
        except self._errors as error:
            raise RigFault("arm", f"the arm cannot be armed: {error}") from None
        self._fault, self._fresh = None, self._clock.now()
        return True

    def stop(self) -> None:
        """Damp the arm to rest, and hand it back to the robot's own controller."""
        tracker, self._tracker = self._tracker, None
        self._fault = self._fault or DISARMED
        if tracker is not None:
            damped = self._franky.TorqueStopMotion(damping=fr3.DAMPING, ramp_duration=0.05)

            def finish() -> None:
                with suppress(*self._errors):
                    tracker.stop(damped)

            # With its cable pulled, libfranka may wait for ever for the robot's answer.
            thread = threading.Thread(target=finish, daemon=True)
            thread.start()
            thread.join(_STOPPING)

    def close(self) -> None:
        """Free the robot, which serves one connection at a time."""
        self.stop()
        self._robot = None

    def mode_problem(self) -> str | None:
        if (mode := self._state.robot_mode.name) == "Idle":
            return None
        fix = _MODE_FIXES.get(mode, "its brakes may be locked. Unlock the joints in Desk")
        return f"the arm is not ready: {fix}."

    def payload_problem(self) -> str | None:
        known, declared = self._state.m_total, self._settings.payload
        if abs(known - declared) <= PAYLOAD_TOLERANCE:
            return None
        return (
            f"the arm believes it carries {known:.2f} kg, and the rig file says {declared:.2f} kg. "
            "Weigh the gripper with its coupling and camera; enter that as the end effector in "
            "Desk, and as `payload` in the rig file."
        )

    def _connect(self) -> None:
        franky, address = self._franky, self._settings.address
        realtime = (
            franky.RealtimeConfig.Ignore if address.is_loopback else franky.RealtimeConfig.Enforce
        )
        try:
            with _own_priority_kept():
                self._robot = franky.Robot(str(address), realtime_config=realtime)
                self._priority = os.sched_getscheduler(0), os.sched_getparam(0)
            self._state, self._fresh = self._robot.state, self._clock.now()
        except franky.IncompatibleVersionException as error:
            raise RigFault(
                "arm",
                f"the arm and franky speak different protocols. {' '.join(str(error).split())} "
                "Install the franky build for the robot's server version: "
                "https://timschneider42.github.io/franky/getting-started/installation.html",
            ) from None
        except franky.CommandException as error:
            raise RigFault(
                "arm",
                f"the arm refuses commands ({error}). "
                "Acknowledge any error in Desk, or press and release the user stop.",
            ) from None
        except franky.RealtimeException as error:
            raise RigFault(
                "arm", f"{error} Boot a PREEMPT_RT kernel, and allow this user rtprio 99."
            ) from None
        except self._errors as error:
            self._robot = None
            raise RigFault(
                "arm_link",
                f"no arm answers at {address} ({error}). "
                "Check the cable and the address, and activate FCI in Desk.",
            ) from None

    def _take_state(self) -> None:
        state = self._robot.state
        if state.time.to_msec() != self._state.time.to_msec():
            self._state, self._fresh = state, self._clock.now()

    def _end_tracking(self) -> None:
        """The control thread has ended by itself. It keeps its error until it is joined."""
        tracker, self._tracker = self._tracker, None
        try:
            tracker.stop()
            text = "the robot preempted the motion"  # franky swallows that error.
        except self._franky.NetworkException as error:
            self._lose_link(str(error))
            return
        except self._errors as error:
            text = " ".join(str(error).split())
        cause: Cause = "arm"
        if "reflex" in text:
            cause = next((kind for name, kind in _NOT_DRIVING.items() if name in text), "reflex")
        elif "safety function" in text:
            cause = "reflex"
        elif re.search("user stop|emergency|preempted", text, re.IGNORECASE):
            cause = "operator_stop"
        self._fault = self._fault or Fault(cause=cause, detail=text)

    def _lose_link(self, why: str) -> None:
        """Only a new connection helps, and any call on the old one may block for a second."""
        self._robot = None
        if self._fault in (None, DISARMED):
            detail = (
                f"the link to the arm at {self._settings.address} is lost ({why}). Check its cable."
            )
            self._fault = Fault(cause="arm_link", detail=detail)
