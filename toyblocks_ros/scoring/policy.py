"""Asking a policy what it would have done at each of a log's observations."""

from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
import simplejpeg
from pydantic import BaseModel

from toyblocks_ros.arrays import Array
from toyblocks_ros.errors import InputError, describe
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.cell import Sight
from toyblocks_ros.graph.messages import StepReport
from toyblocks_ros.motion.eyes import Eyes
from toyblocks_ros.motion.mover import Mover
from toyblocks_ros.policies.card import Card
from toyblocks_ros.policies.choice import checked
from toyblocks_ros.policies.chunks.conventions import PLAY, targets_from
from toyblocks_ros.policies.chunks.level import Chunks
from toyblocks_ros.policies.levels import Context, Step
from toyblocks_ros.policies.models import Models
from toyblocks_ros.replay.film import pictures
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.source import Skipped, UnusableLog, each_usable, find_logs, messages
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Frame
from toyblocks_ros.robot.envelope import Envelope
from toyblocks_ros.robot.faults import RigFault
from toyblocks_ros.robot.rig import CAMERAS, CameraName
from toyblocks_ros.scoring.metrics import Continuous, Discrete, cosine
from toyblocks_ros.scoring.still_cell import Acted, StillCell
from toyblocks_ros.world.optics import Intrinsics, View

T = TypeVar("T")

_HORIZON = 25  # Ticks: how far ahead a planned motion is compared, and how often a chunk is asked.
_RANGES = np.append(fr3.UPPER - fr3.LOWER, 1)
_UNITS = np.append(np.ones(7), 1 / fr3.OPEN)


class PolicyScore(BaseModel):
    """`invalid` gives the first reasons for which the policy had no answer."""

    logs: int
    high_level: Discrete | None
    point_error_px: float | None
    low_level: Continuous | None
    cosine_similarity: float | None
    invalid: list[str]
    skipped: list[Skipped]


class _Answers:
    def __init__(self) -> None:
        self.steps: list[tuple[StepReport, Step | None]] = []
        self.errors: list[Array] = []
        self.cosines: list[float] = []
        self.invalid: list[str] = []

    def attempt(self, ask: Callable[[], T]) -> T | None:
        try:
            return ask()
        except RigFault:  # A server that is gone says nothing of its policy.
            raise
        except (Exception, SystemExit) as error:
            self.invalid.append(describe(error))
            return None

    def add_targets(self, predicted: Array | None, logged: Array, start: Array) -> None:
        if predicted is None or predicted.shape[1:] != (8,) or not len(predicted):
            self.errors.append(np.full_like(logged, np.nan))
            return
        predicted = predicted[np.arange(len(logged)).clip(max=len(predicted) - 1)]
        self.errors.append((predicted - logged) * _UNITS)
        alike = cosine((predicted - start)[:, :7], (logged - start)[:, :7])
        self.cosines += [alike] if alike is not None and np.isfinite(alike) else []


def score_policy(paths: list[Path], card: Card) -> PolicyScore:
    if card.sees_truth or card.relay or card.agent:
        raise InputError(
            "this policy needs a running rig: it is an agent, reads the truth or is on a server. "
            "Name a card whose levels are here."
        )
    logs, skipped, answers = find_logs(paths), list[Skipped](), _Answers()
    with Models(card) as models:
        card = checked(card, models)

        def one(path: Path) -> None:
            _Interview(Logged(path), card, models, answers).hold()

        list(each_usable(logs, one, skipped))
    truths = [step.instruction for step, _ in answers.steps]
    guesses = [step.instruction if step else None for _, step in answers.steps]
    misses = [
        np.hypot(*np.subtract(a.pixel, b.pixel))
        for a, b in answers.steps
        if a.pixel and b and b.pixel
    ]
    return PolicyScore(
        logs=len(logs) - len(skipped),
        high_level=Discrete.of(truths, guesses) if truths else None,
        point_error_px=np.median(misses) if misses else None,
        low_level=Continuous.of(np.vstack(answers.errors), _RANGES) if answers.errors else None,
        cosine_similarity=np.mean(answers.cosines) if answers.cosines else None,
        invalid=list(dict.fromkeys(answers.invalid))[:5],
        skipped=skipped,
    )


class _Interview:
    """The high level is asked at each logged step, and the low level is given that logged step."""

    def __init__(self, log: Logged, card: Card, models: Models, answers: _Answers) -> None:
        log.require_full_speed()
        if not log.steps:
            raise UnusableLog(f"{log.path} has no steps, and so nothing to compare with.")
        self._log, self._card, self._answers, setup = log, card, answers, log.setup
        self._cell = cell = StillCell(setup.calibration)
        mover = Mover(cell, log.area, Envelope(log.area.table, setup.rig.guard, log.area.edge))
        rig = log.blocks, log.area, cell, mover, Eyes(cell, mover, log.blocks, log.area)
        word = list(log.scene.rules(log.blocks, log.area).word)
        context = Context(word, *rig, card, models, setup.seed + log.number)
        high, low = card.levels()
        decides = not (log.scene.task or log.steps[0].instruction == "spell")
        self._high = (
            high(context) if decides and card.high_level not in ("none", "scripted") else None
        )
        self._low = low(context)
        self._latest: dict[topics.Topic[Any], Any] = {}

    def hold(self) -> None:
        wanted: list[topics.Topic[Any]] = [topics.STEP, topics.FROM_POLICY.trajectory]
        for heard in topics.CAMERA.values():
            wanted += [heard.info, heard.colour, heard.depth]
        pending: StepReport | None = None
        for topic, message in messages(self._log.path, wanted):
            self._latest[topic] = message
            if topic is topics.STEP:
                self._decide(pending := message)
            elif topic is topics.FROM_POLICY.trajectory:
                if pending and pending.instruction != "done" and not self._card.actions:
                    self._perform(pending, message.stamp, message.start)
                pending = None
            for camera in CAMERAS:
                if topic is topics.CAMERA[camera].depth:
                    self._take_frame(camera)
        if isinstance(self._low, Chunks):
            self._ask_for_chunks(self._low)

    def _view(self, camera: CameraName, lens: Intrinsics, joints: Array) -> View:
        cell = self._cell
        return View(lens, cell.calibration.pose(camera, cell.kinematics.forward(joints)))

    def _take_frame(self, camera: CameraName) -> None:
        heard, motion, frames = topics.CAMERA[camera], self._log.motion, self._cell.frames
        latest = self._latest.get
        info, colour, depth = latest(heard.info), latest(heard.colour), latest(heard.depth)
        if not (info and colour and depth and colour.stamp == depth.stamp):
            return
        if camera == "front":
            frames["front"], frames["wrist"] = deque(), deque()
        joints, lens = motion.measured[motion.tick(depth.stamp)], info.intrinsics
        frame = Frame(depth.stamp, lens, simplejpeg.decode_jpeg(colour.data), depth.millimetres)
        frames[camera].append((frame, self._view(camera, lens, joints), joints))

    def _stand_at(self, stamp: int, catching: bool) -> None:
        motion, tick = self._log.motion, self._log.motion.tick(stamp)
        self._cell.pose(motion.measured[tick], motion.commanded[tick])
        self._cell.catching = catching

    def _decide(self, logged: StepReport) -> None:
        if (high := self._high) and self._cell.frames["front"]:
            self._stand_at(logged.stamp, catching=False)
            step = self._answers.attempt(lambda: self._cell.finish(high.decide(None)))
            self._answers.steps.append((logged, step if isinstance(step, Step) else None))

    def _perform(self, logged: StepReport, asked: int, began: int) -> None:
        self._stand_at(asked, catching=True)
        start, first, targets = self._cell.commanded, self._log.motion.tick(began), None
        try:
            self._answers.attempt(lambda: self._cell.finish(self._low.perform(_step(logged))))
        except Acted as acted:
            targets = acted.targets
        ticks = _HORIZON if targets is None else np.clip(len(targets), 1, _HORIZON)
        self._answers.add_targets(targets, self._log.motion.commanded[first:][:ticks], start)

    def _ask_for_chunks(self, low: Chunks) -> None:
        log, motion, settings = self._log, self._log.motion, self._card.actions
        assert settings is not None
        ahead = np.round(np.arange(settings.steps) / settings.rate / fr3.DT).astype(int)
        begins, due = [motion.tick(step.stamp) for step in log.steps], 0
        wrists = pictures(log, "wrist", motion)
        wrist_tick, wrist = -_HORIZON, None
        for tick, front in pictures(log, "front", motion):
            while wrist_tick < tick - 2:
                wrist_tick, wrist = next(wrists, (len(motion) + _HORIZON, None))
            current = [step for step, at in zip(log.steps, begins, strict=True) if at <= tick]
            acting = current and current[-1].instruction != "done" and tick in log.driven
            if tick < due or not acting or wrist is None or wrist_tick > tick + 2:
                continue
            joints, step = motion.measured[tick], _step(current[-1])
            sights = self._sight("front", front, joints), self._sight("wrist", wrist, joints)
            chunk = self._answers.attempt(
                lambda: targets_from(low.ask(step, *sights, PLAY, not due), joints, settings)  # noqa: B023
            )
            logged = motion.commanded[(tick + ahead)[tick + ahead < log.driven.stop]]
            if not settings.gripper.gradual:
                logged[:, 7] = np.where(logged[:, 7] < fr3.SHUT, 0, fr3.OPEN)  # As a chunk's is.
            logged = logged if chunk is None else logged[: len(chunk)]
            self._answers.add_targets(None if chunk is None else chunk[:, :8], logged, joints)
            due = tick + _HORIZON

    def _sight(self, camera: CameraName, image: Array, joints: Array) -> Sight:
        """Video is smaller than the frames that pixels are counted in."""
        info = self._latest.get(topics.CAMERA[camera].info)
        lens = info.intrinsics if info else self._log.setup.rig.intrinsics(camera)
        whole = cv2.resize(image, (lens.width, lens.height), interpolation=cv2.INTER_CUBIC)
        return Sight(0, whole, self._view(camera, lens, joints), joints)


def _step(logged: StepReport) -> Step:
    return Step(logged.instruction, logged.pixel, logged.reason)
