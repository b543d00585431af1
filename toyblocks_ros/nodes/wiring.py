"""Building each node of the graph for a run. Every way of carrying the graph starts here."""

from contextlib import ExitStack, closing
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from toyblocks_ros.drivers.franka import FrankaArm
from toyblocks_ros.drivers.robotiq import RobotiqGripper
from toyblocks_ros.enrolment.job import Enrolment
from toyblocks_ros.enrolment.node import Enroller
from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.excitation.job import Excitation
from toyblocks_ros.excitation.node import Exciter
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.camera import CameraNode
from toyblocks_ros.graph.control import ControlNode, Stage
from toyblocks_ros.graph.node import Node
from toyblocks_ros.nodes.devices import clock_of, open_camera
from toyblocks_ros.nodes.jobs import Job
from toyblocks_ros.nodes.progress import progress
from toyblocks_ros.nodes.relay import Relay
from toyblocks_ros.policies.models import Models
from toyblocks_ros.policies.panel import Panel
from toyblocks_ros.robot.controller import Controller
from toyblocks_ros.robot.devices import Arm, Gripper
from toyblocks_ros.robot.ghost import GhostArm, GhostGripper
from toyblocks_ros.robot.offsets import OffsetArm
from toyblocks_ros.robot.rig import CameraName, Devices
from toyblocks_ros.sweep.job import Sweep
from toyblocks_ros.trials.desk import Desk
from toyblocks_ros.trials.logger import TrialLogger
from toyblocks_ros.trials.operator import Terminal
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import Setup
from toyblocks_ros.twin.camera import TwinCamera
from toyblocks_ros.twin.emulator.link import Link, folder_for
from toyblocks_ros.twin.hidden import true_offsets
from toyblocks_ros.twin.physics import Physics
from toyblocks_ros.twin.render import Renderer

_EMULATOR_START = 60.0


class Wiring(ExitStack):
    """Builds the nodes of one process, and on exit frees what they opened."""

    def __init__(self, job: Job, quiet: bool = False) -> None:
        super().__init__()
        self._job, self._quiet = job, quiet
        # The arrays are small, so threads only contend; and one thread gives one result anywhere.
        self.enter_context(threadpool_limits(1, "blas"))
        cv2.setNumThreads(1)

    @cached_property
    def devices(self) -> Devices | None:
        """The rig file's devices, or those of the run's own emulator. The twin has none."""
        rig = self._job.rig
        return (
            Link(folder_for(self._job.folder), _EMULATOR_START).devices
            if rig.kind == "emulated"
            else rig.devices
        )

    def build(self, name: str, ros: Any = None) -> Node:
        job = self._job
        for camera, node in topics.CAMERA_NODES.items():
            if name == node:
                return self._camera(camera, ros)
        if name == topics.CONTROL:
            return self._control()
        if isinstance(job, Sweep):
            from toyblocks_ros.sweep.node import HandEye

            return HandEye(job, self._terminal(job.rig.kind == "real"))
        if isinstance(job, Enrolment):
            return Enroller(job, self._terminal(job.rig.kind == "real"))
        if isinstance(job, Excitation):
            return Exciter(job, self._terminal(job.rig.kind == "real"))
        if name == topics.POLICY:
            return self._policies(job)
        terminal = self._terminal(job.setup.needs_operator)
        desk = self._desk(job, terminal, ros) if job.console else None
        shown = (lambda _: None) if self._quiet else progress(job)
        return TrialLogger(job, desk or terminal, shown)

    def _terminal(self, needed: bool) -> Terminal | None:
        return self.enter_context(closing(Terminal())) if needed else None

    def _policies(self, run: Run) -> Node:
        setups = [run.setup.only(index) for index in range(len(run.setup.policies))]
        nodes = [self._policy(run, setup) for setup in setups]
        return Panel(nodes, [s.policy.sees_truth for s in setups]) if nodes[1:] else nodes[0]

    def _policy(self, run: Run, setup: Setup) -> Node:
        if setup.policy.relay:
            return Relay(setup, run.folder, setup.policy.relay)
        if setup.policy.digest() != setup.policies[0].digest:
            raise ToyblocksError(
                "the policy's code is not what the run began with. If a cluster runs it, "
                "give each worker the same file, and restart them"
            )
        models = self.enter_context(Models(setup.policy, folder=run.folder))
        if models.digests != setup.policies[0].weights:
            raise ToyblocksError("the policy's weights have changed since the run was prepared")
        return setup.policy_server(run.blocks, models)

    def _desk(self, run: Run, terminal: Terminal | None, ros: Any) -> Desk:
        from toyblocks_ros.console.server import serving

        desk = Desk(run, terminal)
        if self.devices:
            from toyblocks_ros.nodes.link import stop_caller

            desk.brake = stop_caller(ros)
        self.enter_context(serving(run, desk))
        return desk

    def _control(self) -> Node:
        job, rig, devices = self._job, self._job.rig, self.devices
        arm: Arm
        gripper: Gripper
        stage: Stage | None
        clock = clock_of(devices) if devices else None
        if devices is None or clock is None:
            stage = physics = Physics(rig, job.blocks)
            arm, gripper = physics.arm, physics.gripper
        else:
            gripper = self.enter_context(closing(RobotiqGripper(devices.gripper, clock)))
            most = rig.guard.most_force(isinstance(job, Run) and job.setup.presses)
            arm = self.enter_context(closing(FrankaArm(devices.arm, clock, most)))
            stage = Link(devices.emulator) if devices.emulator else None
        if rig.hidden:
            arm = OffsetArm(arm, -true_offsets(rig.hidden))
        arm = OffsetArm(arm, np.array(job.calibration.joint_offsets))
        if job.dry_run:
            arm, gripper = GhostArm(arm), GhostGripper(gripper)
        return ControlNode(Controller(arm, gripper, job.envelope(), rig.guard), stage, clock)

    def _camera(self, name: CameraName, ros: Any) -> Node:
        job, rig, calibration = self._job, self._job.rig, self._job.calibration
        if self.devices is None:
            twin = TwinCamera(name, rig, calibration, self._renderer)
            return CameraNode(name, twin, rig.video_hz, twin.on_truth)
        camera = open_camera(
            self, name, self.devices, rig, (calibration, job.blocks, job.board), ros
        )
        return CameraNode(name, camera, rig.video_hz)

    @cached_property
    def _renderer(self) -> Renderer:
        return self.enter_context(
            closing(Renderer(self._job.rig, self._job.blocks, self._job.board))
        )
