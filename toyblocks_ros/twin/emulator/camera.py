"""The twin's cameras as RealSense software devices, read by the real driver."""

import threading
import time
from contextlib import closing

import cv2
import numpy as np

from toyblocks_ros.calibration.boards import Board
from toyblocks_ros.calibration.format import Calibration
from toyblocks_ros.drivers.realsense import RealSenseCamera
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.clock import sleep_until
from toyblocks_ros.robot.devices import Frame
from toyblocks_ros.robot.rig import CameraName, CameraSettings, Rig
from toyblocks_ros.twin.camera import TwinCamera
from toyblocks_ros.twin.emulator.link import Link
from toyblocks_ros.twin.emulator.software_device import SoftwareDevice
from toyblocks_ros.twin.render import Renderer
from toyblocks_ros.world.blocks import BlockSet

Scenery = tuple[Calibration, BlockSet, Board | None]

PERIOD = 2 * fr3.TICK
_MODELS = {"front": ("Emulated D435", 0.001), "wrist": ("Emulated D405", 0.0001)}


class EmulatedCamera(RealSenseCamera):
    """Two cores cannot render full frames all the time. So until one is asked for, the device
    streams the small video frame enlarged, with no depth."""

    def __init__(
        self,
        name: CameraName,
        settings: CameraSettings,
        rig: Rig,
        scene: Scenery,
        link: Link,
    ) -> None:
        self._name, self._link = name, link
        model, unit = _MODELS[name]
        own = link.devices.camera(name)
        self._device = SoftwareDevice(str(own.serial), model, rig.intrinsics(name), own.fps, unit)
        self._wanted = False
        super().__init__(settings, rig.image_width, link, self._device.context)
        self._failure: Exception | None = None
        self._feeder = threading.Thread(target=self._feed, args=(rig, *scene), daemon=True)
        self._feeder.start()

    def capture(self, now: int, after: int) -> Frame | None:
        self._wanted = True
        if (
            self._newest is None
            or not np.asarray(self._newest[1].get_depth_frame().get_data()).any()
        ):
            return None
        frame = super().capture(now, after)
        self._wanted = frame is None or not frame.depth.any()
        return None if self._wanted else frame

    def close(self) -> None:
        self._closing.set()
        self._feeder.join()
        super().close()

    def _silence(self) -> str:
        return str(self._failure or super()._silence())

    def _feed(
        self, rig: Rig, calibration: Calibration, blocks: BlockSet, board: Board | None
    ) -> None:
        try:
            with closing(Renderer(rig, blocks, board)) as renderer:
                self._stream(TwinCamera(self._name, rig, calibration, renderer))
        except Exception as error:
            self._failure = error

    def _stream(self, camera: TwinCamera) -> None:
        link, lens, due = self._link, self.intrinsics, 0
        camera.photograph(link.advance(0))  # The first render is slow.
        blank = np.zeros((lens.height, lens.width), np.uint16)
        while not self._closing.is_set():
            if not sleep_until(link, due, at_most=0.2):
                continue
            truth = link.advance(0)
            due = truth.stamp + PERIOD + 2_000_000
            if not link.injected("front_frozen" if self._name == "front" else "wrist_frozen"):
                if self._wanted:
                    frame = camera.photograph(truth)
                    colour, depth = (
                        frame.colour,
                        frame.depth * np.uint16(round(0.001 / self._device.unit)),
                    )
                else:
                    colour, depth = (
                        cv2.resize(camera.glimpse(truth), (lens.width, lens.height)),
                        blank,
                    )
                # Its age is by the emulator's clock, which may have run slow while it was drawn.
                self._device.send(colour, depth, time.time_ns() - (link.now() - truth.stamp))
            link.set_fed(self._name, link.now())
