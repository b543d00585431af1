"""The control node: the controller, and on a simulated rig the stage."""

from typing import Protocol

from toyblocks_ros.graph import topics
from toyblocks_ros.graph.messages import ControlStatus, LayOut, LeaseRequest, Truth
from toyblocks_ros.graph.node import Mail
from toyblocks_ros.robot.clock import Clock
from toyblocks_ros.robot.controller import Controller
from toyblocks_ros.robot.faults import Fault


class Stage(Protocol):
    """What only a simulated rig can do."""

    def lay_out(self, request: LayOut) -> bool:
        """Start a new world. True if that put the arm at home too."""

    def advance(self, now: int) -> Truth:
        """The truth at this tick. A stage that waits for the software lets the tick pass first."""


class ControlNode:
    def __init__(self, controller: Controller, stage: Stage | None, clock: Clock | None) -> None:
        self._clock = clock
        self._controller, self._stage = controller, stage
        self._cameras: dict[str, Fault | None] = {}
        self._request = ""
        self._reported: tuple[object, ...] = ()

    def tick(self, now: int, inbox: Mail) -> Mail:
        outbox, controller = Mail(), self._controller
        if self._stage is not None:
            for layout in inbox.get(topics.LAY_OUT):
                if self._stage.lay_out(layout):
                    controller.restart()
            outbox.put(topics.TRUTH, self._stage.advance(now))
        for request in inbox.get(topics.LEASE):
            self._obey(request)
        for name, camera in topics.CAMERA.items():
            for report in inbox.get(camera.status):
                self._cameras[name] = report.fault
        for fault in filter(None, (*self._cameras.values(), *inbox.get(topics.ALARM))):
            controller.latch(fault)
        for driver in (topics.FROM_POLICY, topics.FROM_LOGGER):
            for trajectory in inbox.get(driver.trajectory):
                controller.submit(trajectory, now)
        measured = controller.measure(now)
        outbox.put(topics.JOINT_STATES, measured)
        outbox.put(topics.JOINT_COMMANDS, controller.command(measured))

        state = (
            self._request,
            controller.lease,
            controller.fault,
            controller.interventions.total(),
        )
        if state != self._reported:
            self._reported = state
            status = ControlStatus(
                id=self._request,
                stamp=now,
                lease=controller.lease,
                fault=controller.fault,
                interventions=controller.interventions,
                commands=controller.commands,
            )
            outbox.put(topics.CONTROL_STATUS, status)
        return outbox

    def close(self, cause: str) -> None:
        self._controller.halt(self._clock)

    def _obey(self, request: LeaseRequest) -> None:
        self._request = request.id
        if request.action == "take":
            self._controller.grant(request.id, request.speed, request.presses)
        elif request.action == "recover":
            self._controller.recover()
        elif request.fault:
            self._controller.latch(request.fault)
        else:
            self._controller.revoke()
