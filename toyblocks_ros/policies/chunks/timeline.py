"""The targets that are playing, and how a new chunk takes over from them. Time is in ticks."""

import math

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot import fr3

_JOIN = 8  # Ticks over which the difference between two chunks fades out.
_REMEMBERED = 2000


class Timeline:
    """Rows of eight joints and the play mode, one a tick, up to the tick `last`.

    Beside each row stands the policy's own clock, in actions. That stops when the arm has no
    targets, so a chunk only ever loses the actions that the arm has really gone through.
    """

    def __init__(self, rate: float) -> None:
        self._per_tick = rate * fr3.DT
        self._ticks, self._rows = np.array([-1]), np.zeros((1, 9))
        self._clock = np.zeros(2)  # At the start of each row's tick, and the end of the last one's.
        self.moving = 0  # Ticks that have been given a target.

    @property
    def last(self) -> int:
        return int(self._ticks[-1])

    def played(self, tick: float) -> float:
        """How many actions are over when a tick begins."""
        index = int(np.searchsorted(self._ticks, math.floor(tick)))
        within = tick % 1 if index < len(self._ticks) and self._ticks[index] <= tick else 0
        return float(np.interp(index + within, np.arange(len(self._clock)), self._clock))

    def row(self, tick: int) -> Array:
        """The newest row at a tick."""
        return self._rows[max(int(np.searchsorted(self._ticks, tick, "right")) - 1, 0)]

    def add(
        self,
        chunk: Array,
        observed: float,
        now: int,
        resting: Array,
        speed: float,
        join: bool,
    ) -> Array:
        """Put a chunk in from the next tick on, and return the joints to play from `now` on.

        Its first action belongs to the time `observed`. `resting` is the command that holds when
        nothing is playing.
        """
        playing = self.last >= now
        here = self.row(now)[:8] if playing else resting
        before = self.row(now - 1)[:8] if playing and now - 1 in self._ticks else here
        begun = self.played(now + 1)
        skipped = begun - self.played(observed)
        left = len(chunk) - 1 - skipped
        stride = self._per_tick * speed
        places = skipped + stride * np.arange(math.ceil(left / stride - 1e-9) + 1)
        rows = _sample(chunk, places)
        if join and len(rows):
            # Keeping its speed must not carry a joint past where either chunk would take it.
            both = np.vstack([here[:7], self._rows[self._ticks > now, :7], rows[:, :7]])
            joined = rows[:, :7] + _fading(here[:7], (here - before)[:7], rows[:, :7])
            rows[:, :7] = joined.clip(both.min(axis=0), both.max(axis=0))

        kept = int(np.searchsorted(self._ticks, now, "right"))
        self.moving += len(rows) - (len(self._ticks) - kept)
        ends = np.minimum(places + stride, len(chunk)) - skipped + begun
        start = max(kept - _REMEMBERED, 0)
        self._ticks = np.append(self._ticks[start:kept], now + 1 + np.arange(len(rows)))
        self._rows = np.vstack([self._rows[start:kept], rows])
        self._clock = np.append(self._clock[start : kept + 1], ends)
        return np.vstack([here, rows[:, :8]])


def _sample(chunk: Array, places: Array) -> Array:
    """The arm moves evenly between actions. The gripper and the mode change in steps."""
    places = places.clip(max=len(chunk) - 1)
    earlier = np.floor(places + 1e-9).astype(int)
    rows, later = chunk[earlier], chunk[(earlier + 1).clip(max=len(chunk) - 1)]
    rows[:, :7] += (places - earlier)[:, None] * (later - rows)[:, :7]
    return rows


def _fading(position: Array, velocity: Array, rows: Array) -> Array:
    """What to add to rows for them to go on from a position and velocity, one tick before."""
    pace = rows[min(1, len(rows) - 1)] - rows[0]
    share = (np.arange(1, len(rows) + 1)[:, None] / _JOIN).clip(max=1)
    gap = position - (rows[0] - pace)
    return (1 - share) ** 2 * (gap * (1 + 2 * share) + (velocity - pace) * _JOIN * share)
