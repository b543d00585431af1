"""Opening the devices that a rig file names, and no others."""

from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from toyblocks_ros.drivers import realsense
from toyblocks_ros.drivers.stream import StreamingCamera
from toyblocks_ros.robot.clock import Clock, WallClock
from toyblocks_ros.robot.rig import CameraName, Devices, Rig
from toyblocks_ros.twin.emulator.link import Link

if TYPE_CHECKING:
    from toyblocks_ros.twin.emulator.camera import Scenery

_FIRST_FRAME = 10.0


def clock_of(devices: Devices) -> Clock:
    return Link(devices.emulator) if devices.emulator else WallClock()


def open_camera(
    stack: ExitStack,
    name: CameraName,
    devices: Devices,
    rig: Rig,
    scene: "Scenery | None",
    ros: Any,
) -> StreamingCamera:
    """A camera that has sent a frame. Topics need a spun `ros` node, and an emulator a `scene`."""
    settings = devices.camera(name)
    camera: StreamingCamera
    if settings.topics is not None:
        from toyblocks_ros.nodes.topic_camera import TopicCamera

        camera = TopicCamera(settings.topics, settings.fps, clock_of(devices), ros)
    elif devices.emulator is not None and scene is not None:
        from toyblocks_ros.twin.emulator.camera import EmulatedCamera

        camera = stack.enter_context(
            closing(EmulatedCamera(name, settings, rig, scene, Link(devices.emulator)))
        )
    else:
        real = realsense.RealSenseCamera(
            settings, rig.image_width, WallClock(), realsense.new_context()
        )
        camera = stack.enter_context(closing(real))
    camera.wait_for_first(_FIRST_FRAME)
    return camera
