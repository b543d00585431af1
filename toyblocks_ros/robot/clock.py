"""The time of a rig that does not wait for the software."""

import time
from typing import Protocol

from toyblocks_ros.robot.fr3 import SECOND


class Clock(Protocol):
    def now(self) -> int:
        """Nanoseconds."""


class WallClock:
    """The time of day, as it was at the start, carried on by a clock that cannot be set."""

    def __init__(self) -> None:
        self._offset = time.time_ns() - time.monotonic_ns()

    def now(self) -> int:
        return time.monotonic_ns() + self._offset


def sleep_until(clock: Clock, stamp: int, at_most: float) -> bool:
    """Wait for a clock that may run slow. False if `at_most` wall seconds were not enough."""
    deadline = time.monotonic() + at_most
    while (left := stamp - clock.now()) > 0:
        if time.monotonic() > deadline:
            return False
        time.sleep(left / SECOND)
    return True
