"""Counting what becomes of a policy's actions, and noticing when they get the arm nowhere."""

import logging
from collections import Counter

import numpy as np

from toyblocks_ros.graph import topics
from toyblocks_ros.graph.cell import Cell
from toyblocks_ros.graph.messages import ActionCounts, ChunkReport
from toyblocks_ros.policies.chunks.timeline import Timeline
from toyblocks_ros.robot import fr3

_STALL = 5.0  # Seconds of playing for which no joint has moved by more than this:
_STILL = np.array([*[0.02] * 7, 0.003])


class Ledger:
    def __init__(self, cell: Cell, timeline: Timeline, rate: float) -> None:
        self._cell, self._timeline, self._rate = cell, timeline, rate
        self.chunks = self.received = self.idle = 0
        self.dropped: Counter[str] = Counter()
        self._stalls = self._moved_at = 0
        self._warned, self._pose = False, np.full(8, np.inf)

    def report(self, observed: int) -> None:
        cell, line = self._cell, self._timeline
        now = cell.now // fr3.TICK
        executed, scheduled = line.played(now + 1), line.played(line.last + 1)
        moving = line.moving - max(line.last - now, 0)
        if (np.abs(cell.measured - self._pose) > _STILL).any():
            self._pose, self._moved_at, self._warned = cell.measured, moving, False
        stalled = not self._warned and (moving - self._moved_at) * fr3.DT >= _STALL
        self._stalls += stalled
        counts = ActionCounts(
            chunks=self.chunks,
            received=self.received,
            executed=round(executed),
            discarded=self.received - round(scheduled),
            dropped=dict(self.dropped),
            moving_s=round(moving * fr3.DT, 2),
            idle_s=round(self.idle * fr3.DT, 2),
            pace=round(min(scheduled / self._rate / (line.moving * fr3.DT), 1), 3) if moving else 1,
            stalls=self._stalls,
        )
        report = ChunkReport(id=cell.lease, stamp=cell.now, observed=observed, counts=counts)
        cell.outbox.put(topics.CHUNK, report)
        if stalled:
            self._warned = True
            logging.getLogger(__name__).warning(
                f"The policy has stalled: the arm has not moved for {_STALL:.0f} s. Actions: "
                f"{counts.received} received, {counts.executed} executed, "
                f"{counts.discarded} discarded."
            )
