"""The `maniflow` and `remote` low levels: observe, ask for a chunk, play it, and again."""

from collections import deque
from functools import partial

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph.cell import Sight
from toyblocks_ros.graph.ticking import next_tick
from toyblocks_ros.policies.chunks import conventions
from toyblocks_ros.policies.chunks.conventions import FINISHED, PLAY, BadActions, Observation
from toyblocks_ros.policies.chunks.ledger import Ledger
from toyblocks_ros.policies.chunks.timeline import Timeline
from toyblocks_ros.policies.levels import Context, Misbehaved, Step, StepFailed
from toyblocks_ros.policies.settings import SEED_KEY, TOYBLOCKS_KEYS
from toyblocks_ros.policies.thinking import Thought, whole_ticks
from toyblocks_ros.policies.view import PolicyView
from toyblocks_ros.policies.wire.endpoint import Message
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.rig import CAMERAS

_SLOWEST = 0.8  # Share of full speed.
# Times are in ticks.
_OPEN_LOOP = 25  # The longest that the arm goes without a new observation, as upstream's does.
_SPARE = 3  # By which a chunk should arrive before it is needed.
# How long upstream lets a skill run, for a policy that does not say when it has finished.
_CAPS = {"pick": 237, "place": 204, "flip": 677, "rotate": 518}


class Chunks:
    def __init__(self, context: Context) -> None:
        assert context.card.actions and context.models.low
        self._context, self._cell = context, context.cell
        self._settings, self._model = context.card.actions, context.models.low
        self._line = Timeline(self._settings.rate)
        self._ledger = Ledger(self._cell, self._line, self._settings.rate)
        self._overlapped = self._settings.schedule == "overlapped"
        self._looking = deque[int](maxlen=3)
        self._thinking = deque([whole_ticks(self._settings.latency)], maxlen=3)
        self._begun: int | None = None  # When this skill's first action played.
        self._asked: int | None = None  # The stamp of the request for frames that is under way.

    @property
    def _now(self) -> int:
        return self._cell.now // fr3.TICK

    async def perform(self, step: Step) -> None:
        """Until the skill ends, or for one chunk if the high level is asked before each."""
        if step.pixel is None and step.instruction not in ("place on table", "spell"):
            raise StepFailed(f"'{step.instruction}' needs a point")
        while not await self._one_chunk(step):
            if self._context.card.asks_every_chunk:
                return
        if self._asked is not None:
            self._drop("skill_ended")
        self._begun = None
        self._ledger.report(self._cell.now)

    async def _one_chunk(self, step: Step) -> bool:
        """Returns when it is time to observe again. True once the skill is over."""
        cell, line = self._cell, self._line
        front, wrist = await self._sights()
        observed, began = wrist.stamp / fr3.TICK, self._now
        in_skill = self._begun is not None and self._begun <= observed
        mode = line.row(int(observed))[8] if in_skill else PLAY
        asking = partial(self.ask, step, front, wrist, mode, not self._ledger.chunks)
        thought = Thought(self._context, asking, self._settings.latency)
        due = self._due(observed)
        while not thought.done:
            if self._now >= due and self._asked is None:
                self._asked = cell.ask(*CAMERAS)
            await next_tick()
        self._thinking.append(self._now - began)
        if not self._ledger.chunks:
            self._thinking.popleft()  # The card's figure has served its turn.

        chunk = self._targets(await thought.result(), wrist.joints)
        playable = self._until_finished(chunk, step, observed)
        due, finishing = self._due(observed), len(playable) < len(chunk)
        self._play(playable, observed)
        self._ledger.received += len(chunk)
        self._ledger.report(wrist.stamp)
        if last := finishing and due + self._turnaround > line.last:
            due = np.inf
        while self._now < min(due, line.last + 1):
            await next_tick()
        return last

    @property
    def _turnaround(self) -> int:
        """From asking for frames to playing the chunk that answers them."""
        return max(self._looking) + max(self._thinking) + 1

    @property
    def _lasts(self) -> float:
        """From a chunk's first action to its last."""
        return (self._settings.steps - 1) / self._settings.rate / self._cell.speed / fr3.DT

    @property
    def _can_overlap(self) -> bool:
        return self._overlapped and self._turnaround < self._lasts

    @property
    def _pace(self) -> float:
        """A chunk has to last through its own turnaround and the thinking about the next. One that
        nearly does is drawn out. Where time runs on, the next may come a tick late."""
        needed = self._turnaround + max(self._thinking) - self._cell.lockstep
        return float(np.clip(self._lasts / needed, _SLOWEST, 1)) if self._can_overlap else 1.0

    def _due(self, observed: float) -> float:
        """When to ask for the next frames: in time for the chunk to be replaced as it runs out,
        and not before the model is free. Never, if the arm is to stop first."""
        if not self._can_overlap:
            return np.inf
        in_time = min(self._lasts - self._turnaround - _SPARE, _OPEN_LOOP / self._cell.speed)
        return int(observed + max(in_time, max(self._thinking)))

    async def _sights(self) -> list[Sight]:
        cell = self._cell
        if self._asked is not None and self._now - self._asked // fr3.TICK > self._stale:
            self._drop("stale")
        fresh = self._asked is None
        asked = cell.ask(*CAMERAS) if self._asked is None else self._asked
        sights = [await cell.sight(camera, asked) for camera in CAMERAS]
        if fresh:
            self._looking.append(self._now - asked // fr3.TICK)
        self._asked = None
        return sights

    @property
    def _stale(self) -> int:
        """The age at which frames that were asked for early are worse than waiting for new ones."""
        return 2 * max(self._looking) + _SPARE

    def _drop(self, reason: str) -> None:
        self._ledger.dropped[reason] += 1
        self._asked = None

    def ask(self, step: Step, front: Sight, wrist: Sight, mode: float, first: bool) -> Message:
        """In the worker thread."""
        context, settings = self._context, self._settings
        ahead, below = (
            PolicyView(
                camera,
                sight.view.intrinsics,
                self._cell.calibration,
                context.card.view,
            )
            for camera, sight in zip(CAMERAS, (front, wrist), strict=True)
        )
        point = None if step.pixel is None else ahead.to_frame(np.array(step.pixel))
        frames = ahead.frame(front.colour), below.frame(wrist.colour)
        seen = Observation(*frames, wrist.joints, mode, step.instruction, point, context.word)
        request = conventions.request_for(seen, settings, self._model.metadata)
        if first and settings.keys.prompt == TOYBLOCKS_KEYS.prompt:
            request[SEED_KEY] = context.seed
        return self._model.infer(request, settings.deadline)

    def _targets(self, reply: Message, joints: Array) -> Array:
        try:
            return conventions.targets_from(reply, joints, self._settings)
        except BadActions as error:
            raise Misbehaved("bad_actions", str(error)) from None

    def _until_finished(self, chunk: Array, step: Step, observed: float) -> Array:
        """The actions before the one that says the skill is over, or before its time is up."""
        over = chunk[:, 8] == FINISHED
        cap = _CAPS.get(step.instruction.split()[0])
        if cap and not self._settings.play_mode:
            line, begun = self._line, observed if self._begun is None else self._begun
            done = line.played(observed) - line.played(begun) + np.arange(len(chunk))
            over = done >= cap * fr3.DT * self._settings.rate
        return chunk[: over.argmax()] if over.any() else chunk

    def _play(self, chunk: Array, observed: float) -> None:
        cell, line, now = self._cell, self._line, self._now
        if self._begun is None:
            self._begun = now + 1
        else:
            self._ledger.idle += max(now - line.last, 0)
        speed = cell.speed * self._pace
        cell.stream(line.add(chunk, observed, now, cell.commanded, speed, self._overlapped))
        self._ledger.chunks += 1
