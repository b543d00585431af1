"""The checks. Each is tried whatever became of the others, and none moves anything."""

import os
import resource
import socket
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from toyblocks_ros.calibration.format import Calibration, nominal
from toyblocks_ros.doctor.training_view import check_camera, check_scenes_in_view
from toyblocks_ros.drivers.franka import FrankaArm
from toyblocks_ros.drivers.realsense import RealSenseCamera
from toyblocks_ros.drivers.robotiq import RobotiqGripper, check_port
from toyblocks_ros.drivers.sdk import load_sdk
from toyblocks_ros.drivers.stream import StreamingCamera
from toyblocks_ros.errors import ToyblocksError, describe
from toyblocks_ros.nodes.devices import clock_of, open_camera
from toyblocks_ros.nodes.preflight import listening_node, sdks_of
from toyblocks_ros.nodes.processes import require_ros
from toyblocks_ros.perception.scan import table_mismatch
from toyblocks_ros.policies.card import Card
from toyblocks_ros.policies.choice import read_card, settle
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.rig import CAMERAS, CameraName, Devices, Rig
from toyblocks_ros.shipped import locate
from toyblocks_ros.trials.first_use import FirstUse
from toyblocks_ros.trials.prepare import load_calibration
from toyblocks_ros.trials.room import check_room
from toyblocks_ros.trials.scene_choice import SceneChoice
from toyblocks_ros.trials.setup import work_area
from toyblocks_ros.twin.render import Renderer
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.optics import Intrinsics, View

_FCI_PORT = 1337
_ROUND_TRIP = 0.0005  # Half of the 1 ms in which a command has to answer a state.
_TABLE_HEIGHT, _TABLE_TILT = 0.015, np.radians(2)


class Check(BaseModel):
    name: str
    ok: bool
    detail: str


def _require(problem: str | None) -> None:
    if problem:
        raise ToyblocksError(problem)


class Doctor:
    def __init__(
        self,
        rig: Rig,
        path: Path,
        devices: Devices | None,
        blocks: BlockSet,
        policy: str | None,
        scenes: str | None,
    ) -> None:
        self._rig, self._path, self._devices, self._blocks = rig, path, devices, blocks
        self._policy, self._scenes = policy, scenes
        self._card: Card | None = None
        self._stack = ExitStack()
        self._calibration: Calibration | None = None
        self._arm: FrankaArm | None = None
        self._cameras: dict[CameraName, StreamingCamera] = {}
        self._ros: object = None
        self._in_view: Callable[[], str] | None = None

    def run(self) -> Iterator[Check]:
        with self._stack:
            for name, check in self._checks():
                try:
                    yield Check(name=name, ok=True, detail=check())
                except Exception as error:
                    yield Check(name=name, ok=False, detail=describe(error))

    def _checks(self) -> Iterator[tuple[str, Callable[[], str]]]:
        """Those that need a device come only once it has answered."""
        yield "ROS 2", self._ros_2
        yield "policy", self._policy_card
        yield "calibration", self._calibration_file
        if self._rig.simulated:
            yield "OpenGL", self._opengl
        if (devices := self._devices) is None:
            yield from self._views({name: self._rig.intrinsics(name) for name in CAMERAS})
            return
        yield "SDKs", lambda: ", ".join(load_sdk(module).__name__ for module in sdks_of(self._rig))
        yield "real-time kernel", partial(_kernel, devices)
        yield "network round trip", partial(_round_trip, devices)
        yield "libfranka version and FCI", partial(self._connect, devices)
        if arm := self._arm:
            yield (
                "brakes and user stop",
                partial(_passing, arm.mode_problem, "the arm is idle and unlocked"),
            )
            yield (
                "payload",
                partial(_passing, arm.payload_problem, f"{devices.arm.payload} kg, as in Desk"),
            )
        yield (
            "serial permissions",
            partial(_passing, partial(check_port, devices.gripper), str(devices.gripper.port)),
        )
        yield "gripper activation", partial(_gripper, devices)
        for name in CAMERAS:
            yield f"{name} camera", partial(self._open, name, devices)
            if camera := self._cameras.get(name):
                if isinstance(camera, RealSenseCamera):
                    yield f"{name} USB speed", partial(_usb, camera)
                    if name == "wrist":
                        yield "wrist camera range", partial(_range, camera)
                yield f"{name} frame rate", partial(_frame_rate, camera, devices, name)
                if name == "front" and self._calibration:
                    yield (
                        "calibration against the table",
                        partial(self._table, camera, devices, self._calibration),
                    )
        yield from self._views({name: each.intrinsics for name, each in self._cameras.items()})
        if self._rig.kind == "real":
            yield "first use", self._first_use

    def _views(
        self, lenses: dict[CameraName, Intrinsics]
    ) -> Iterator[tuple[str, Callable[[], str]]]:
        if self._calibration and (front := lenses.get("front")):
            yield "scenes", partial(self._laid_out, front, self._calibration)
        if not (self._card and self._card.needs_training_view and self._calibration):
            return
        for name, lens in lenses.items():
            yield f"{name} training view", partial(check_camera, name, lens, self._calibration)
        if self._in_view:
            yield "scenes in the training view", self._in_view

    def _laid_out(self, front: Intrinsics, calibration: Calibration) -> str:
        """Of the usual scenes only the places count, since a lab may have other blocks."""
        blocks = self._blocks if self._scenes else BlockSet.load(locate("blocks"))
        area = work_area(self._rig, calibration, blocks.edge, front)
        scenes = SceneChoice(None, None, self._scenes, None, 0, blocks, lambda: area).scenes(None)
        check_room(self._rig.guard, scenes, blocks, area)
        self._in_view = partial(check_scenes_in_view, [*scenes.values()], blocks, area, calibration)
        return f"all {len(scenes)} are in reach and in view"

    def _ros_2(self) -> str:
        require_ros()
        self._ros = listening_node(self._stack, self._devices) if self._devices else None
        return "rclpy is there"

    def _policy_card(self) -> str:
        self._card = read_card(self._policy)
        card = settle(self._card).card
        places = [
            f"{name} at {model.url}"
            if model.url
            else f"{name} on {model.device} in {model.precision}"
            for name, model in ((card.high_level, card.molmo), (card.low_level, card.actions))
            if model
        ]
        places += [f"run by {card.relay}"] * bool(card.relay)
        return "; ".join([f"{card.high_level} with {card.low_level}", *places])

    def _calibration_file(self) -> str:
        self._calibration = load_calibration(self._rig, self._path)
        return self._rig.calibration

    def _opengl(self) -> str:
        Renderer(self._rig, self._blocks).close()
        return "the twin can render"

    def _connect(self, devices: Devices) -> str:
        self._arm = self._stack.enter_context(closing(FrankaArm(devices.arm, clock_of(devices))))
        return f"connected to {devices.arm.address}"

    def _open(self, name: CameraName, devices: Devices) -> str:
        scene = (self._calibration or nominal(), self._blocks, None)
        self._cameras[name] = camera = open_camera(
            self._stack, name, devices, self._rig, scene, self._ros
        )
        lens = camera.intrinsics
        wide = np.degrees(2 * np.arctan(lens.width / 2 / lens.fx))
        return f"{lens.width}x{lens.height}, {wide:.0f} degrees wide"

    def _table(self, camera: StreamingCamera, devices: Devices, calibration: Calibration) -> str:
        clock, deadline = clock_of(devices), time.monotonic() + 5
        while (frame := camera.capture(clock.now(), clock.now() - fr3.SECOND)) is None:
            _require(
                "its frames are over a second old. Check its clock."
                if time.monotonic() > deadline
                else None
            )
            time.sleep(0.02)
        mismatch = table_mismatch(
            frame,
            View(frame.intrinsics, calibration.front.pose),
            self._rig.table.at(calibration.table_height),
        )
        fix = "Correct `table` in the rig file, or calibrate the front camera again."
        if mismatch is None:
            raise ToyblocksError(f"the front camera sees no table where the rig file has it. {fix}")
        high, tilt = 1000 * mismatch[0], np.degrees(mismatch[1])
        seen = f"the front camera sees the table {high:+z.0f} mm and {tilt:.1f} degrees off"
        _require(
            f"{seen}. {fix}"
            if abs(mismatch[0]) > _TABLE_HEIGHT or mismatch[1] > _TABLE_TILT
            else None
        )
        return seen

    def _first_use(self) -> str:
        if (record := FirstUse.load(self._rig)) is None:
            raise ToyblocksError(
                "the table and gripper have not been checked by hand. "
                "Run this again with --first-use."
            )
        return (
            "done"
            if record.rehearsed
            else "checked by hand; the first trial will be a slow rehearsal"
        )


def _passing(problem: Callable[[], str | None], otherwise: str) -> str:
    _require(problem())
    return otherwise


def _kernel(devices: Devices) -> str:
    if devices.arm.address.is_loopback:
        return "not needed on loopback"
    flag = Path("/sys/kernel/realtime")  # The file that libfranka reads.
    if not flag.exists() or flag.read_text().strip() != "1":
        raise ToyblocksError("this kernel is not real-time. Boot a PREEMPT_RT kernel.")
    if os.geteuid() and 0 <= resource.getrlimit(resource.RLIMIT_RTPRIO)[0] < 99:
        raise ToyblocksError(
            "this user may not use priority 99. "
            "Set rtprio 99 in /etc/security/limits.conf, and log in again."
        )
    return "PREEMPT_RT, with priority 99 allowed"


def _round_trip(devices: Devices) -> str:
    seconds = []
    for _ in range(5):
        with socket.socket() as probe:
            probe.settimeout(1)
            began = time.perf_counter()
            if probe.connect_ex((str(devices.arm.address), _FCI_PORT)):
                raise ToyblocksError(
                    f"nothing answers at {devices.arm.address}. "
                    "Check the cable and the address, and activate FCI in Desk."
                )
            seconds.append(time.perf_counter() - began)
        time.sleep(0.05)
    measured = f"{1000 * statistics.median(seconds):.2f} ms"
    if statistics.median(seconds) > _ROUND_TRIP:
        raise ToyblocksError(
            f"{measured} is too slow. Cable this machine straight to the control box's LAN port."
        )
    return measured


def _gripper(devices: Devices) -> str:
    with closing(RobotiqGripper(devices.gripper, clock_of(devices))) as gripper:
        status = gripper.status
    if status.fault in (8, 10, 12):
        raise ToyblocksError(
            f"the gripper reports fault {status.fault}. "
            "Check its 24 V supply, let it cool, and power it anew."
        )
    return (
        "activated"
        if status.activated
        else "not activated yet; arming will run the fingers' full stroke"
    )


def _usb(camera: RealSenseCamera) -> str:
    if camera.usb.startswith("2"):
        raise ToyblocksError(
            f"{camera.model} is on USB {camera.usb}. Use a USB 3 port and cable, with no hub."
        )
    return f"{camera.model} on USB {camera.usb}"


def _range(camera: RealSenseCamera) -> str:
    if "D455" in camera.model:
        raise ToyblocksError(
            "a D455 reads no depth as near as the wrist comes. Use a D405 or D435 there."
        )
    return "it reads depth at the wrist's distances"


def _frame_rate(camera: StreamingCamera, devices: Devices, name: CameraName) -> str:
    clock, wanted = clock_of(devices), devices.camera(name).fps
    began, frames = clock.now(), camera.frames
    time.sleep(2)
    rate = (camera.frames - frames) * fr3.SECOND / max(clock.now() - began, 1)
    if rate < 0.8 * wanted:
        raise ToyblocksError(
            f"{rate:.0f} of {wanted} frames a second. "
            "Give it its own USB controller and more light, or lower `fps`."
        )
    return f"{rate:.0f} frames a second"
