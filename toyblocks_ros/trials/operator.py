"""The person at the rig, through the controlling terminal, which `ros2 launch` leaves reachable."""

import os
import select
import termios
import tty

from toyblocks_ros.errors import InputError, ToyblocksError
from toyblocks_ros.graph.ticking import next_tick
from toyblocks_ros.robot import fr3

ENTER = "\n"


def _open() -> int:
    try:
        return os.open("/dev/tty", os.O_RDWR)
    except OSError:
        raise InputError(
            "this needs an operator, and there is no terminal. Start it in one."
        ) from None


def check_terminal() -> None:
    os.close(_open())


class Terminal:
    def __init__(self) -> None:
        self._line = _open()
        self._before = termios.tcgetattr(self._line)
        tty.setcbreak(self._line)

    def tell(self, text: str) -> None:
        """Keys pressed before a question are not its answer, so they are thrown away."""
        termios.tcflush(self._line, termios.TCIFLUSH)
        os.write(self._line, f"\n{text}\n".encode())

    def key(self, wait: float | None = 0) -> str | None:
        if not select.select([self._line], [], [], wait)[0]:
            return None
        if not (pressed := os.read(self._line, 1)):
            raise ToyblocksError("the operator's terminal has closed")
        return pressed.decode("latin-1").lower().replace("\r", ENTER)

    def confirm(self, text: str, keys: str = ENTER) -> str:
        """Ask, outside any node."""
        self.tell(text)
        while (pressed := self.key(wait=None)) is None or pressed not in keys:
            pass
        return pressed

    async def ask(self, text: str, keys: str = ENTER) -> str:
        self.tell(text)
        while (pressed := self.key(wait=fr3.DT / 2)) is None or pressed not in keys:
            await next_tick()
        return pressed

    def close(self) -> None:
        termios.tcsetattr(self._line, termios.TCSANOW, self._before)
        os.close(self._line)
