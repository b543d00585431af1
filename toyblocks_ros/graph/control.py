"""The control node: the controller, and on the twin the stage whose time it moves on."""

from typing import Protocol

from toyblocks_ros.graph import topics
from toyblocks_ros.graph.messages import ControlStatus, LayOut, Truth
from toyblocks_ros.graph.node import Mail
from toyblocks_ros.robot.controller import Controller
from toyblocks_ros.robot.devices import Arm, Gripper
from toyblocks_ros.world.table import Table


class Stage(Protocol):
    """What only a simulated rig can do."""

    def lay_out(self, request: LayOut) -> None:
        """Start a new world, with the arm at home."""

    def advance(self, now: int) -> Truth:
        """Let one tick pass."""


class ControlNode:
    def __init__(self, arm: Arm, gripper: Gripper, table: Table, stage: Stage) -> None:
        self._devices, self._stage = (arm, gripper, table), stage
        self._controller = Controller(*self._devices)
        self._request = ""
        self._reported: tuple[str, str | None, int] | None = None

    def tick(self, now: int, inbox: Mail) -> Mail:
        outbox = Mail()
        for layout in inbox.get(topics.LAY_OUT):
            self._stage.lay_out(layout)
            self._controller = Controller(*self._devices)
        outbox.put(topics.TRUTH, self._stage.advance(now))

        controller = self._controller
        for request in inbox.get(topics.LEASE):
            controller.grant(None if request.stop else request.id)
            self._request = request.id
        for driver in (topics.FROM_POLICY, topics.FROM_LOGGER):
            for trajectory in inbox.get(driver.trajectory):
                controller.submit(trajectory)
        measured = controller.measure(now)
        outbox.put(topics.JOINT_STATES, measured)
        outbox.put(topics.JOINT_COMMANDS, controller.command(measured))

        state = (self._request, controller.lease, controller.interventions.total())
        if state != self._reported:
            self._reported = state
            status = ControlStatus(
                id=self._request,
                stamp=now,
                lease=controller.lease,
                fault=controller.fault,
                interventions=controller.interventions,
            )
            outbox.put(topics.CONTROL_STATUS, status)
        return outbox

    def close(self, cause: str) -> None:
        self._controller.halt()
