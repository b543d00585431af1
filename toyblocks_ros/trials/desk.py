"""The trial logger's side of the console: what the page shows, and what its operator has asked.

The server's threads read these attributes and call the methods that take no tick. Each change is
one assignment, so no tick waits for a page.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

from toyblocks_ros.graph import topics
from toyblocks_ros.graph.node import Mail
from toyblocks_ros.graph.ticking import next_tick
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.faults import Fault
from toyblocks_ros.trials.improvise import Wish
from toyblocks_ros.trials.operator import ENTER, Terminal
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import Trial
from toyblocks_ros.trials.stagehand import GO
from toyblocks_ros.world.layout import Cube

LOST = 1.5  # Seconds without a sign of life from any page.


class Question(NamedTuple):
    id: int
    text: str
    keys: str


class Desk:
    """`brake` reaches the control node at once, where a tick of the logger could come too late."""

    def __init__(self, run: Run, terminal: Terminal | None) -> None:
        self._run, self._terminal = run, terminal
        self.brake: Callable[[], object] = lambda: None
        self.latest: dict[topics.Topic[Any], Any] = {}
        self.now = 0
        self.question: Question | None = None
        self.trial: Trial | None = None
        self.ghost: list[Cube] = []
        self.paused, self.finished, self.taking_wishes = True, False, False
        self.notice = ""
        self.heard: dict[object, float] = {}  # When each open page last answered.
        self._ids, self._due = count(1), 0.0
        self._answer: tuple[int, str] | None = None
        self._wish: Wish | None = None
        self._stops = self._stopped = 0

    def stop(self) -> None:
        self.brake()
        self._stops += 1

    def answer(self, question: int, key: str) -> None:
        self._answer = question, key

    def wish(self, wish: Wish) -> None:
        if self.taking_wishes:
            self._wish = wish

    def tick(self, now: int, inbox: Mail, outbox: Mail) -> Fault | None:
        """Why the arm has to stop, if it has to."""
        self.now, self.latest = now, self.latest | dict(inbox) | dict(outbox)
        twin, status = self._run.rig.kind == "twin", self.latest.get(topics.CONTROL_STATUS)
        if twin:  # It would outrun whoever is watching.
            time.sleep(max(self._due - time.monotonic(), 0))
            self._due = max(self._due, time.monotonic() - fr3.DT) + fr3.DT
        if (stops := self._stops) != self._stopped:
            self._stopped = stops
            return Fault(cause="operator_stop", detail="the console's stop was pressed")
        watched = any(time.monotonic() - when < LOST for when in [*self.heard.values()])
        if not twin and status and status.lease and not watched:
            return Fault(cause="console", detail="the console's page was lost")
        return None

    def key(self) -> str | None:
        return self._terminal.key() if self._terminal else None

    async def ask(self, text: str, keys: str = ENTER) -> str:
        """On the page and on any terminal. An answer counts only for the question that it saw."""
        self.question = question = Question(next(self._ids), text.lstrip("\a"), keys)
        if self._terminal:
            self._terminal.tell(text)
        try:
            while not self._wish:
                asked, key = self._answer or (None, None)
                pressed = key if asked == question.id else self.key()
                if pressed and pressed in list(keys):
                    self.notice = ""
                    return pressed
                await next_tick()
            return ""
        finally:
            self.question = None

    async def pause(self, wishes: bool) -> Wish | None:
        """Hold the run if it is paused or over, until it is to go on or something is wished."""
        self._wish, self.taking_wishes = None, wishes and (self.paused or self.finished)
        if self.finished:
            await self.ask("The run is over. Review its trials, and press Q to close.", "q")
        elif self.paused:
            await self.ask(f"The run is paused.\n{GO}")
        self.taking_wishes, wish, self._wish = False, self._wish, None
        self.paused, self.notice = wish is not None, "" if wish else self.notice
        return wish

    async def confirm(self, what: str) -> bool:
        return await self.ask(f"{what} N: not now.\n{GO}", f"{ENTER}n") != "n"

    @contextmanager
    def laying_out(self, trial: Trial) -> Iterator[None]:
        run, self.trial = self._run, trial
        self.latest = {k: v for k, v in self.latest.items() if k is not topics.FROM_LOGGER.blocks}
        self.ghost = run.setup.scenes[trial.scene].lay_out(run.blocks, run.area)
        try:
            yield
        finally:
            self.ghost = []
