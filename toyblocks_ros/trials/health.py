"""How whole a trial's recording is, and how well the arm kept up."""

from collections import Counter
from typing import Any

import numpy as np

from toyblocks_ros.graph import topics
from toyblocks_ros.graph.verdict import Stream
from toyblocks_ros.robot import fr3
from toyblocks_ros.world.orientations import QUARTER_TURNS

_QUIET = 0.5  # Seconds beyond its period for which a steady stream may pause.


class Health:
    def __init__(self, opened: int, video_hz: float) -> None:
        self._opened = opened
        self._periods: dict[topics.Topic[Any], float] = dict.fromkeys(
            (topics.JOINT_STATES, topics.JOINT_COMMANDS), fr3.DT
        )
        if video_hz:
            self._periods |= {camera.video: 1 / video_hz for camera in topics.CAMERA.values()}
        self.counts: Counter[topics.Topic[Any]] = Counter()
        self._last: dict[topics.Topic[Any], Any] = {}
        self._gaps: Counter[topics.Topic[Any]] = Counter()
        self._lag, self._turns, self._tokens = 0.0, 0, 0

    def note(self, topic: topics.Topic[Any], message: Any) -> None:
        self.counts[topic] += 1
        self._gaps[topic] = max(self._gaps[topic], message.stamp - self._stamp(topic))
        self._last[topic] = message
        self._turns += topic is topics.STEP and message.instruction in QUARTER_TURNS
        self._tokens += message.tokens if topic is topics.TOOL_CALL else 0
        state = self._last.get(topics.JOINT_STATES)
        if topic is topics.JOINT_COMMANDS and state is not None and state.stamp == message.stamp:
            self._lag = max(self._lag, float(np.abs(message.position - state.position)[:7].max()))

    def fields(self, now: int) -> dict[str, Any]:
        """For the verdict."""
        gaps = {
            topic: max(self._gaps[topic], now - self._stamp(topic)) / fr3.SECOND
            for topic in [*self._periods, *self.counts]
        }
        span = (self._stamp(topics.JOINT_COMMANDS) - self._opened + fr3.TICK) / fr3.SECOND
        chunk = self._last.get(topics.CHUNK)
        return {
            "actions": chunk.counts if chunk else None,
            "steps": self.counts[topics.STEP],
            "turns": self._turns,
            "tool_calls": self.counts[topics.TOOL_CALL],
            "tokens": self._tokens,
            "streams": {
                topic.name: Stream(count=self.counts[topic], longest_gap_s=round(gap, 3))
                for topic, gap in gaps.items()
            },
            "incomplete": [
                topic.name
                for topic, period in self._periods.items()
                if gaps[topic] > period + _QUIET
            ],
            "control_hz": round(self.counts[topics.JOINT_COMMANDS] / span, 1),
            "largest_lag": round(self._lag, 4),
        }

    def _stamp(self, topic: topics.Topic[Any]) -> int:
        return int(self._last[topic].stamp) if topic in self._last else self._opened
