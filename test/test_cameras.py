"""The RealSense driver on software devices, and cameras made of topics."""

import array
import time
from contextlib import ExitStack, closing

import cv2
import numpy as np
import pytest

from toyblocks_ros.drivers import realsense
from toyblocks_ros.errors import InputError
from toyblocks_ros.nodes.preflight import listening_node
from toyblocks_ros.robot.clock import WallClock
from toyblocks_ros.robot.faults import RigFault
from toyblocks_ros.robot.rig import CameraSettings, Devices
from toyblocks_ros.twin.emulator.software_device import SoftwareDevice
from toyblocks_ros.world.optics import Intrinsics

pytest.importorskip("pyrealsense2")
pytestmark = pytest.mark.alone

LENS, CLOCK = Intrinsics(640, 360, 460, 461, 322, 178), WallClock()
SETTINGS = CameraSettings(serial="042")


def opened(device):
    return closing(realsense.RealSenseCamera(SETTINGS, 640, CLOCK, device.context))


def frame_of(camera, send):
    """The camera's frame of what `send` sends."""
    after, deadline = CLOCK.now() - 1_000_000, time.monotonic() + 10
    while (frame := camera.capture(0, after)) is None:
        assert time.monotonic() < deadline, camera.fault()
        send()
        time.sleep(0.01)
    return frame


def flat(device, grey=0, raw=5000, age=0):
    colour, depth = np.full((360, 640, 3), grey, np.uint8), np.full((360, 640), raw, np.uint16)
    return lambda: device.send(colour, depth, time.time_ns() - age)


@pytest.mark.parametrize(
    ("model", "unit", "millimetres"), [("D405", 0.0001, 500), ("D435", 0.001, 5000)]
)
def test_c3_intrinsics_and_the_depth_unit_are_the_devices(model, unit, millimetres):
    device = SoftwareDevice("042", model, LENS, 30, unit)
    with opened(device) as camera:
        frame = frame_of(camera, flat(device))
    assert (frame.intrinsics, np.median(frame.depth)) == (LENS, millimetres)


def test_c2_held_frames_neither_stall_the_camera_nor_change():
    device = SoftwareDevice("042", "D435", LENS, 30, 0.001)
    with opened(device) as camera:
        frames = [frame_of(camera, flat(device, grey)) for grey in range(100)]
    assert [frame.colour.max() for frame in frames] == list(range(100))


def test_c1_a_silent_camera_gives_no_stale_frame_and_its_restarts_end_in_advice(monkeypatch):
    monkeypatch.setattr(realsense, "_RESTART_AFTER", 0.2)
    device = SoftwareDevice("042", "D435", LENS, 30, 0.001)
    with opened(device) as camera:
        frame_of(camera, flat(device))
        deadline = time.monotonic() + 20
        while not (camera.fault() and "Unplug" in camera.fault().detail):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        assert "042" in camera.fault().detail
        assert (camera.capture(0, 0), camera.preview(0)) == (None, None)
        assert frame_of(camera, flat(device, 7)).colour.max() == 7


def test_a_frame_is_stamped_with_its_exposure_and_not_its_arrival():
    device = SoftwareDevice("042", "D435", LENS, 30, 0.001)
    with opened(device) as camera:
        while (frame := camera.capture(0, 0)) is None:
            flat(device, age=500_000_000)()
            time.sleep(0.01)
    assert 0.5e9 <= CLOCK.now() - frame.stamp < 1e9


def test_lens_distortion_is_taken_out():
    distortion, point = (0.2, -0.1, 0.002, 0.003, 0), np.array([0.55, 0.3, 1])
    raw = cv2.projectPoints(point, np.zeros(3), np.zeros(3), LENS.matrix, np.array(distortion))[
        0
    ].ravel()
    colour = cv2.circle(
        np.zeros((360, 640, 3), np.uint8), raw.round().astype(int), 3, (255,) * 3, -1
    )
    depth = np.full((360, 640), 1000, np.uint16)
    depth[:, 575:] = 500  # A D400's depth stream has no distortion.
    device = SoftwareDevice("042", "D455", LENS, 30, 0.001, distortion)
    with opened(device) as camera:
        frame = frame_of(camera, lambda: device.send(colour, depth, time.time_ns()))
    pinhole = (LENS.matrix @ point)[:2]
    assert np.argmax(frame.depth[316] == 500) == pytest.approx(575, abs=1)
    assert np.linalg.norm(raw - pinhole) > 10
    assert np.argwhere(frame.colour[..., 0] > 128).mean(axis=0)[::-1] == pytest.approx(
        pinhole, abs=1
    )


def test_a_wrong_serial_number_or_mode_is_named():
    device = SoftwareDevice("042", "D435", LENS, 30, 0.001)
    with pytest.raises(InputError, match=r"serial number 43. Attached: 042"):
        realsense.RealSenseCamera(CameraSettings(serial="43"), 640, CLOCK, device.context)
    with pytest.raises(RigFault, match=r"cannot stream 1280x720 at 30 Hz over USB 3.2"):
        realsense.RealSenseCamera(SETTINGS, 1280, CLOCK, device.context)


@pytest.mark.parametrize("reliable", [True, False])
def test_r3_topics_are_heard_at_either_reliability_and_a_silent_one_is_named(reliable):
    qos = pytest.importorskip("rclpy.qos")
    from sensor_msgs.msg import CameraInfo, Image

    from toyblocks_ros.nodes.topic_camera import TopicCamera

    names = {name: f"/zed_{reliable}/{name}" for name in ("colour", "depth", "info")}
    devices = Devices(
        arm={"address": "127.0.0.1"},
        gripper={"port": "none"},
        front={"topics": names},
        wrist={"serial": "1"},
    )
    size, profile = {"width": 640, "height": 360}, 1 if reliable else qos.qos_profile_sensor_data
    bgra, metres = (
        np.tile(np.uint8([1, 2, 3, 4]), 640 * 360),
        np.tile(np.float32([0.5, np.nan]), 320 * 360),
    )
    messages = {
        "info": CameraInfo(k=LENS.matrix.ravel(), **size),
        "colour": Image(encoding="bgra8", step=2560, data=array.array("B", bgra.tobytes()), **size),
        "depth": Image(
            encoding="32FC1", step=2560, data=array.array("B", metres.tobytes()), **size
        ),
    }
    with ExitStack() as stack:
        ros = listening_node(stack, devices)
        camera = TopicCamera(devices.front.topics, 30, CLOCK, ros)
        publishers = {
            name: ros.create_publisher(type(messages[name]), names[name], profile) for name in names
        }

        def send(which=tuple(names)):
            stamp = ros.get_clock().now().to_msg()
            for name in which:
                messages[name].header.stamp = stamp
                publishers[name].publish(messages[name])

        for _ in range(20):
            send(["info", "colour"])
            time.sleep(0.02)
        with pytest.raises(RigFault, match=f"no frames arrive on {names['depth']}. Start"):
            camera.wait_for_first(0.1)
        frame = frame_of(camera, send)
    assert (frame.intrinsics, frame.colour[0, 0].tolist(), frame.depth[0, :2].tolist()) == (
        LENS,
        [3, 2, 1],
        [500, 0],
    )
