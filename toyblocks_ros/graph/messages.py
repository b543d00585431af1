"""The messages that have no standard ROS type, and so travel as versioned JSON, and the images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot.faults import Fault
from toyblocks_ros.robot.rig import CameraName
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.optics import Intrinsics
from toyblocks_ros.world.orientations import QuarterTurn

Instruction = Literal["pick", "place", "place on table", QuarterTurn, "spell", "done"]
GoalState = Literal[
    "accepted", "waiting", "cancelled", "done", "impossible", "gave_up", "policy_error", "link_lost"
]
Ending = Literal["done", "impossible", "gave_up", "policy_error", "time_limit", "stopped"]


class Json(BaseModel):
    """`id` names a request, and each answer to it repeats that id as its acknowledgement."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    id: str
    stamp: int


class LeaseRequest(Json):
    """`take` asks for the lease `id`, at a share of full speed, and with the higher force limit if
    it `presses`. `stop` revokes whichever is held, and latches `fault` if given. `recover` clears a
    fault and arms the devices."""

    action: Literal["take", "stop", "recover"]
    speed: float = Field(1.0, gt=0, le=1)
    presses: bool = False
    fault: Fault | None = None


class ControlStatus(Json):
    """Sent on every change. `interventions` and `commands` count under the last lease."""

    lease: str | None
    fault: Fault | None
    interventions: dict[str, int]
    commands: int


class CameraStatus(Json):
    """Sent on every change."""

    fault: Fault | None


class Capture(Json):
    """Asks for a frame exposed at or after `stamp`."""

    camera: CameraName
    depth: bool = True


class Goal(Json):
    """Asks the policy to spell `word` under the lease `id`. With no word, it cancels.

    In a skill trial, `word` has the blocks concerned and `script` the steps, each with its pixel.
    `policy` counts among those of a comparison.
    """

    word: list[str] | None
    script: list[tuple[Instruction, tuple[float, float]]] = []
    speed: float = 1.0
    policy: int = 0


class StepReport(Json):
    instruction: Instruction
    pixel: tuple[float, float] | None
    reason: str


class ToolCall(Json):
    """One turn of an agent's. It has no `arguments` unless it was one well-formed call."""

    number: int = 0
    tool: str
    arguments: dict[str, Any] | None = None
    thought: str = ""
    tokens: int = 0


class ToolAnswer(Json):
    """What the agent was told after `number` calls. Its image is the one of the same stamp."""

    number: int
    text: str
    error: bool
    with_image: bool


class Detour(Json):
    """From `began` until now the demonstrator went astray on purpose."""

    began: int


class GoalStatus(Json):
    """While a policy is `waiting` for its agent, the scene's time limit does not run."""

    state: GoalState
    detail: str = ""
    cause: str | None = None


class ActionCounts(BaseModel):
    """What has become of a chunked policy's actions so far in a trial. The rest are still queued.

    `dropped` counts unused observations by reason. Within skills the arm has had targets for
    `moving_s` and none for `idle_s`, and `pace` is the share of full speed that they played at.
    """

    chunks: int = 0
    received: int = 0
    executed: int = 0
    discarded: int = 0
    dropped: dict[str, int] = {}
    moving_s: float = 0.0
    idle_s: float = 0.0
    pace: float = 1.0
    stalls: int = 0


class ChunkReport(Json):
    """Sent with each chunk, which answers the observation stamped `observed`."""

    observed: int
    counts: ActionCounts


class BlockPose(BaseModel):
    label: str
    position: list[float]
    rotation: list[float]  # Row by row.

    @classmethod
    def of(cls, cube: Cube) -> Self:
        rotation = cube.rotations[0].ravel().tolist()
        return cls(label=cube.label or "", position=cube.position.tolist(), rotation=rotation)

    def cube(self) -> Cube:
        return Cube(np.array(self.position), np.reshape(self.rotation, (1, 3, 3)), self.label)


class Placard(BaseModel):
    """A calibration board's pose, row by row: in the gripper base if `held`, else in the base."""

    held: bool
    pose: list[float]


class LayOut(Json):
    """Asks the stage to start a trial's world. The truth acknowledges it."""

    seed: list[int]
    blocks: list[BlockPose]
    board: Placard | None = None


class Truth(Json):
    """The twin's state, `age` ticks after it was laid out. `moving` is by the success rules."""

    seed: list[int]
    age: int
    robot: list[float]
    gripper_width: float
    blocks: list[BlockPose]
    moving: list[bool]
    board: Placard | None = None


@dataclass(frozen=True)
class CameraInfo:
    stamp: int
    intrinsics: Intrinsics


@dataclass(frozen=True)
class Jpeg:
    stamp: int
    data: bytes


@dataclass(frozen=True, eq=False)
class Depth:
    stamp: int
    millimetres: Array


@dataclass(frozen=True, eq=False)
class Blocks:
    """What a node believes is on the table."""

    stamp: int
    edge: float
    cubes: Sequence[Cube]
