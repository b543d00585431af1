"""Refusing, quickly and before any node starts, a rig whose devices are not there."""

import os
from contextlib import ExitStack, closing

from toyblocks_ros.drivers.sdk import load_sdk
from toyblocks_ros.errors import InputError
from toyblocks_ros.robot.rig import CAMERAS, Devices, Rig
from toyblocks_ros.world.optics import Intrinsics


def sdks_of(rig: Rig) -> list[str]:
    uses_realsense = rig.devices is None or any(rig.devices.camera(name).serial for name in CAMERAS)
    return ["franky", "pymodbus", "serial", *["pyrealsense2"] * uses_realsense]


def preflight(rig: Rig, through_ros: bool) -> Intrinsics:
    """The front camera's intrinsics. This touches neither the arm nor the gripper."""
    if rig.kind == "twin":
        return rig.intrinsics("front")
    if not through_ros:
        raise InputError(
            "only the twin runs in process, since an arm needs a process to itself. "
            "Leave out --in-process, --workers and --cluster."
        )
    from toyblocks_ros.drivers import realsense
    from toyblocks_ros.drivers.robotiq import check_port
    from toyblocks_ros.nodes.devices import clock_of, open_camera

    with ExitStack() as stack:
        ros = listening_node(stack, rig.devices) if rig.devices else None
        for module in sdks_of(rig):
            load_sdk(module)
        if (devices := rig.devices) is None:
            return rig.intrinsics("front")
        clock_of(devices)
        for name in () if devices.emulator else CAMERAS:
            if serial := devices.camera(name).serial:
                realsense.find(realsense.new_context(), serial)
        check_port(devices.gripper)
        if devices.emulator and devices.front.serial:
            return rig.intrinsics("front")
        return open_camera(stack, "front", devices, rig, None, ros).intrinsics


def listening_node(stack: ExitStack, devices: Devices) -> object:
    """An rclpy node that spins until `stack` closes, if any camera is made of topics.

    Call this before loading pyrealsense2. That carries a Fast DDS of its own, whose singletons
    ROS would otherwise adopt, and crash on.
    """
    if not any(devices.camera(name).topics for name in CAMERAS):
        return None
    from toyblocks_ros.nodes.link import RosNode
    from toyblocks_ros.nodes.processes import dds_environment
    from toyblocks_ros.nodes.realtime import Receiver

    os.environ.update(dds_environment())
    node = stack.enter_context(closing(RosNode(f"toyblocks_check_{os.getpid()}", [])))
    stack.enter_context(closing(Receiver(node)))
    return node.ros
