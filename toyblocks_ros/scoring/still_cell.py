"""A rig that is only a log: its cameras give logged frames, and its arm obeys at once."""

from collections import deque
from collections.abc import Coroutine
from typing import Any, TypeVar

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration.format import Calibration
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.cell import Cell
from toyblocks_ros.graph.node import Mail
from toyblocks_ros.policies.levels import GaveUp
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Frame, Joints
from toyblocks_ros.robot.rig import CameraName
from toyblocks_ros.world.optics import View

T = TypeVar("T")
Observed = tuple[Frame, View, Array]

_PATIENCE = fr3.ticks(600)


class Acted(BaseException):
    """Ends a low level's step at its first targets. A level's own `except` lets it through."""

    def __init__(self, targets: Array) -> None:
        self.targets = targets


class StillCell(Cell):
    """A camera gives its `frames` in turn, and then the last again."""

    def __init__(self, calibration: Calibration) -> None:
        super().__init__(topics.FROM_POLICY, calibration, lockstep=True)
        self.frames: dict[CameraName, deque[Observed]] = {"front": deque(), "wrist": deque()}
        self.catching = False

    def pose(self, measured: Array, commanded: Array) -> None:
        inbox = Mail()
        inbox.put(topics.JOINT_STATES, Joints(self.now, measured, np.zeros(8)))
        inbox.put(topics.JOINT_COMMANDS, Joints(self.now, commanded, np.zeros(8)))
        self.receive(self.now, inbox)

    def finish(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            for _ in range(_PATIENCE):
                work.send(None)
                self.now += fr3.TICK
        except StopIteration as end:
            result: T = end.value
            return result
        finally:
            work.close()
        raise GaveUp("it did not answer")

    async def observe(self, camera: CameraName) -> Observed:
        if frames := self.frames[camera]:
            return frames.popleft() if len(frames) > 1 else frames[0]
        if camera == "front":
            raise GaveUp("the log has no frame here")
        return self.frames["front"][-1]  # A look that shows nothing new.

    async def execute(self, targets: Array) -> None:
        self.stream(targets)

    async def begin(self, targets: Array) -> int:
        self.stream(targets)
        return self.now

    def stream(self, targets: Array) -> None:
        if self.catching:
            raise Acted(np.asarray(targets, float))
        self.pose(np.append(targets[-1][:7], self.measured[7]), np.asarray(targets[-1]))
