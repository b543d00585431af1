"""The one way to the motors: trajectories under a lease, through the guard, once a tick."""

from collections import Counter

import numpy as np

from toyblocks_ros.robot.devices import Arm, Gripper, Joints, Trajectory
from toyblocks_ros.robot.guard import Guard, flaw
from toyblocks_ros.world.table import Table


class Controller:
    """`fault` says why the guard ended the last lease; `interventions` counts limits by name."""

    def __init__(self, arm: Arm, gripper: Gripper, table: Table) -> None:
        self._arm, self._gripper = arm, gripper
        self._guard = Guard(table, self.measure(0).position)
        self._trajectory: Trajectory | None = None
        self.lease: str | None = None
        self.fault: str | None = None
        self.interventions: Counter[str] = Counter()

    def grant(self, lease: str | None) -> None:
        """Give the arm to the holder of `lease`, or to nobody. What was playing is braked."""
        self.lease, self._trajectory = lease, None
        if lease is not None:
            self.fault = None

    def submit(self, trajectory: Trajectory) -> None:
        """Replace what is playing."""
        if trajectory.lease != self.lease:
            self.interventions["old_lease"] += 1
        elif problem := flaw(trajectory):
            self.interventions["malformed"] += 1
            self._latch(problem)
        else:
            self._trajectory = trajectory

    def measure(self, now: int) -> Joints:
        (position, velocity), (width, rate) = self._arm.read(), self._gripper.read()
        return Joints(now, np.append(position, width), np.append(velocity, rate))

    def command(self, measured: Joints) -> Joints:
        """Send this tick's command to the devices, and return it."""
        now, guard = measured.stamp, self._guard
        if self._trajectory is None or now < self._trajectory.stamp + self._trajectory.times[0]:
            guard.brake()
        elif limit := guard.follow(self._trajectory.at(now), measured.position):
            self.interventions[limit] += 1
            if limit == "workspace":
                self._latch("the fingertips were about to hit the table or leave the workspace")
        self._arm.command(guard.position[:7])
        self._gripper.command(guard.position[7])
        return Joints(now, guard.position, guard.velocity)

    def halt(self) -> None:
        """Stop for good, with no further tick."""
        self.grant(None)
        self._arm.stop()

    def _latch(self, fault: str) -> None:
        self.grant(None)
        self.fault = fault
