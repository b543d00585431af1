"""The one way to work the rig: sequential `async` code that observes, executes and waits.

No event loop is involved. A node resumes its coroutine once a tick, so the same code runs in one
process and over ROS, and takes its time from the stamps.
"""

import types
from collections import deque
from collections.abc import Callable, Coroutine, Generator
from typing import Any, TypeVar

import numpy as np
import simplejpeg

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration.format import Calibration
from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.messages import Capture
from toyblocks_ros.graph.node import Mail
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Frame, Joints, Trajectory
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.robot.rig import CameraName
from toyblocks_ros.world.optics import View

M = TypeVar("M")
Task = Coroutine[Any, Any, None]

_REPLY_SECONDS = 3.0
_AT_REST = 0.02


class RigFault(ToyblocksError):
    """A device or a node did not do as asked."""


@types.coroutine
def next_tick() -> Generator[None, None, None]:
    yield


def resume(task: Task) -> bool:
    """Run a task up to its next wait, and say whether it has more to do."""
    try:
        task.send(None)
    except StopIteration:
        return False
    return True


class Cell:
    """The rig as one node sees it."""

    def __init__(self, own: topics.DriverTopics, calibration: Calibration) -> None:
        self.own, self.calibration = own, calibration
        self.kinematics = Kinematics()
        self.lease = ""
        self.now = 0
        self.outbox = Mail()
        self._latest: dict[topics.Topic[Any], Any] = {}
        self._history: deque[Joints] = deque(maxlen=fr3.ticks(_REPLY_SECONDS))

    def receive(self, now: int, inbox: Mail) -> None:
        """Begin a tick."""
        self.now, self.outbox = now, Mail()
        self._latest.update(inbox)
        self._history.extend(inbox.get(topics.JOINT_STATES))

    def latest(self, topic: topics.Topic[M]) -> M:
        message: M = self._latest[topic]
        return message

    @property
    def measured(self) -> Array:
        """The eight joints as last measured."""
        return self.latest(topics.JOINT_STATES).position

    @property
    def commanded(self) -> Array:
        """The eight joints as last sent to the devices."""
        return self.latest(topics.JOINT_COMMANDS).position

    @property
    def holding(self) -> bool:
        """Whether something keeps the fingers from closing."""
        return bool(self.measured[7] > self.commanded[7] + 0.015)

    async def sleep(self, seconds: float) -> None:
        until = self.now + fr3.ticks(seconds) * fr3.TICK
        while self.now < until:
            await next_tick()

    async def reply(self, topic: topics.Topic[M], fits: Callable[[M], bool]) -> M:
        """Wait until a topic's latest message fits."""
        deadline = self.now + _REPLY_SECONDS * fr3.SECOND
        while topic not in self._latest or not fits(self.latest(topic)):
            if self.now > deadline:
                raise RigFault(f"{topic.publisher} gave no answer on {topic.name}")
            await next_tick()
        return self.latest(topic)

    async def observe(self, camera: CameraName) -> tuple[Frame, View, Array]:
        """A frame exposed from now on, with the camera's pose and the joints at that moment."""
        asked, heard = self.now, topics.CAMERA[camera]
        self.outbox.put(self.own.capture, Capture(id=str(asked), stamp=asked, camera=camera))
        depth = await self.reply(heard.depth, lambda image: image.stamp >= asked)
        colour = await self.reply(heard.colour, lambda image: image.stamp == depth.stamp)
        info = await self.reply(heard.info, lambda info: info.stamp == depth.stamp)
        joints = min(self._history, key=lambda state: abs(state.stamp - depth.stamp)).position
        pose = self.calibration.pose(camera, self.kinematics.forward(joints))
        pixels = simplejpeg.decode_jpeg(colour.data)
        frame = Frame(depth.stamp, info.intrinsics, pixels, depth.millimetres)
        return frame, View(info.intrinsics, pose), joints

    async def execute(self, targets: Array) -> None:
        """Play targets (n, 8), one a tick, and return when the last has been sent."""
        targets = np.array(targets, float)
        if targets.ndim != 2:
            raise ValueError(f"targets are rows of joints, not an array of shape {targets.shape}")
        times = np.arange(1, len(targets) + 1) * fr3.TICK
        self.outbox.put(self.own.trajectory, Trajectory(self.now, self.lease, times, targets))
        await self.sleep((len(targets) + 1) * fr3.DT)

    async def settle(self, at_most: float = 1.0) -> None:
        """Wait until the arm and the fingers are still."""
        for _ in range(fr3.ticks(at_most)):
            if np.abs(self.latest(topics.JOINT_STATES).velocity).max() < _AT_REST:
                return
            await next_tick()
