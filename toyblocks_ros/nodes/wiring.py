"""Building each node of the graph for a run. Both ways of carrying the graph start here."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from functools import cached_property

import cv2
from threadpoolctl import threadpool_limits

from toyblocks_ros.graph import topics
from toyblocks_ros.graph.camera import CameraNode
from toyblocks_ros.graph.control import ControlNode
from toyblocks_ros.graph.node import Node
from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.policies.server import PolicyServer
from toyblocks_ros.trials.logger import TrialLogger
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import Trial
from toyblocks_ros.twin.camera import TwinCamera
from toyblocks_ros.twin.physics import Physics
from toyblocks_ros.twin.render import Renderer


class Wiring(ExitStack):
    """Builds the nodes of one process, and on exit frees what they share."""

    def __init__(
        self, run: Run, trials: Iterable[Trial], on_verdict: Callable[[Verdict], None]
    ) -> None:
        super().__init__()
        self._run, self._trials, self._on_verdict = run, trials, on_verdict
        # The arrays are small, so threads only contend; and one thread gives one result anywhere.
        self.enter_context(threadpool_limits(1))
        cv2.setNumThreads(1)

    def build(self, name: str) -> Node:
        run, setup = self._run, self._run.setup
        if name == topics.CONTROL:
            physics = Physics(setup.rig, run.blocks)
            return ControlNode(physics.arm, physics.gripper, setup.rig.table, physics)
        if name == topics.POLICY:
            return PolicyServer(setup.policy, run.blocks, run.area, setup.calibration)
        if name == topics.LOGGER:
            return TrialLogger(run, self._trials, self._on_verdict)
        which = next(camera for camera, node in topics.CAMERA_NODES.items() if node == name)
        camera = TwinCamera(which, setup.rig, setup.calibration, self._renderer)
        return CameraNode(which, camera, setup.rig.video_hz, camera.on_truth)

    @cached_property
    def _renderer(self) -> Renderer:
        return self.enter_context(closing(Renderer(self._run.setup.rig, self._run.blocks)))
