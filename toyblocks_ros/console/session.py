"""One page's dealings: what it is told, and what it may ask for."""

import random
import time
from base64 import b64encode
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Literal

from pydantic import BaseModel, Field

from toyblocks_ros.console.live import live_state
from toyblocks_ros.errors import describe
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.trials import regrades, spot_checks
from toyblocks_ros.trials.desk import Desk
from toyblocks_ros.trials.evidence import evidence
from toyblocks_ros.trials.improvise import Wish
from toyblocks_ros.trials.regrades import Grade
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.summary import rate_of

_FILES = ("trials.jsonl", "regrades.jsonl", spot_checks.FILE)


class Command(BaseModel):
    do: Literal["taken", "stop", "answer", "pause", "wish", "show", "regrade", "sample", "check"]
    question: int = 0
    key: str = ""
    trial: str = ""
    grade: Grade | None = None
    reason: str = Field("", max_length=2000)
    wish: Wish = Wish()


class Session:
    """Whatever reads or writes the run's files is done beside, so that no stop waits for it."""

    def __init__(self, run: Run, desk: Desk | None) -> None:
        self._run, self._desk = run, desk
        self.notice = ""
        self._beside, self._jobs = ThreadPoolExecutor(1), list[Future[dict[str, Any]]]()
        self._shown: dict[str, int] = {}
        self._sizes: list[int] | None = None
        self._sample: Verdict | None = None

    def obey(self, message: str | bytes) -> bool:
        """True if the page has only said that it is ready for more."""
        command, desk = Command.model_validate_json(message), self._desk
        if command.do in ("show", "regrade", "sample", "check"):
            self._jobs.append(self._beside.submit(self._review, command))
        elif desk and command.do == "taken":
            desk.heard[self] = time.monotonic()
        elif desk and command.do == "stop":
            desk.stop()
        elif desk and command.do == "answer":
            desk.answer(command.question, command.key)
        elif desk and command.do == "pause":
            desk.paused = True
        elif desk:
            desk.wish(command.wish)
        return command.do == "taken"

    def close(self) -> None:
        if self._desk:
            self._desk.heard.pop(self, None)
        self._beside.shutdown(wait=False)

    def news(self) -> dict[str, Any]:
        news: dict[str, Any] = {"live": self._desk and live_state(self._run, self._desk)}
        for name, camera in topics.CAMERA.items() if self._desk else ():
            frame = self._desk.latest.get(camera.video) if self._desk else None
            if frame and frame.stamp != self._shown.get(name):
                self._shown[name], news[name] = frame.stamp, _address(frame.data)
        paths = (self._run.folder / name for name in _FILES)
        if (sizes := [path.stat().st_size for path in paths if path.exists()]) != self._sizes:
            self._sizes = sizes
            self._jobs.append(self._beside.submit(self._results))
        while self._jobs and self._jobs[0].done():
            error = (job := self._jobs.pop(0)).exception()
            news |= {"notice": describe(error)} if error else job.result()
        notice, self.notice = self.notice, ""
        return news | ({"notice": notice} if notice else {})

    def _results(self) -> dict[str, Any]:
        """A comparison's are pooled, and have no cause, which could give a policy away."""
        run, judged = self._run, self._run.listed()
        graded, reasons = regrades.applied(run.folder, judged), regrades.read(run)
        reason = {each.log: each.reason for each in reasons}
        rows = [
            {
                "id": now.id,
                "goal": now.word,
                "outcome": now.outcome,
                "judged": first.outcome,
                "cause": None if run.setup.blind else first.cause,
                "reason": reason.get(now.log),
                "counted": not now.rehearsal,
                "finished": now.finished,
            }
            for first, now in zip(judged, graded, strict=True)
        ]
        rate = rate_of([each for each in graded if not each.rehearsal])
        agreed, checked = spot_checks.agreement(run.folder, judged)
        about = {"planned": len(run.setup.trials), "agreed": agreed, "checked": checked}
        about |= {"pooled": run.setup.blind}
        return {"results": dict(rate) | about | {"rig": run.rig.description, "rows": rows}}

    def _review(self, command: Command) -> dict[str, Any]:
        run = self._run
        if command.do == "regrade" and command.grade:
            regrades.append(run, command.trial, command.grade, command.reason)
            return {"notice": f"{command.trial} now counts as a {command.grade}.", "picture": None}
        if command.do == "check" and command.grade and self._sample:
            spot_checks.append(run.folder, self._sample, command.grade)
        if command.do in ("sample", "check"):
            left = spot_checks.unchecked(run.folder, run.listed())
            self._sample = shown = random.choice(left) if left else None
        else:
            self._sample = None
            shown = next((each for each in run.listed() if each.id == command.trial), None)
        if shown is None:
            return {"notice": "No such trial is left.", "picture": None}
        about = {"goal": shown.word, "trial": None if self._sample else shown.id}
        return {"picture": about | {"image": _address(evidence(run.folder, shown))}}


def _address(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
