"""The one way to the motors: trajectories under a lease, through the guard, once a tick."""

from collections import Counter

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.clock import Clock, sleep_until
from toyblocks_ros.robot.devices import Arm, Gripper, Joints, Trajectory
from toyblocks_ros.robot.envelope import Envelope
from toyblocks_ros.robot.faults import Fault, RigFault
from toyblocks_ros.robot.guard import Guard, flaw
from toyblocks_ros.robot.rig import GuardSettings

_HALTING, _AT_REST = 1.0, 0.05
_FORCE_TICKS = 2  # A single knock is left to the robot's own thresholds.


class Controller:
    """A `fault` brakes the arm and stays until `recover`. No lease is granted meanwhile.

    `interventions` counts the commands that were altered or dropped under the last lease, and
    `commands` all those that were asked for.
    """

    def __init__(
        self, arm: Arm, gripper: Gripper, envelope: Envelope, limits: GuardSettings
    ) -> None:
        self._arm, self._gripper, self._limits = arm, gripper, limits
        self._may_press = self._pressing = False
        self._guard = Guard(envelope, self.measure(0).position)
        self._trajectory: Trajectory | None = None
        self._relief: Array | None = None
        self._pressed = 0
        self.lease: str | None = None
        self.fault: Fault | None = None
        self.interventions: Counter[str] = Counter()
        self.commands = 0

    def grant(self, lease: str, speed: float = 1.0, presses: bool = False) -> None:
        """Give the arm to the holder of `lease`, at a share of its top speed."""
        self.revoke()
        if self.fault is None:
            self.lease, self._guard.speed, self.interventions = lease, speed, Counter()
            self.commands, self._may_press = 0, presses

    def revoke(self) -> None:
        """Brake what is playing."""
        self.lease = self._trajectory = None
        self._may_press = False

    def latch(self, fault: Fault) -> None:
        """Brake. The first fault is the one that is kept."""
        self.revoke()
        self.fault = self.fault or fault

    def recover(self) -> None:
        """Clear the fault, and arm any device that is not armed. This may take seconds."""
        self.revoke()
        self.fault = self._relief = None
        self._pressed = 0
        try:
            if self._gripper.recover():
                self._guard.restart(width=self._gripper.read()[0])
            if self._arm.recover():
                self._guard.restart(arm=self._arm.read()[0])
        except RigFault as error:
            self.fault = error.fault

    def restart(self) -> None:
        """Take the joints as they are now, after a stage has moved them."""
        self.revoke()
        self._relief = None
        self._guard.restart(self._arm.read()[0], self._gripper.read()[0])

    def submit(self, trajectory: Trajectory, now: int) -> None:
        """Replace what is playing."""
        if trajectory.lease != self.lease:
            self.interventions["old_lease"] += 1
        elif problem := flaw(trajectory, now):
            self.interventions["refused"] += 1
            self.latch(Fault(cause="guard", detail=problem))
        else:
            self._trajectory, self._relief, self._pressing = trajectory, None, self._may_press

    def measure(self, now: int) -> Joints:
        (position, velocity), (width, rate) = self._arm.read(), self._gripper.read()
        return Joints(now, np.append(position, width), np.append(velocity, rate))

    def command(self, measured: Joints) -> Joints:
        """Send this tick's command to the devices, and return it."""
        now, guard = measured.stamp, self._guard
        self._watch(measured)
        if self._arm.fault() and np.isfinite(measured.position).all():
            guard.restart(arm=measured.position[:7])  # The robot holds itself, or is being guided.
        elif self._relief is not None:
            guard.follow(self._relief[None], measured)
        elif self._trajectory is None or now < self._trajectory.start:
            guard.brake(measured)
        else:
            self._play(self._trajectory, measured)
        self._arm.command(guard.position[:7])
        self._gripper.command(guard.position[7])
        return Joints(now, guard.position, guard.velocity)

    def halt(self, clock: Clock | None) -> None:
        """Stop for good. Where time runs on by a `clock`, the guard brakes the arm first."""
        self.revoke()
        for _ in range(fr3.ticks(_HALTING)):
            if clock is None or not sleep_until(clock, clock.now() + fr3.TICK, at_most=0.5):
                break
            measured = self.measure(clock.now())
            speeds = self.command(measured).velocity, measured.velocity[:7]
            if all(np.abs(speed).max() < _AT_REST for speed in speeds):
                break
        self._arm.stop()

    def _play(self, trajectory: Trajectory, measured: Joints) -> None:
        limit = self._guard.follow(trajectory.ahead(measured.stamp), measured)
        self.commands += bool(limit) or measured.stamp <= trajectory.end
        if limit:
            self.interventions[limit] += 1
        if limit == "envelope":
            detail = f"the robot was about to hit {self._guard.obstacle}"
            self.latch(Fault(cause="guard", detail=detail))

    def _over(self, force: Array, presses: bool) -> list[str]:
        limit = self._limits.most_force(presses)
        loads = ((np.hypot(force[0], force[1]), limit.sideways), (abs(force[2]), limit.vertical))
        return [
            f"{load:.0f} N is over the limit of {most:.0f} N" for load, most in loads if load > most
        ]

    def _watch(self, measured: Joints) -> None:
        for fault in filter(None, (self._arm.fault(), self._gripper.fault())):
            self.latch(fault)
        if not np.isfinite(measured.position).all():
            self._relief = None
            self.latch(Fault(cause="arm", detail="the arm reported joints that are not finite"))
        force = self._arm.force()
        # A press ends with its lease, and has until the next command to ease off.
        self._pressing = self._may_press or (self._pressing and bool(self._over(force, False)))
        if self._pressing and not self._may_press and self._relief is None:
            self._let_go(measured)
        over = self._over(force, self._pressing)
        self._pressed = self._pressed + 1 if over else 0
        if self._pressed == _FORCE_TICKS:
            self.interventions["force"] += 1
            self.latch(Fault(cause="guard", detail=over[0]))
            self._let_go(measured)

    def _let_go(self, measured: Joints) -> None:
        """Braking alone would go on pressing."""
        if np.isfinite(arm := measured.position[:7]).all():
            self._relief = np.append(arm.clip(fr3.LOWER, fr3.UPPER), self._guard.position[7])
