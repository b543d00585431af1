"""The `hand_eye` node when it has a calibration: it publishes that on /tf_static."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo

from toyblocks_ros.calibration import poses
from toyblocks_ros.calibration.format import Calibration
from toyblocks_ros.calibration.frames import Link, camera_link
from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.nodes.link import RosNode
from toyblocks_ros.robot.rig import CAMERAS, Rig

_LISTENING = 2.0  # Seconds in which the cameras' drivers are heard.
_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def broadcast(node: RosNode, rig: Rig, calibration: Calibration, message_type: Any) -> list[Link]:
    """`message_type` is `tf2_msgs`' TFMessage. The transforms last as long as the node."""
    known: list[Link] = []
    optical: dict[str, str] = {}
    node.ros.create_subscription(
        message_type,
        "/tf_static",
        lambda heard: known.extend(map(_link, heard.transforms)),
        _LATCHED,
    )

    def note(camera: str) -> Callable[[Any], None]:
        return lambda info: optical.update({camera: info.header.frame_id})

    driven = {name: rig.devices.camera(name).topics for name in CAMERAS if rig.devices}
    for name, topics in driven.items():
        if topics:
            node.ros.create_subscription(
                CameraInfo, topics.info, note(name), qos_profile_sensor_data
            )
    deadline = time.monotonic() + _LISTENING
    while time.monotonic() < deadline:
        node.spin(0.05)

    links = []
    for name in CAMERAS:
        if (topics := driven.get(name)) and name not in optical:
            raise ToyblocksError(
                f"nothing arrives on {topics.info}. Start the camera's driver first."
            )
        frame = optical.get(name) or calibration.mount(name).child or f"{name}_color_optical_frame"
        links.append(camera_link(calibration, name, frame, known))
    if links[0].child == links[1].child:
        raise ToyblocksError(
            f"both cameras hang from {links[0].child}. Give each driver its own name."
        )
    stamp = node.ros.get_clock().now().to_msg()
    publisher = node.ros.create_publisher(message_type, "/tf_static", _LATCHED)
    publisher.publish(message_type(transforms=[_stamped(link, stamp) for link in links]))
    return links


def _link(stamped: Any) -> Link:
    shift, turn = stamped.transform.translation, stamped.transform.rotation
    row = np.array([shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w])
    return Link(stamped.header.frame_id, stamped.child_frame_id, poses.from_rows(row))


def _stamped(link: Link, stamp: Any) -> Any:
    message = TransformStamped(child_frame_id=link.child)
    message.header.stamp, message.header.frame_id = stamp, link.parent
    shift, turn = message.transform.translation, message.transform.rotation
    shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w = poses.to_rows(link.pose).tolist()
    return message
