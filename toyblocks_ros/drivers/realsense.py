"""A RealSense D435, D455 or D405, chosen by its serial number."""

import platform
import threading
import time
from contextlib import suppress
from typing import Any

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.drivers.sdk import load_sdk
from toyblocks_ros.drivers.stream import StreamingCamera
from toyblocks_ros.errors import InputError
from toyblocks_ros.robot.clock import Clock
from toyblocks_ros.robot.faults import RigFault
from toyblocks_ros.robot.rig import CameraSettings
from toyblocks_ros.world.optics import Intrinsics

_RESTART_AFTER, _RESTARTS = 3.0, 3
_BEST_DEPTH = (848, 480)  # The D435's and D455's own resolution, which also sees nearer.
_UNKNOWN_DELAY = (
    100_000_000  # Assumed from exposure to arrival, when the device's clock is no help.
)


def new_context() -> Any:
    """One that looks for cameras on USB alone, and not on the network."""
    return load_sdk("pyrealsense2").context({"dds": {"enabled": False}})


def attached(context: Any) -> dict[str, Any]:
    """The devices, by serial number."""
    serial = load_sdk("pyrealsense2").camera_info.serial_number
    return {
        each.get_info(serial): each for each in context.query_devices() if each.supports(serial)
    }


def find(context: Any, serial: str | None) -> Any:
    """Starting a pipeline without its device would block for 15 s, so look first."""
    devices = attached(context)
    if serial not in devices:
        raise InputError(
            f"no RealSense has the serial number {serial}. Attached: "
            f"{', '.join(devices) or 'none'}. Correct the rig file, or plug it in."
        )
    return devices[serial]


class RealSenseCamera(StreamingCamera):
    def __init__(self, settings: CameraSettings, width: int, clock: Clock, context: Any) -> None:
        super().__init__(clock, settings.fps)
        self._rs = rs = load_sdk("pyrealsense2")
        self._settings, self._context, self._size = settings, context, (width, width * 9 // 16)
        self._align = rs.align(rs.stream.color)
        self._restarts, self._numbers = 0, (-1, -1)
        self._unplugged = False
        self._closing = threading.Event()
        self._start()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2)  # Stopping an unplugged camera can hang.

    def _start(self) -> None:
        rs, settings = self._rs, self._settings
        device = find(self._context, settings.serial)

        def info(key: Any) -> str:
            return str(device.get_info(key)) if device.supports(key) else "unknown"

        self.model, self.usb = info(rs.camera_info.name), info(rs.camera_info.usb_type_descriptor)
        self._pipeline = rs.pipeline(self._context)
        # The D405 takes colour and depth from one imager, and so at one size.
        for depth_size in [self._size] if "D405" in self.model else [_BEST_DEPTH, self._size]:
            config = rs.config()
            config.enable_device(settings.serial)
            config.enable_stream(rs.stream.color, *self._size, rs.format.rgb8, settings.fps)
            config.enable_stream(rs.stream.depth, *depth_size, rs.format.z16, settings.fps)
            if config.can_resolve(self._pipeline):
                break
        try:
            profile = self._pipeline.start(config)
        except RuntimeError as error:
            raise RigFault(
                "camera",
                f"camera {settings.serial} cannot stream {self._size[0]}x{self._size[1]} at "
                f"{settings.fps} Hz over USB {self.usb} ({error}). Use a USB 3 port and cable, "
                "close other programs that use it, or lower `image_width` or `fps`.",
            ) from None
        lens = profile.get_stream(rs.stream.color).as_video_stream_profile().get_intrinsics()
        self.intrinsics = Intrinsics(lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy)
        self._straighten = self._distortion(lens) if any(lens.coeffs) else None
        # On x86 the SDK aligns depth to a pinhole image, for every lens model but this one.
        modified = lens.model == rs.distortion.modified_brown_conrady
        self._depth_is_distorted = modified or platform.machine() != "x86_64"
        for sensor in device.query_sensors():  # Or dim light would lower the frame rate.
            if sensor.supports(rs.option.auto_exposure_priority):
                sensor.set_option(rs.option.auto_exposure_priority, 0)

    def _distortion(self, lens: Any) -> Array:
        """The SDK's own projection on a grid, so that each of its lens models is right."""
        from scipy.interpolate import RectBivariateSpline

        rows, columns = np.linspace(0, lens.height - 1, 19), np.linspace(0, lens.width - 1, 33)
        across, down = (columns - lens.ppx) / lens.fx, (rows - lens.ppy) / lens.fy
        project = self._rs.rs2_project_point_to_pixel
        grid = np.array([[project(lens, [x, y, 1]) for x in across] for y in down])
        every = np.arange(lens.height), np.arange(lens.width)
        maps = [RectBivariateSpline(rows, columns, grid[..., axis])(*every) for axis in (0, 1)]
        return np.dstack(maps).astype(np.float32)

    def _listen(self) -> None:
        heard, frames = time.monotonic(), self.frames
        while not self._closing.is_set():
            try:
                self._take(self._pipeline.wait_for_frames(100))
            except RuntimeError:
                self._closing.wait(0.005)
            if self.frames != frames:
                heard, frames, self._restarts = time.monotonic(), self.frames, 0
            elif time.monotonic() - heard > _RESTART_AFTER or self._restarts >= _RESTARTS:
                self._restart()
                self._closing.wait(0.2)
                heard = time.monotonic()
        with suppress(RuntimeError):
            self._pipeline.stop()

    def _restart(self) -> None:
        """A few times in a row, and after that only once it has been unplugged."""
        with suppress(RuntimeError, InputError, RigFault):
            self._unplugged |= self._settings.serial not in attached(self._context)
            if self._restarts < _RESTARTS or self._unplugged:
                self._restarts += 1
                with suppress(RuntimeError):
                    self._pipeline.stop()
                self._start()
                self._unplugged = False

    def _take(self, frames: Any) -> None:
        """Only the newest pair is held, so the SDK's pool of 16 buffers cannot run out."""
        colour, depth = frames.get_color_frame(), frames.get_depth_frame()
        if not colour or not depth:
            return
        numbers = colour.get_frame_number(), depth.get_frame_number()
        # The pipeline repeats a stream's last frame while the other goes on.
        if any(map(int.__eq__, numbers, self._numbers)):
            return
        self._numbers = numbers
        if colour.get_frame_timestamp_domain() == self._rs.timestamp_domain.hardware_clock:
            taken = time.time_ns() - _UNKNOWN_DELAY
        else:
            taken = int(min(colour.get_timestamp(), depth.get_timestamp()) * 1e6)
        self._arrive(frames, taken)

    def _colour(self, exposure: Any) -> Array:
        return np.asarray(exposure.get_color_frame().get_data())

    def _metres(self, exposure: Any) -> Array:
        unit = np.float32(exposure.get_depth_frame().get_units())
        return np.asarray(self._align.process(exposure).get_depth_frame().get_data()) * unit

    def _silence(self) -> str:
        fix = "Unplug it and plug it in again" if self._restarts >= _RESTARTS else "Check its cable"
        return f"camera {self._settings.serial} sends no frames. {fix}."
