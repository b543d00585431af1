"""What every streaming camera shares: the newest exposure, its age, and a pinhole image from it."""

import time
from abc import ABC, abstractmethod
from typing import Any

import cv2
import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.clock import Clock
from toyblocks_ros.robot.devices import VIDEO_WIDTH, Frame
from toyblocks_ros.robot.faults import Fault, RigFault
from toyblocks_ros.world.optics import Intrinsics

_SILENT, _OLD = 0.17, 1.0  # Seconds.


class StreamingCamera(ABC):
    """A subclass calls `_arrive` from its own thread. Pixels are converted only when asked for."""

    intrinsics: Intrinsics

    def __init__(self, clock: Clock, fps: int) -> None:
        self._patience = max(_SILENT, 2.1 / fps) * fr3.SECOND  # One dropped frame is no fault.
        self._clock = clock
        self._newest: tuple[int, Any] | None = None
        self._arrived = 0
        self._straighten: Array | None = None  # Where each pinhole pixel lies in the raw image.
        self._depth_is_distorted = True
        self.frames = 0

    @abstractmethod
    def _colour(self, exposure: Any) -> Array:
        """RGB."""

    @abstractmethod
    def _metres(self, exposure: Any) -> Array:
        """Depth, aligned to the colour."""

    @abstractmethod
    def _silence(self) -> str:
        """What to tell the user when nothing arrives."""

    def _arrive(self, exposure: Any, taken: int) -> None:
        """`taken` is the time of day of the exposure, in nanoseconds."""
        now = self._clock.now()
        self._newest, self._arrived = (now - max(0, time.time_ns() - taken), exposure), now
        self.frames += 1

    def wait_for_first(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._newest is None:
            if time.monotonic() > deadline:
                raise RigFault("camera", self._silence())
            time.sleep(0.01)

    def fault(self) -> Fault | None:
        if self._clock.now() - self._arrived > self._patience:
            return Fault(cause="camera", detail=self._silence())
        if self._newest and self._arrived - self._newest[0] > _OLD * fr3.SECOND:
            return Fault(
                cause="camera", detail="frames arrive over a second old. Set the camera's clock."
            )
        return None

    def capture(self, now: int, after: int) -> Frame | None:
        if self._newest is None or self.fault():
            return None
        stamp, exposure = self._newest
        if stamp < after:
            return None
        colour, metres = self._colour(exposure).copy(), self._metres(exposure)
        depth: Array = np.where(metres < 65, metres * 1000 + 0.5, 0).clip(min=0).astype(np.uint16)
        if self._straighten is not None:
            colour = cv2.remap(colour, self._straighten, None, cv2.INTER_LINEAR)
        if self._straighten is not None and self._depth_is_distorted:
            depth = cv2.remap(depth, self._straighten, None, cv2.INTER_NEAREST)
        return Frame(stamp, self.intrinsics, colour, depth)

    def preview(self, now: int) -> tuple[int, Array] | None:
        if self._newest is None or self.fault():
            return None
        stamp, exposure = self._newest
        size = VIDEO_WIDTH, VIDEO_WIDTH * self.intrinsics.height // self.intrinsics.width
        return stamp, cv2.resize(self._colour(exposure), size)
