"""The 2F-85 over Modbus RTU. A thread does the talking, so no caller ever waits for the wire."""

import logging
import os
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from toyblocks_ros.drivers.sdk import load_sdk
from toyblocks_ros.errors import InputError
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.clock import Clock
from toyblocks_ros.robot.faults import DISARMED, Fault, RigFault
from toyblocks_ros.robot.rig import GripperSettings

DEVICE, REQUEST, STATUS = 9, 1000, 2000
ACTIVATE, GO_TO = 0x0100, 0x0800
# Counts against widths, speeds and forces. Real fingers stop short of 0 and of 255.
COUNTS, WIDTHS = (3, 230), (fr3.OPEN, 0.0)
SPEEDS, FORCES = (0.02, 0.15), (20.0, 235.0)

_PAUSE, _TIMEOUT, _TRIES = 0.005, 0.1, 3
_STALE = 0.2
_ACTIVATION = 8.0
_FAULTS = {
    8: "it is too hot", 10: "its voltage is low", 11: "it is releasing automatically",
    12: "it has an internal fault", 13: "its activation failed", 14: "it drew too much current",
    15: "it has released automatically",
}  # fmt: skip


class Status(NamedTuple):
    """One reply, and the rig's time at which it came."""

    flags: int
    fault: int
    echo: int
    position: int
    at: int

    @property
    def activated(self) -> bool:
        return self.flags & 0x31 == 0x31 and self.fault < 10


def check_port(settings: GripperSettings) -> None:
    if not settings.port.exists():
        raise InputError(
            f"the gripper's port {settings.port} does not exist. Look in /dev/serial/by-id."
        )
    if not os.access(settings.port, os.R_OK | os.W_OK):
        raise InputError(
            f"no permission for the gripper's port {settings.port}. "
            "Run `sudo usermod -aG dialout $USER`, and log in again."
        )


class RobotiqGripper:
    """Connects at once. Activation runs the fingers' full stroke, so only `recover` does it."""

    def __init__(self, settings: GripperSettings, clock: Clock) -> None:
        check_port(settings)
        load_sdk("serial")
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # It logs every silent poll.
        self._settings, self._clock = settings, clock
        self._errors = (load_sdk("pymodbus").ModbusException, OSError)
        self._client = load_sdk("pymodbus.client").ModbusSerialClient(
            str(settings.port), baudrate=115200, timeout=_TIMEOUT, retries=0
        )
        self._wire, self._closing = threading.Lock(), threading.Event()
        try:
            self.status = self._insist()
        except RigFault:
            self._client.close()
            raise
        self._armed = self._was_silent = False
        self._width: float | None = None
        self._target: int | None = None
        self._thread = threading.Thread(target=self._talk, daemon=True)
        self._thread.start()

    def read(self) -> tuple[float, float]:
        status, target = self.status, self._target
        # The contact bits are of the last request that the gripper has echoed.
        moving = target is not None and (status.echo != target or not status.flags >> 6)
        rate = self._settings.speed * np.sign(status.position - (target or 0)) if moving else 0.0
        return float(np.interp(status.position, COUNTS, WIDTHS)), float(rate)

    @property
    def age(self) -> float:
        """Of the last reply, in seconds."""
        return (self._clock.now() - self.status.at) / fr3.SECOND

    @property
    def holding(self) -> bool:
        return self.status.echo == self._target and self.status.flags >> 6 == 2

    def command(self, width: float) -> None:
        """The first width is where the fingers already are. Sending it would loosen their grip."""
        if self._width not in (None, width) and self._armed:
            count = round(np.interp(width, WIDTHS[::-1], COUNTS[::-1]))
            self._target = {COUNTS[0]: 0, COUNTS[1]: 255}.get(count, count)
        self._width = width

    def fault(self) -> Fault | None:
        status, port = self.status, self._settings.port
        if self._was_silent or self.age > _STALE:
            return Fault(
                cause="gripper",
                detail=f"the gripper on {port} fell silent. Check its cable and power.",
            )
        if not self._armed:
            return DISARMED
        if status.fault in _FAULTS or not status.activated:
            why = _FAULTS.get(status.fault, "it is no longer activated")
            return Fault(
                cause="gripper", detail=f"the gripper stopped with fault {status.fault}: {why}"
            )
        return None

    def recover(self) -> bool:
        if self.fault() is None:
            return False
        with self._wire:
            self.status = self._insist()
            if moved := not self.status.activated:
                self._armed, self._width, self._target = False, None, None
                self._activate()
            # A request that never arrived is forgotten, and not carried out now.
            if lost := self._target not in (None, self.status.echo):
                self._width = self._target = None
            self._armed, self._was_silent = True, False
        return moved or lost

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._client.close()

    def _activate(self) -> None:
        deadline = time.monotonic() + _ACTIVATION
        for request in (0, ACTIVATE):
            self._insist([request, 0, 0])
        while not (status := self._insist()).activated:
            if time.monotonic() > deadline or status.fault == 13:
                raise RigFault(
                    "gripper",
                    f"the gripper did not activate (status {status.flags:#04x}, fault "
                    f"{status.fault}). Clear its fingers, and check its 24 V supply.",
                )
        self.status = status

    def _talk(self) -> None:
        while not self._closing.wait(_PAUSE):
            with self._wire, suppress(*self._errors):
                target, request = self._target, None
                if target is not None and (
                    target != self.status.echo or not self.status.flags & GO_TO >> 8
                ):
                    speed = round(np.interp(self._settings.speed, SPEEDS, (0, 255)))
                    force = round(np.interp(self._settings.force, FORCES, (0, 255)))
                    request = [ACTIVATE | GO_TO, target, speed << 8 | force]
                # When the line or the power comes back, the fingers must not move unasked.
                self._was_silent |= self.age > _STALE
                ready = self.status.activated and not self._was_silent
                self.status = self._exchange(request if ready else None)

    def _insist(self, request: list[int] | None = None) -> Status:
        for _ in range(_TRIES):
            time.sleep(_PAUSE)
            with suppress(*self._errors):
                return self._exchange(request)
        raise RigFault(
            "gripper",
            f"no valid reply from a gripper on {self._settings.port} in {_TRIES} tries. Check its "
            "power and cable, and that no other program has the port.",
        )

    def _exchange(self, request: list[int] | None) -> Status:
        if request is not None:
            self._client.write_registers(REQUEST, request, device_id=DEVICE)
            time.sleep(_PAUSE)
        reply = self._client.read_input_registers(STATUS, count=3, device_id=DEVICE)
        if reply.isError() or len(reply.registers) != 3:
            raise OSError("the gripper refused the request")
        first, second, third = reply.registers
        return Status(first >> 8, second >> 8 & 0x0F, second & 0xFF, third >> 8, self._clock.now())
