"""What a replay needs of a trial, drawn from its log in one pass that keeps no image."""

from collections import deque
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import simplejpeg

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.messages import Blocks, Depth, Detour, LayOut, StepReport, Truth
from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.perception.belief import Belief
from toyblocks_ros.replay.camera_offset import camera_offset
from toyblocks_ros.replay.motion import STREAMS, MotionReader
from toyblocks_ros.replay.source import Source, UnusableLog, messages
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Frame, Joints
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.robot.rig import CameraName
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.optics import Intrinsics, View

_FRONT = topics.CAMERA["front"]
_BELIEFS = (topics.FROM_POLICY.blocks, topics.FROM_LOGGER.blocks)
_STORY: tuple[topics.Topic[Any], ...] = (
    *STREAMS,
    topics.GOAL,
    topics.STEP,
    topics.DETOUR,
    topics.LEASE,
    topics.VERDICT,
)
_BETWEEN_OFFSETS = 5 * fr3.SECOND
_BETWEEN_TRUTHS = 5


class Look(NamedTuple):
    """The cubes that one frame showed."""

    stamp: int
    cubes: list[Cube]


class Logged(Source):
    """With `exact`, the looks are the twin's truth. Otherwise that is never read.

    The policy had the arm for the ticks `driven`, and the state at the tick `judged` counted.
    """

    def __init__(self, path: Path, exact: bool = False) -> None:
        super().__init__(path)
        self.exact = exact
        self.looks: list[Look] = []
        self.steps: list[StepReport] = []
        self.detours: list[Detour] = []
        self._beliefs: list[Blocks] = []
        self.offsets: list[tuple[int, Array]] = []
        self.verdict: Verdict | None = None
        self.layout: LayOut | None = None
        self.first_truth: Truth | None = None
        self._goals: list[int] = []
        self._speed, self._kinematics = 1.0, Kinematics()
        self._latest: dict[topics.Topic[Any], Any] = {}
        self._recent = deque[Joints](maxlen=fr3.ticks(3))
        self._unread: tuple[Depth, View, Array, bytes] | None = None

        reader, judged = MotionReader(path), None
        seeing: tuple[topics.Topic[Any], ...] = (
            *(camera.info for camera in topics.CAMERA.values()),
            _FRONT.colour,
            _FRONT.depth,
            *_BELIEFS,
        )
        wanted = [*_STORY, topics.LAY_OUT, topics.TRUTH] if exact else [*_STORY, *seeing]
        for topic, message in messages(path, wanted):
            if topic in STREAMS:
                reader.add(topic, message)
            elif topic is topics.LEASE and message.id.endswith("/judge"):
                judged = message.stamp
            self._take(topic, message)
            self._latest[topic] = message
        self.motion = reader.motion()
        self._perceive()
        if exact:
            self._end_truths()
        self.looks.sort(key=lambda look: look.stamp)
        ends = [*(self.motion.tick(stamp) for stamp in self._goals), len(self.motion) - 1]
        self.driven = range(ends[0], ends[1] + 1) if self._goals else range(0)
        self.judged = len(self.motion) - 1 if judged is None else self.motion.tick(judged)

    def _take(self, topic: topics.Topic[Any], message: Any) -> None:
        if topic is topics.JOINT_STATES:
            self._recent.append(message)
        elif topic is topics.GOAL:
            self._goals.append(message.stamp)
            self._speed = min(self._speed, message.speed)
        elif topic is topics.STEP:
            self.steps.append(message)
        elif topic is topics.DETOUR:
            self.detours.append(message)
        elif topic is topics.VERDICT:
            self.verdict = self.regraded(message)
        elif topic is topics.LAY_OUT:
            self.layout = message
        elif topic is topics.TRUTH:
            self.first_truth = self.first_truth or message
            if message.age % _BETWEEN_TRUTHS == 0:
                self._take_truth(message)
        elif topic is _FRONT.depth:
            self._take_frame(message)
        elif topic in _BELIEFS:
            self._take_belief(message, self._latest.get(topic))

    def _take_truth(self, truth: Truth) -> None:
        self.looks.append(Look(truth.stamp, [block.cube() for block in truth.blocks]))

    def _end_truths(self) -> None:
        if self.first_truth is None or self.setup.rig.kind != "twin":
            raise UnusableLog(f"{self.path} holds no state of a twin. Leave out --exact.")
        self._take_truth(self._latest[topics.TRUTH])
        end = self.motion.start + (len(self.motion) - 1) * fr3.TICK
        self.looks = [look for look in self.looks if look.stamp <= end]

    def _take_belief(self, belief: Blocks, last: Blocks | None) -> None:
        if self._unread and self._unread[0].stamp == belief.stamp:
            self._unread = None
        self._beliefs.append(belief)
        self._add_look(belief.stamp, belief.cubes, last.cubes if last else [])

    def _add_look(self, stamp: int, cubes: Sequence[Cube], before: Sequence[Cube]) -> None:
        """A cube that is exactly where it was has only been remembered."""
        old = {cube.position.tobytes() for cube in before}
        fresh = [cube for cube in cubes if cube.seen and cube.position.tobytes() not in old]
        self.looks.append(Look(stamp, fresh))

    def _take_frame(self, depth: Depth) -> None:
        self._perceive()
        if not self._recent:
            return
        joints = min(self._recent, key=lambda state: abs(state.stamp - depth.stamp)).position
        info, colour = self._latest.get(_FRONT.info), self._latest.get(_FRONT.colour)
        view = View(info.intrinsics, self.area.front.pose) if info else self.area.front
        if colour and colour.stamp == depth.stamp:
            self._unread = depth, view, joints, colour.data
        due = not self.offsets or depth.stamp > self.offsets[-1][0] + _BETWEEN_OFFSETS
        if (
            due
            and (offset := camera_offset(depth.millimetres, view, joints, self._kinematics))
            is not None
        ):
            self.offsets.append((depth.stamp, offset))

    def _perceive(self) -> None:
        """Find the blocks in a frame for which none were logged, as when Molmo asked for it."""
        if self._unread:
            (depth, view, joints, colour), self._unread = self._unread, None
            image, before = simplejpeg.decode_jpeg(colour), self._belief.cubes
            frame = Frame(depth.stamp, view.intrinsics, image, depth.millimetres)
            self._belief.update(frame, view, self._kinematics.boxes(joints))
            self._add_look(depth.stamp, self._belief.cubes, before)

    @cached_property
    def _belief(self) -> Belief:
        return Belief(self.blocks, self.area.table)

    @property
    def first_look(self) -> Look | None:
        """The look at the scene, if there was one before the arm had moved."""
        if not self.looks:
            return None
        commands = self.motion.commanded[: self.motion.tick(self.looks[0].stamp) + 1, :7]
        return self.looks[0] if np.ptp(commands, axis=0).max() < 0.1 else None

    def believed(self, stamp: int) -> list[Cube]:
        """The cubes that the policy or the judge knew of at a time."""
        return [*next((b.cubes for b in reversed(self._beliefs) if b.stamp <= stamp), ())]

    @property
    def lenses(self) -> dict[CameraName, Intrinsics]:
        """As each camera gave its own. One that took no full frame is taken as upstream's."""
        infos = {name: self._latest.get(camera.info) for name, camera in topics.CAMERA.items()}
        usual = {"front": self.setup.front_camera, "wrist": self.setup.rig.intrinsics("wrist")}
        return {name: info.intrinsics if info else usual[name] for name, info in infos.items()}

    def require_full_speed(self) -> None:
        if self._speed < 1:
            raise UnusableLog(f"{self.path} is a slowed rehearsal.")

    @property
    def gaps(self) -> list[str]:
        """What the log lacks, and what stands in for it."""
        lacks = {
            "it has no verdict, and is played as far as it goes": self.verdict is None,
            "it has no look at the start, so the scene is taken as declared": not self.first_look,
            "it has no steps, so no skill is played alone": not self.steps,
            f"{self.motion.filled} ticks lack joints, which are filled in": self.motion.filled,
        }
        return [note for note, lacking in lacks.items() if lacking]
