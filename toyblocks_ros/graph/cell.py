"""The one way to work the rig: sequential `async` code that observes, executes and waits.

No event loop is involved. A node resumes its coroutine once a tick, so the same code runs in one
process and over ROS, and takes its time from the stamps.
"""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
import simplejpeg

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration.format import Calibration
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.messages import Capture
from toyblocks_ros.graph.node import Mail
from toyblocks_ros.graph.ticking import next_tick
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Frame, Joints, Trajectory, is_holding
from toyblocks_ros.robot.faults import RigFault
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.robot.rig import CameraName
from toyblocks_ros.world.optics import View

M = TypeVar("M")

_REPLY_SECONDS = 3.0
_HEAD_START = 2  # Ticks for a trajectory to reach the control node.
_AT_REST = 0.02


class Sight(NamedTuple):
    """A colour image, with the camera's pose and the joints when it was exposed."""

    stamp: int
    colour: Array
    view: View
    joints: Array


class Cell:
    """The rig as one node sees it. In `lockstep`, its time stands still while the node computes."""

    def __init__(
        self, own: topics.DriverTopics, calibration: Calibration, lockstep: bool = False
    ) -> None:
        self.own, self.calibration, self.lockstep = own, calibration, lockstep
        self.kinematics = Kinematics()
        self.lease, self.speed = "", 1.0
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

    def newest(self, topic: topics.Topic[M]) -> M | None:
        """The latest message, if there has been one."""
        return self._latest.get(topic)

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
        return is_holding(self.measured, self.commanded)

    async def sleep(self, seconds: float) -> None:
        until = self.now + fr3.ticks(seconds) * fr3.TICK
        while self.now < until:
            await next_tick()

    async def reply(
        self, topic: topics.Topic[M], fits: Callable[[M], bool], seconds: float = _REPLY_SECONDS
    ) -> M:
        """Wait until a topic's latest message fits."""
        for _ in range(fr3.ticks(seconds)):
            if (message := self.newest(topic)) is not None and fits(message):
                return message
            await next_tick()
        raise RigFault("node", f"{topic.publisher} gave no answer on {topic.name}")

    async def observe(self, camera: CameraName) -> tuple[Frame, View, Array]:
        """A frame exposed from now on, with the camera's pose and the joints at that moment."""
        await self.reply(topics.JOINT_COMMANDS, lambda _: True)
        asked = self.ask(camera, depth=True)
        depth = await self.reply(topics.CAMERA[camera].depth, lambda image: image.stamp >= asked)
        _, colour, view, joints = await self.sight(camera, depth.stamp)
        return Frame(depth.stamp, view.intrinsics, colour, depth.millimetres), view, joints

    def ask(self, *cameras: CameraName, depth: bool = False) -> int:
        """Ask for frames without waiting for them. `sight` takes the stamp that this returns."""
        for camera in cameras:
            request = Capture(id=str(self.now), stamp=self.now, camera=camera, depth=depth)
            self.outbox.put(self.own.capture, request)
        return self.now

    async def sight(self, camera: CameraName, asked: int) -> Sight:
        heard = topics.CAMERA[camera]
        colour = await self.reply(heard.colour, lambda image: image.stamp >= asked)
        info = await self.reply(heard.info, lambda info: info.stamp == colour.stamp)
        exposed = colour.stamp + round(self.calibration.mount(camera).time_offset * fr3.SECOND)
        since = [state.stamp - exposed for state in self._history]
        columns = np.transpose([state.position for state in self._history])
        joints = np.array([np.interp(0, since, column) for column in columns])
        view = View(info.intrinsics, self.calibration.pose(camera, self.kinematics.forward(joints)))
        return Sight(exposed, simplejpeg.decode_jpeg(colour.data), view, joints)

    def stream(self, targets: Array) -> None:
        """Replace what is playing with targets (n, 8) for this tick and each one after it."""
        times = np.arange(len(targets)) * fr3.TICK
        self.outbox.put(self.own.trajectory, Trajectory(self.now, self.lease, times, targets))

    async def execute(self, targets: Array) -> None:
        """Play targets (n, 8), one a tick at full speed, and return when the last has been sent."""
        end = await self.begin(targets)
        while self.latest(topics.JOINT_COMMANDS).stamp < end:
            await next_tick()

    async def begin(self, targets: Array) -> int:
        """Start to play them, and return the stamp of the last."""
        targets = np.array(targets, float)
        if targets.ndim != 2:
            raise ValueError(f"targets are rows of joints, not an array of shape {targets.shape}")
        await next_tick()  # On a real rig, time has gone on while the targets were computed.
        times = np.round((np.arange(len(targets)) / self.speed + _HEAD_START) * fr3.TICK).astype(
            int
        )
        self.outbox.put(self.own.trajectory, Trajectory(self.now, self.lease, times, targets))
        return self.now + int(times.max(initial=0))

    async def fingers(self, width: float) -> None:
        """Move the fingers alone, until they stop."""
        await self.execute(np.tile([*self.commanded[:7], width], (3, 1)))
        await self.settle(at_most=4.5)  # The 2F-85's slowest stroke takes 4.3 s.

    async def settle(self, at_most: float = 1.0) -> None:
        """Wait until the arm and the fingers are still."""
        for _ in range(fr3.ticks(at_most)):
            if np.abs(self.latest(topics.JOINT_STATES).velocity).max() < _AT_REST:
                return
            await next_tick()
