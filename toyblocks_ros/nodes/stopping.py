"""How the processes of a run learn that it has to stop, and why. Standard library only."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_STUCK = 1.0  # Seconds. One Ctrl-C arrives twice within this: from the terminal and the parent.
INTERRUPTED = "interrupted by the operator"


@contextmanager
def interruptible() -> Iterator[None]:
    """Have SIGTERM end the work as Ctrl-C does."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


class Stop:
    """The first cause that anyone gives is the run's. It is kept in a file that all can read."""

    def __init__(self, folder: Path, child: bool = False) -> None:
        """A `child` also stops when it loses the process that started it."""
        self._note = folder / ".stopping"
        self._parent = os.getppid() if child else None
        self._signalled: float | None = None

    def blame(self, cause: str) -> None:
        with suppress(OSError), self._note.open("x", encoding="utf-8") as file:
            file.write(cause)

    def blame_exit(self, process: str, status: int) -> None:
        """Blame a process for ending, unless it ended well."""
        if status:
            how = (
                f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            )
            self.blame(f"{process} {how}")

    @property
    def blamed(self) -> bool:
        return self._note.exists()

    @property
    def cause(self) -> str:
        with suppress(FileNotFoundError):
            return self._note.read_text(encoding="utf-8")
        return INTERRUPTED

    def clear(self) -> None:
        self._note.unlink(missing_ok=True)

    @property
    def asked(self) -> bool:
        """Whether this process should stop."""
        if self._signalled is None and self._parent not in (None, os.getppid()):
            self.blame("the process that started the run has gone")
            return True
        return self._signalled is not None

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Turn signals into `asked`, so that work stops between ticks and no file is left torn.

        A later signal breaks into a tick that is stuck.
        """

        def note(*_: object) -> None:
            if self._signalled is None:
                self._signalled = time.monotonic()
            elif time.monotonic() - self._signalled > _STUCK:
                self._signalled = time.monotonic()
                raise KeyboardInterrupt

        signals = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As `nohup` leaves it.
            signals.append(signal.SIGHUP)
        before = [signal.signal(number, note) for number in signals]
        try:
            yield
        finally:
            for number, handler in zip(signals, before, strict=True):
                signal.signal(number, handler)
