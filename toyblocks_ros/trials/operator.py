"""The person at the rig, through the controlling terminal, which `ros2 launch` leaves reachable."""

import os
import select
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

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


@contextmanager
def _while_open() -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, termios.error):
        raise ToyblocksError("the operator's terminal has closed") from None


def check_terminal() -> None:
    os.close(_open())


class Paused(Exception):
    """The operator has paused the run while it waited for a scene."""


class Operator(Protocol):
    paused: bool

    def key(self) -> str | None:
        """A key that was pressed, which while the arm moves stops it."""

    async def ask(self, text: str, keys: str = ENTER) -> str:
        """Wait for one of the keys."""


class Terminal:
    paused = False

    def __init__(self) -> None:
        self._line = _open()
        self._before = termios.tcgetattr(self._line)
        self._take_keys()

    def _take_keys(self) -> None:
        """Every key but Ctrl-C arrives at once. Ctrl-Z would freeze control in mid-move."""
        tty.setcbreak(self._line)
        mode = termios.tcgetattr(self._line)
        mode[tty.IFLAG] &= ~termios.IXON
        mode[tty.CC][termios.VSUSP] = mode[tty.CC][termios.VQUIT] = b"\0"
        termios.tcsetattr(self._line, termios.TCSAFLUSH, mode)

    def tell(self, text: str) -> None:
        """Keys pressed before a question are not its answer, so they are thrown away."""
        with _while_open():
            self._take_keys()
            os.write(self._line, f"\n{text}\n".encode())

    def key(self, wait: float | None = 0) -> str | None:
        if not select.select([self._line], [], [], wait)[0]:
            return None
        with _while_open():
            if not (pressed := os.read(self._line, 1)):
                raise EOFError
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
        with suppress(termios.error):
            termios.tcsetattr(self._line, termios.TCSANOW, self._before)
        os.close(self._line)
