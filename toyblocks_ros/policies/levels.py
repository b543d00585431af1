"""What a high level and a low level are, and what each is given."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Protocol

from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.cell import Cell
from toyblocks_ros.graph.messages import GoalState, GoalStatus, Instruction
from toyblocks_ros.motion.eyes import Eyes
from toyblocks_ros.motion.hands import StepFailed as StepFailed
from toyblocks_ros.motion.mover import Mover
from toyblocks_ros.policies.card import Card
from toyblocks_ros.policies.models import Models
from toyblocks_ros.robot import fr3
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.layout import Cube, nearest
from toyblocks_ros.world.table import WorkArea


@dataclass(frozen=True)
class Step:
    """An instruction, and the pixel (u, v) of the full-size front image that it points at."""

    instruction: Instruction
    pixel: tuple[float, float] | None = None
    reason: str = ""


class GaveUp(Exception):
    """Raised by either level when it cannot go on. The message says why."""


class Impossible(Exception):
    """Raised by a high level that finds that these blocks cannot spell the word."""


class Misbehaved(Exception):
    """Raised when a model's answer must not reach the arm. The trial fails with `cause`."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


class Unauthorised(ToyblocksError):
    """Raised when a server refuses its key or model. No further try mends that, so the run ends."""


@dataclass(frozen=True)
class Context:
    """One trial's goal, labels from top to bottom, and the means to reach it."""

    word: list[str]
    blocks: BlockSet
    area: WorkArea
    cell: Cell
    mover: Mover
    eyes: Eyes
    card: Card
    models: Models
    seed: int
    script: Sequence[Step] = ()
    ending: ExitStack = field(default_factory=ExitStack)  # Closed when the trial ends.

    def in_scene(self, cubes: list[Cube]) -> list[Cube]:
        """Those that are neither in the fingers nor parked."""
        cell, area = self.cell, self.area
        pinch = cell.kinematics.along(cell.measured, fr3.PINCH)
        held = nearest(cubes, pinch, area.edge) if cell.holding else None
        return [cube for cube in cubes if cube is not held and not area.parked(cube.position)]


def report(cell: Cell, state: GoalState, detail: str = "", cause: str | None = None) -> None:
    """Tell the trial logger how the goal stands."""
    status = GoalStatus(id=cell.lease, stamp=cell.now, state=state, detail=detail, cause=cause)
    cell.outbox.put(topics.GOAL_STATUS, status)


class HighLevel(Protocol):
    def __init__(self, context: Context) -> None: ...

    async def decide(self, problem: str | None) -> Step:
        """The next step. `problem` is why the last one failed, if the low level said so."""


class LowLevel(Protocol):
    def __init__(self, context: Context) -> None: ...

    async def perform(self, step: Step) -> None:
        """Move the arm, and return when the step is over."""


class Scripted:
    """The high level of a skill trial, whose steps come with the goal."""

    def __init__(self, context: Context) -> None:
        self._steps = iter(context.script)

    async def decide(self, problem: str | None) -> Step:
        if problem:
            raise GaveUp(problem)
        return next(self._steps, Step("done"))


class WholeTask:
    """The high level `none`, for a policy that is given the whole word at once."""

    def __init__(self, context: Context) -> None:
        self._given = False

    async def decide(self, problem: str | None) -> Step:
        given, self._given = self._given, True
        return Step("done" if given else "spell")
