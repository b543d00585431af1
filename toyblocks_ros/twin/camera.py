"""The twin's cameras, behind the `Camera` protocol."""

from collections import deque

import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration.format import Calibration
from toyblocks_ros.graph.messages import Truth
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Frame
from toyblocks_ros.robot.rig import CAMERAS, CameraName, Rig
from toyblocks_ros.twin.hidden import true_pose
from toyblocks_ros.twin.noise import SENSORS, noisy_colour, noisy_depth
from toyblocks_ros.twin.render import Renderer
from toyblocks_ros.world.optics import Intrinsics, View, transform

SHIFT, TURN = 0.002, np.radians(0.3)


class TwinCamera:
    """Renders when asked. Noise is seeded by trial, camera and tick, so asking changes nothing."""

    def __init__(
        self, name: CameraName, rig: Rig, calibration: Calibration, renderer: Renderer
    ) -> None:
        self._name, self._rig, self._calibration, self._renderer = name, rig, calibration, renderer
        self._latency = fr3.ticks(rig.twin.camera_latency)
        self._states: deque[Truth] = deque(maxlen=self._latency)

    def on_truth(self, truth: Truth) -> None:
        self._states.append(truth)

    def fault(self) -> None:
        return None

    def capture(self, now: int, after: int) -> Frame | None:
        truth = self._exposed(now)
        return self.photograph(truth) if truth and truth.stamp >= after else None

    def preview(self, now: int) -> tuple[int, Array] | None:
        truth = self._exposed(now)
        return (truth.stamp, self.glimpse(truth)) if truth else None

    def glimpse(self, truth: Truth) -> Array:
        """A small image of a state, with no noise."""
        lens = self._rig.intrinsics(self._name, self._rig.twin.video_width)
        colour, _ = self._renderer.render(self._view(truth, lens), with_depth=False)
        return np.ascontiguousarray(colour)

    def photograph(self, truth: Truth) -> Frame:
        """The frame that this camera takes of a state."""
        lens, settings = self._rig.intrinsics(self._name), self._rig.twin
        colour, depth = self._renderer.render(self._view(truth, lens), with_depth=True)
        assert depth is not None
        rng = np.random.default_rng([*truth.seed, 4, CAMERAS.index(self._name), truth.age])
        colour = noisy_colour(colour, rng, settings.colour_noise)
        depth = noisy_depth(depth, rng, SENSORS[self._name], settings.depth_noise)
        late = round(self._rig.hidden.late_stamps * fr3.SECOND) if self._rig.hidden else 0
        return Frame(truth.stamp + late, lens, colour, depth)

    def _exposed(self, now: int) -> Truth | None:
        """The newest state whose frame has had time to arrive."""
        newest = now - self._latency * fr3.TICK
        return next((truth for truth in reversed(self._states) if truth.stamp <= newest), None)

    def _view(self, truth: Truth, lens: Intrinsics) -> View:
        """Where the camera really is: hidden, or off its calibration as drawn for the trial."""
        if hidden := self._rig.hidden:
            scene = truth.seed[1] if len(truth.seed) > 1 else 0
            mount, hand = true_pose(hidden, self._name, scene), self._renderer.pose(truth)
            return View(lens, mount if self._name == "front" else hand @ mount)
        rng = np.random.default_rng([*truth.seed, 3, CAMERAS.index(self._name)])
        directions = rng.standard_normal((2, 3))
        shift, turn = (
            self._rig.twin.calibration_error
            * directions
            / np.linalg.norm(directions, axis=1, keepdims=True)
        )
        error = transform(SHIFT * shift, Rotation.from_rotvec(TURN * turn))
        return View(lens, self._calibration.pose(self._name, self._renderer.pose(truth)) @ error)
