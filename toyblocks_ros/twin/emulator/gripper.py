"""The twin's gripper as a 2F-85 on a Modbus RTU line, which is a pseudo-terminal."""

import os
import struct
import tty
from contextlib import suppress
from pathlib import Path

import numpy as np
from pymodbus.framer import FramerRTU  # type: ignore[attr-defined]

from toyblocks_ros.drivers import robotiq
from toyblocks_ros.robot import fr3
from toyblocks_ros.twin.emulator.link import Link
from toyblocks_ros.twin.physics import Physics

_STROKE = 0.7 * fr3.SECOND  # Activation closes the fingers for this long, then opens them.
_STILL_FOR = 0.06 * fr3.SECOND
_SLOW = 0.5 * fr3.SECOND


def _sealed(frame: bytes) -> bytes:
    return frame + FramerRTU.compute_CRC(frame).to_bytes(2, "big")


class GripperServer:
    link: Link

    def __init__(self, physics: Physics) -> None:
        self._physics = physics
        self._line, self._far_end = os.openpty()
        tty.setraw(self._far_end)
        os.set_blocking(self._line, False)
        self.port = Path(os.ttyname(self._far_end))
        self._request = [0, 0, 0]
        self._activating_since: int | None = None
        self._count, self._moved_at = 0, 0
        self._reply: tuple[int, bytes] | None = None

    def poll(self, now: int) -> None:
        self._drive(now)
        with suppress(BlockingIOError):
            frame = os.read(self._line, 256)
            if (
                frame == _sealed(frame[:-2])
                and frame[0] == robotiq.DEVICE
                and not self.link.injected("gripper_silent")
            ):
                reply = _sealed(self._answer(frame, now))
                if self.link.injected("gripper_corrupt"):
                    reply = reply[:-1] + bytes([reply[-1] ^ 0xFF])
                self._reply = self._reply or (
                    int(now + _SLOW * self.link.injected("gripper_slow")),
                    reply,
                )
        if self._reply and now >= self._reply[0]:
            with suppress(BlockingIOError):
                os.write(self._line, self._reply[1])
            self._reply = None

    def close(self) -> None:
        os.close(self._line)
        os.close(self._far_end)

    def _answer(self, frame: bytes, now: int) -> bytes:
        function, address, count = struct.unpack(">BHH", frame[1:6])
        if function == 16 and (address, count) == (robotiq.REQUEST, 3):
            self._request, self._moved_at = list(struct.unpack(">3H", frame[7:13])), now
            if not self._request[0] & robotiq.ACTIVATE:
                self._activating_since = None
            elif self._activating_since is None:
                self._activating_since = now
            return frame[:6]
        if function in (3, 4) and address == robotiq.STATUS and count <= 3:
            return frame[:2] + bytes([2 * count]) + self._status(now)[: 2 * count]
        return bytes([frame[0], function | 0x80, 2])

    def _activated(self, now: int) -> bool:
        done = self._activating_since is not None and now - self._activating_since > 2 * _STROKE
        return done and not self.link.injected("gripper_stuck")

    def _status(self, now: int) -> bytes:
        action, target, _ = self._request
        stage = 3 if self._activated(now) else int(self._activating_since is not None)
        contact = 0
        if action & robotiq.GO_TO and stage == 3 and now - self._moved_at > _STILL_FOR:
            short = int(np.clip(target, *robotiq.COUNTS)) - self._count
            contact = 3 if abs(short) <= 5 else 2 if short > 0 else 1
        return bytes([contact << 6 | stage << 4 | action >> 8 & 0x09, 0, 0, target, self._count, 0])

    def _drive(self, now: int) -> None:
        physics, (action, target, effort) = self._physics, self._request
        count = round(
            np.interp(physics.gripper.read()[0], robotiq.WIDTHS[::-1], robotiq.COUNTS[::-1])
        )
        if abs(count - self._count) > 1:
            self._count, self._moved_at = count, now
        if self._activating_since is not None and not self._activated(now):
            physics.gripper.command(0 if now - self._activating_since < _STROKE else fr3.OPEN)
        elif action & robotiq.GO_TO and self._activated(now):
            physics.gripper.command(float(np.interp(target, robotiq.COUNTS, robotiq.WIDTHS)))
            speed, force = divmod(effort, 256)
            physics.set_gripper(
                float(np.interp(speed, (0, 255), robotiq.SPEEDS)),
                float(np.interp(force, (0, 255), robotiq.FORCES)),
            )
