"""One trial while it is open: its log, and the verdict so far."""

from contextlib import suppress
from typing import Any

from toyblocks_ros.graph import topics
from toyblocks_ros.graph.node import Mail
from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.robot import fr3
from toyblocks_ros.trials.health import Health
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import Trial


class Recording:
    """`fields` collects what the verdict will say."""

    def __init__(self, run: Run, trial: Trial, now: int) -> None:
        self._run = run
        log, self._log = run.begin(trial)
        self.name = log.removesuffix(".mcap")
        self._opened = now + fr3.TICK  # Anything stamped earlier is of the last trial.
        self.health = Health(self._opened, run.setup.rig.video_hz)
        self.fields: dict[str, Any] = {"id": self.name, "log": log, **run.setup.names(trial)}

    def write(self, now: int, mail: Mail) -> None:
        for topic, message in mail:
            if topic is topics.LAY_OUT or (message.stamp >= self._opened):
                self._log.write(now, topic, message)
                self.health.note(topic, message)

    def conclude(self, now: int, **fields: Any) -> Verdict:
        """End the log with the verdict, and list it in the run."""
        verdict = Verdict(stamp=now, **self.fields | self.health.fields(now) | fields)
        self._log.write(now, topics.VERDICT, verdict)
        self._log.close()
        self._run.append(verdict)
        return verdict

    def abandon(self, now: int, **fields: Any) -> Verdict:
        """List the verdict of a trial whose log can no longer be written."""
        verdict = Verdict(stamp=now, **self.fields | self.health.fields(now) | fields)
        self._log.abandon()
        with suppress(OSError):
            self._run.append(verdict)
        return verdict
