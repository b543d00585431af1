"""A RealSense that exists in software: frames given to it come out of a real pipeline."""

from typing import Any

from toyblocks_ros.arrays import Array
from toyblocks_ros.drivers.realsense import new_context
from toyblocks_ros.drivers.sdk import load_sdk
from toyblocks_ros.world.optics import Intrinsics


def _filled(struct: Any, **fields: object) -> Any:
    for name, value in fields.items():
        setattr(struct, name, value)
    return struct


class SoftwareDevice:
    """Only its own `context` sees it. `unit` is the metres in one step of raw depth."""

    def __init__(
        self,
        serial: str,
        model: str,
        lens: Intrinsics,
        fps: int,
        unit: float,
        distortion: tuple[float, ...] = (0,) * 5,
    ) -> None:
        self._rs = rs = load_sdk("pyrealsense2")
        self.unit, self._sent = unit, 0
        self._device = rs.software_device()
        self._device.register_info(rs.camera_info.name, model)
        self._device.register_info(rs.camera_info.serial_number, serial)
        self._device.register_info(rs.camera_info.usb_type_descriptor, "3.2")
        size = {"width": lens.width, "height": lens.height}
        pinhole = {"fx": lens.fx, "fy": lens.fy, "ppx": lens.cx, "ppy": lens.cy, **size}
        kinds = [
            ("Stereo Module", rs.stream.depth, rs.format.z16, 2, [0] * 5),
            ("RGB Camera", rs.stream.color, rs.format.rgb8, 3, list(distortion)),
        ]
        self._streams: list[tuple[Any, Any]] = []
        for uid, (name, kind, layout, bpp, coeffs) in enumerate(kinds):
            own = _filled(
                rs.intrinsics(), model=rs.distortion.brown_conrady, coeffs=coeffs, **pinhole
            )
            stream = _filled(rs.video_stream(), type=kind, fmt=layout, bpp=bpp, uid=uid, index=0)
            sensor = self._device.add_sensor(name)
            self._streams.append(
                (
                    sensor,
                    sensor.add_video_stream(_filled(stream, fps=fps, intrinsics=own, **size), True),
                )
            )
        (stereo, depth), (_, colour) = self._streams
        stereo.add_read_only_option(rs.option.depth_units, unit)
        same = rs.extrinsics()
        same.rotation, same.translation = [1, 0, 0, 0, 1, 0, 0, 0, 1], [0, 0, 0]
        depth.register_extrinsics_to(colour, same)

        # The device vanishes from the context unless the list that announced it stays referenced.
        self.context, announced = new_context(), []
        self.context.set_devices_changed_callback(
            lambda event: announced.append(event.get_new_devices())
        )
        self._device.add_to(self.context)
        self._announced = announced

    def send(self, colour: Array, depth: Array, taken: int) -> None:
        """RGB and raw depth, exposed at a time of day in nanoseconds."""
        self._sent += 1
        for (sensor, profile), pixels in zip(self._streams, (depth, colour), strict=True):
            frame = self._rs.software_video_frame()
            frame.bpp, frame.stride = pixels.strides[1], pixels.strides[0]
            frame.pixels, frame.profile = pixels, profile.as_video_stream_profile()
            frame.timestamp, frame.domain = taken / 1e6, self._rs.timestamp_domain.global_time
            frame.frame_number, frame.depth_units = self._sent, self.unit
            sensor.on_video_frame(frame)
