"""The emulator's process: the twin's physics at 1 kHz, behind the devices' servers."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from toyblocks_ros.motion.poses import gripper_bases
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.robot.rig import CAMERAS, Devices, Rig
from toyblocks_ros.twin.emulator import link as links
from toyblocks_ros.twin.emulator.arm import PAYLOAD, ArmServer
from toyblocks_ros.twin.emulator.camera import PERIOD
from toyblocks_ros.twin.emulator.gripper import GripperServer
from toyblocks_ros.twin.physics import Physics
from toyblocks_ros.world.blocks import BlockSet

_STEP = 1_000_000
_LINGER = 3.0  # Seconds that a client gets to stop its arm, once the emulator is told to end.


class Emulator:
    def __init__(self, rig: Rig, blocks: BlockSet, folder: Path) -> None:
        self._rig, self._physics = rig, Physics(rig, blocks, emulated=True)
        self._arm, self._gripper = ArmServer(self._physics), GripperServer(self._physics)
        cameras = {
            name: {"serial": f"emulated-{name}", "fps": fr3.SECOND // PERIOD} for name in CAMERAS
        }
        arm = {"address": self._arm.hostname, "payload": PAYLOAD}
        self.devices = Devices.model_validate(
            {"arm": arm, "gripper": {"port": self._gripper.port}, "emulator": folder, **cameras}
        )
        start = time.time_ns() // fr3.TICK * fr3.TICK
        self._link = links.Link.create(folder, self.devices, self._physics.truth(start))
        self._arm.link = self._gripper.link = self._link

    def serve(self, stopped: Callable[[], bool]) -> None:
        while not stopped():
            self._tick()
        deadline = time.monotonic() + _LINGER
        while self._arm.tcp_connected and time.monotonic() < deadline:
            self._tick()

    def close(self) -> None:
        self._arm.cleanup()
        self._gripper.close()
        links.remove(self._link.folder)

    def _tick(self) -> None:
        link, physics, due = self._link, self._physics, time.monotonic()
        if request := link.take_layout():
            physics.lay_out(request)
        if link.injected("guide_to_table"):
            self._arm.guide(self._touching())
        for now in range(link.now() + _STEP, link.now() + fr3.TICK + 1, _STEP):
            self._arm.before_step()
            physics.step()
            self._arm.after_step()
            if now % (4 * _STEP) == 0:
                physics.drive_fingers(4 * _STEP / fr3.SECOND)
                self._gripper.poll(now)
            if now % fr3.TICK == 0:
                link.publish(physics.truth(now))
            link.set_now(now)
            # Never faster than real time, and slower while a camera's renderer is behind.
            due += _STEP / fr3.SECOND
            behind = any(
                PERIOD + 1.5 * fr3.TICK < now - link.fed(name) < 3 * PERIOD for name in CAMERAS
            )
            if (ahead := 0.01 if behind else due - time.monotonic()) > 0:
                time.sleep(ahead)

    def _touching(self) -> np.ndarray:
        """The joints with the fingertips on the middle of the table."""
        height = (
            self._rig.true_table.height
            + fr3.fingertips(self._physics.gripper.read()[0])
            - fr3.PINCH
        )
        joints = Kinematics().inverse(
            gripper_bases(np.array([[0.35, 0, height, 0, 0, 0]]))[0], fr3.HOME
        )
        assert joints is not None
        return joints
