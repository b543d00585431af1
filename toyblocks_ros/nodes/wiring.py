"""Building each node of the graph for a run. Every way of carrying the graph starts here."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from functools import cached_property
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

from toyblocks_ros.drivers.franka import FrankaArm
from toyblocks_ros.drivers.robotiq import RobotiqGripper
from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.camera import CameraNode
from toyblocks_ros.graph.control import ControlNode, Stage
from toyblocks_ros.graph.node import Node
from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.nodes.devices import clock_of, open_camera
from toyblocks_ros.nodes.relay import Relay
from toyblocks_ros.policies.models import Models
from toyblocks_ros.robot.controller import Controller
from toyblocks_ros.robot.devices import Arm, Gripper
from toyblocks_ros.robot.ghost import GhostArm, GhostGripper
from toyblocks_ros.robot.rig import CameraName, Devices
from toyblocks_ros.trials.logger import TrialLogger
from toyblocks_ros.trials.operator import Terminal
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import Trial
from toyblocks_ros.twin.camera import TwinCamera
from toyblocks_ros.twin.emulator.link import Link, folder_for
from toyblocks_ros.twin.physics import Physics
from toyblocks_ros.twin.render import Renderer

_EMULATOR_START = 60.0


class Wiring(ExitStack):
    """Builds the nodes of one process, and on exit frees what they opened."""

    def __init__(
        self, run: Run, trials: Iterable[Trial], on_verdict: Callable[[Verdict], None]
    ) -> None:
        super().__init__()
        self._run, self._trials, self._on_verdict = run, trials, on_verdict
        # The arrays are small, so threads only contend; and one thread gives one result anywhere.
        self.enter_context(threadpool_limits(1, "blas"))
        cv2.setNumThreads(1)

    @cached_property
    def devices(self) -> Devices | None:
        """The rig file's devices, or those of the run's own emulator. The twin has none."""
        rig = self._run.setup.rig
        return (
            Link(folder_for(self._run.folder), _EMULATOR_START).devices
            if rig.kind == "emulated"
            else rig.devices
        )

    def build(self, name: str, ros: Any = None) -> Node:
        run, setup = self._run, self._run.setup
        if name == topics.CONTROL:
            return self._control()
        if name == topics.POLICY:
            return self._policy()
        if name == topics.LOGGER:
            terminal = self.enter_context(closing(Terminal())) if setup.needs_operator else None
            return TrialLogger(run, self._trials, terminal, self._on_verdict)
        return self._camera(
            next(camera for camera, node in topics.CAMERA_NODES.items() if node == name), ros
        )

    def _policy(self) -> Node:
        run, setup = self._run, self._run.setup
        if setup.policy.relay:
            return Relay(run, setup.policy.relay)
        models = self.enter_context(Models(setup.policy))
        if models.digests != setup.weights_digest:
            raise ToyblocksError("the policy's weights have changed since the run was prepared")
        return setup.policy_server(run.blocks, models)

    def _control(self) -> Node:
        run, rig, devices = self._run, self._run.setup.rig, self.devices
        arm: Arm
        gripper: Gripper
        stage: Stage | None
        clock = clock_of(devices) if devices else None
        if devices is None or clock is None:
            stage = physics = Physics(rig, run.blocks)
            arm, gripper = physics.arm, physics.gripper
        else:
            gripper = self.enter_context(closing(RobotiqGripper(devices.gripper)))
            arm = self.enter_context(closing(FrankaArm(devices.arm, clock)))
            stage = Link(devices.emulator) if devices.emulator else None
        if run.setup.dry_run:
            arm, gripper = GhostArm(arm), GhostGripper(gripper)
        return ControlNode(Controller(arm, gripper, run.envelope(), rig.guard.force), stage, clock)

    def _camera(self, name: CameraName, ros: Any) -> Node:
        run, rig, calibration = self._run, self._run.setup.rig, self._run.setup.calibration
        if self.devices is None:
            twin = TwinCamera(name, rig, calibration, self._renderer)
            return CameraNode(name, twin, rig.video_hz, twin.on_truth)
        camera = open_camera(self, name, self.devices, rig, (calibration, run.blocks), ros)
        return CameraNode(name, camera, rig.video_hz)

    @cached_property
    def _renderer(self) -> Renderer:
        return self.enter_context(closing(Renderer(self._run.setup.rig, self._run.blocks)))
