"""How the processes of a run learn that it has to stop, and why. Standard library only."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

INTERRUPTED = "interrupted by the operator"


class Stop:
    """The first cause that anyone gives is the run's. It is kept in a file that all can read."""

    def __init__(self, folder: Path) -> None:
        self._note = folder / ".stopping"
        self._parent = os.getppid()
        self._signalled = False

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
        """Whether this process got a signal to stop, or lost the process that started it."""
        return self._signalled or os.getppid() != self._parent

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Turn signals into `asked`, so that work stops between ticks and no file is left torn."""

        def note(*_: object) -> None:
            self._signalled = True

        signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        before = [signal.signal(number, note) for number in signals]
        try:
            yield
        finally:
            for number, handler in zip(signals, before, strict=True):
                signal.signal(number, handler)
