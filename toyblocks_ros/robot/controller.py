"""The one way to the motors: trajectories under a lease, through the guard, once a tick."""

from collections import Counter

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Arm, Gripper, Joints, Trajectory
from toyblocks_ros.robot.envelope import Envelope
from toyblocks_ros.robot.faults import Fault, RigFault
from toyblocks_ros.robot.guard import Guard, flaw

_FORCE_TICKS = 2  # A single knock is left to the robot's own thresholds.


class Controller:
    """A `fault` brakes the arm and stays until `recover`. No lease is granted meanwhile.

    `interventions` counts the commands that were altered or dropped under the last lease.
    """

    def __init__(self, arm: Arm, gripper: Gripper, envelope: Envelope, max_force: float) -> None:
        self._arm, self._gripper, self._max_force = arm, gripper, max_force
        self._guard = Guard(envelope, self.measure(0).position)
        self._trajectory: Trajectory | None = None
        self._relief: Array | None = None
        self._pressed = 0
        self.lease: str | None = None
        self.fault: Fault | None = None
        self.interventions: Counter[str] = Counter()

    def grant(self, lease: str, speed: float = 1.0) -> None:
        """Give the arm to the holder of `lease`, at a share of its top speed."""
        self.revoke()
        if self.fault is None:
            self.lease, self._guard.speed, self.interventions = lease, speed, Counter()

    def revoke(self) -> None:
        """Brake what is playing."""
        self.lease = self._trajectory = None

    def latch(self, fault: Fault) -> None:
        """Brake. The first fault is the one that is kept."""
        self.revoke()
        self.fault = self.fault or fault

    def recover(self) -> None:
        """Clear the fault, and arm any device that is not armed. This may take seconds."""
        self.revoke()
        self.fault = self._relief = None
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
        self._guard.restart(self._arm.read()[0], self._gripper.read()[0])

    def submit(self, trajectory: Trajectory, now: int) -> None:
        """Replace what is playing."""
        if trajectory.lease != self.lease:
            self.interventions["old_lease"] += 1
        elif problem := flaw(trajectory, now):
            self.interventions["refused"] += 1
            self.latch(Fault(cause="guard", detail=problem))
        else:
            self._trajectory = trajectory

    def measure(self, now: int) -> Joints:
        (position, velocity), (width, rate) = self._arm.read(), self._gripper.read()
        return Joints(now, np.append(position, width), np.append(velocity, rate))

    def command(self, measured: Joints) -> Joints:
        """Send this tick's command to the devices, and return it."""
        now, guard = measured.stamp, self._guard
        self._watch(measured)
        if self._relief is not None:
            guard.follow(self._relief, measured.position)
        elif self._trajectory is None or now < self._trajectory.start:
            guard.brake()
        elif limit := guard.follow(self._trajectory.at(now), measured.position):
            self.interventions[limit] += 1
            if limit == "envelope":
                self.latch(
                    Fault(cause="guard", detail=f"the robot was about to hit {guard.obstacle}")
                )
        self._arm.command(guard.position[:7])
        self._gripper.command(guard.position[7])
        return Joints(now, guard.position, guard.velocity)

    def halt(self) -> None:
        """Stop for good, with no further tick."""
        self.revoke()
        self._arm.stop()

    def _watch(self, measured: Joints) -> None:
        for fault in filter(None, (self._arm.fault(), self._gripper.fault())):
            self.latch(fault)
        if not np.isfinite(measured.position).all():
            self._relief = None
            self.latch(Fault(cause="arm", detail="the arm reported joints that are not finite"))
        force = self._arm.force()
        self._pressed = self._pressed + 1 if force > self._max_force else 0
        if self._pressed == _FORCE_TICKS:
            self.interventions["force"] += 1
            self.latch(
                Fault(
                    cause="guard",
                    detail=f"{force:.0f} N is over the limit of {self._max_force:.0f} N",
                )
            )
            # Braking alone would go on pressing.
            self._relief = np.append(
                measured.position[:7].clip(fr3.LOWER, fr3.UPPER), self._guard.position[7]
            )
