"""The camera node: full frames when they are asked for, and small video at a set rate."""

from collections.abc import Callable

import simplejpeg

from toyblocks_ros.graph import topics
from toyblocks_ros.graph.messages import CameraInfo, CameraStatus, Depth, Jpeg, Truth
from toyblocks_ros.graph.node import Mail
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Camera
from toyblocks_ros.robot.faults import Fault
from toyblocks_ros.robot.rig import CameraName


class CameraNode:
    """Colour is compressed here, so that the log holds the very pixels that a decision used."""

    def __init__(
        self,
        name: CameraName,
        camera: Camera,
        video_hz: float,
        on_truth: Callable[[Truth], None] = lambda _: None,
    ) -> None:
        self._name, self._camera, self._on_truth = name, camera, on_truth
        self._video_period = fr3.ticks(1 / video_hz) * fr3.TICK if video_hz else None
        self._wanted: int | None = None
        self._with_depth = False
        self._next_video = 0
        self._fault: Fault | None = None

    def tick(self, now: int, inbox: Mail) -> Mail:
        outbox, out = Mail(), topics.CAMERA[self._name]
        for truth in inbox.get(topics.TRUTH):
            self._on_truth(truth)
        if (fault := self._camera.fault()) != self._fault:
            self._fault = fault
            outbox.put(out.status, CameraStatus(id=self._name, stamp=now, fault=fault))
        for driver in (topics.FROM_POLICY, topics.FROM_LOGGER):
            for request in inbox.get(driver.capture):
                if request.camera == self._name:
                    self._wanted = request.stamp
                    self._with_depth |= request.depth
        if self._wanted is not None and (frame := self._camera.capture(now, self._wanted)):
            self._wanted = None
            colour = simplejpeg.encode_jpeg(frame.colour, quality=92, colorsubsampling="420")
            outbox.put(out.info, CameraInfo(frame.stamp, frame.intrinsics))
            outbox.put(out.colour, Jpeg(frame.stamp, colour))
            if self._with_depth:
                outbox.put(out.depth, Depth(frame.stamp, frame.depth))
            self._with_depth = False
        period = self._video_period
        if period and now >= self._next_video and (preview := self._camera.preview(now)):
            self._next_video = (now // period + 1) * period
            stamp, image = preview
            small = simplejpeg.encode_jpeg(image, quality=80, colorsubsampling="420")
            outbox.put(out.video, Jpeg(stamp, small))
        return outbox

    def close(self, cause: str) -> None:
        pass
