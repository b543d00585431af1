"""The folder in memory through which an emulator shares its clock and truth."""

import hashlib
import os
import shutil
import time
from pathlib import Path

import numpy as np

from toyblocks_ros.errors import InputError
from toyblocks_ros.graph.messages import LayOut, Truth
from toyblocks_ros.robot.rig import CAMERAS, CameraName, Devices
from toyblocks_ros.twin.emulator.injections import INJECTIONS, Injection


def folder_for(owner: Path) -> Path:
    """Where the emulator of a run folder, or of a rig file, keeps its link."""
    return (
        Path("/dev/shm")
        / f"toyblocks_{hashlib.sha256(os.fsencode(owner.resolve())).hexdigest()[:12]}"
    )


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


class Link:
    """It is also the `Clock` of the emulated rig, and its `Stage`."""

    def __init__(self, folder: Path, patience: float = 0) -> None:
        deadline = time.monotonic() + patience
        while not (folder / "stamps").exists():
            if time.monotonic() >= deadline:
                raise InputError(f"no emulator is running in {folder}. Start `toyblocks emulate`.")
            time.sleep(0.02)
        self.folder = folder
        # The clock, each camera's last frame, and when each injected fault ends.
        self._stamps = np.memmap(folder / "stamps", np.int64, "r+").view(np.ndarray)

    @classmethod
    def create(cls, folder: Path, devices: Devices, truth: Truth) -> "Link":
        remove(folder)
        folder.mkdir(mode=0o700)
        _replace(folder / "devices.json", devices.model_dump_json().encode())
        _replace(folder / "truth.json", truth.model_dump_json().encode())
        stamps = np.zeros(1 + len(CAMERAS) + len(INJECTIONS), np.int64)
        stamps[0] = truth.stamp
        _replace(folder / "stamps", stamps.tobytes())
        return cls(folder)

    @property
    def devices(self) -> Devices:
        return Devices.model_validate_json((self.folder / "devices.json").read_bytes())

    def now(self) -> int:
        return int(self._stamps[0])

    def set_now(self, now: int) -> None:
        self._stamps[0] = now

    def fed(self, camera: CameraName) -> int:
        return int(self._stamps[1 + CAMERAS.index(camera)])

    def set_fed(self, camera: CameraName, stamp: int) -> None:
        self._stamps[1 + CAMERAS.index(camera)] = stamp

    def inject(self, fault: Injection, seconds: float) -> int:
        """Start a fault that lasts that long in the emulator's time, and say when it began."""
        now = self.now()
        self._stamps[1 + len(CAMERAS) + INJECTIONS.index(fault)] = now + int(seconds * 1e9)
        return now

    def injected(self, fault: Injection) -> bool:
        return bool(self._stamps[1 + len(CAMERAS) + INJECTIONS.index(fault)] > self._stamps[0])

    def publish(self, truth: Truth) -> None:
        _replace(self.folder / "truth.json", truth.model_dump_json().encode())

    def advance(self, now: int) -> Truth:
        return Truth.model_validate_json((self.folder / "truth.json").read_bytes())

    def lay_out(self, request: LayOut) -> bool:
        _replace(self.folder / "lay_out.json", request.model_dump_json().encode())
        return False

    def take_layout(self) -> LayOut | None:
        path = self.folder / "lay_out.json"
        if not path.exists():
            return None
        taken = path.replace(path.with_suffix(".taken"))
        return LayOut.model_validate_json(taken.read_bytes())


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_suffix(".draft")
    draft.write_bytes(data)
    draft.replace(path)
