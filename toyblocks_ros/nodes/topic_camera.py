"""A camera that is the topics of a driver which the user runs: colour, aligned depth and info."""

from collections import deque
from functools import partial
from typing import Any

import cv2
import numpy as np
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image

from toyblocks_ros.arrays import Array
from toyblocks_ros.drivers.stream import StreamingCamera
from toyblocks_ros.graph.codec import ros_types, stamp_of
from toyblocks_ros.robot.clock import Clock
from toyblocks_ros.robot.rig import CameraTopics
from toyblocks_ros.world.optics import Intrinsics

_COLOURS = {"rgb8": [0, 1, 2], "rgba8": [0, 1, 2], "bgr8": [2, 1, 0], "bgra8": [2, 1, 0]}
_DEPTHS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}
_TOGETHER = 17_000_000  # Half a frame at 30 Hz.
# A best-effort reader hears reliable publishers too; a reliable one would not hear the others.
_QOS = qos_profile_sensor_data


class TopicCamera(StreamingCamera):
    """`ros` is an rclpy node that another thread spins."""

    def __init__(self, names: CameraTopics, fps: int, clock: Clock, ros: Any) -> None:
        super().__init__(clock, fps)
        self._names, self._info, self._problem = names, None, ""
        self._images = {names.colour: deque[Any](maxlen=3), names.depth: deque[Any](maxlen=3)}
        self._heard: set[str] = set()
        ros.create_subscription(CameraInfo, names.info, self._on_info, _QOS)
        for topic in self._images:
            ros.create_subscription(Image, topic, partial(self._on_image, topic), _QOS, raw=True)

    def _on_info(self, info: Any) -> None:
        if self._names.info in self._heard:
            return
        self.intrinsics = lens = Intrinsics(info.width, info.height, *info.k[[0, 4, 2, 5]].tolist())
        if lens.fx <= 0 or (
            any(info.d) and info.distortion_model not in ("plumb_bob", "rational_polynomial")
        ):
            self._problem = f"{self._names.info} is uncalibrated or fisheye. Name rectified topics."
            return
        if any(info.d):
            size, matrix = (lens.width, lens.height), lens.matrix
            self._straighten = cv2.initUndistortRectifyMap(
                matrix, np.array(info.d), np.eye(3), matrix, size, cv2.CV_32FC2
            )[0]
        self._heard.add(self._names.info)

    def _on_image(self, topic: str, data: bytes) -> None:
        names = self._names
        image: Any = ros_types().deserialize_cdr(data, "sensor_msgs/msg/Image")
        self._heard.add(topic)
        if names.info not in self._heard:
            return
        known = _COLOURS if topic == names.colour else _DEPTHS
        if image.encoding not in known:
            self._problem = f"{topic} is {image.encoding}. Publish it as one of {', '.join(known)}."
        elif (image.width, image.height) != (self.intrinsics.width, self.intrinsics.height):
            self._problem = f"{topic} is not of the size in {names.info}. Align depth to colour."
        else:
            self._images[topic].append(image)
            stamp = stamp_of(image.header.stamp)
            for other in self._images[names.depth if topic == names.colour else names.colour]:
                if abs(stamp_of(other.header.stamp) - stamp) <= _TOGETHER:
                    self._arrive((image, other) if topic == names.colour else (other, image), stamp)

    def _colour(self, exposure: Any) -> Array:
        image = exposure[0]
        rows = image.data.reshape(image.height, image.step)[
            :, : image.width * (3 + ("a" in image.encoding))
        ]
        return np.ascontiguousarray(
            rows.reshape(image.height, image.width, -1)[..., _COLOURS[image.encoding]]
        )

    def _metres(self, exposure: Any) -> Array:
        image = exposure[1]
        kind, unit = _DEPTHS[image.encoding]
        values = image.data.view(f"{'>' if image.is_bigendian else '<'}{kind}")
        return values.reshape(image.height, -1)[:, : image.width] * np.float32(unit)

    def _silence(self) -> str:
        names = [self._names.colour, self._names.depth, self._names.info]
        silent = [name for name in names if name not in self._heard] or names[:2]
        return self._problem or (
            f"no frames arrive on {' and '.join(silent)}. Start the camera's driver on this host, "
            "with depth aligned to colour and stamped with it."
        )
