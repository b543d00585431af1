"""Everything that decides a run's results. It is stored as `run.json`."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from toyblocks_ros import files
from toyblocks_ros.calibration.format import Calibration
from toyblocks_ros.policies.card import Card
from toyblocks_ros.policies.models import Models
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.shipped import code_version
from toyblocks_ros.trials.itinerary import tour
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.optics import Intrinsics, View
from toyblocks_ros.world.scenes import Scene
from toyblocks_ros.world.table import WorkArea

if TYPE_CHECKING:
    from toyblocks_ros.policies.server import PolicyServer


SLOW = 0.25  # The share of full speed for a first motion.
REHEARSAL = 0  # The `repeat` of the slow trial that a new rig begins with.

IMPROVISED = 900_000  # Scenes that the console adds are numbered from here.

Reset = Literal["robot", "operator"]


class Trial(NamedTuple):
    scene: int
    repeat: int
    slot: int = 0  # In a comparison, its place among the trials of that scene and repeat.

    @property
    def name(self) -> str:
        return f"scene{self.scene:02}_repeat{self.repeat}" + f"_slot{self.slot}" * bool(self.slot)


class Entrant(BaseModel):
    """A policy of a run."""

    name: str
    card: Card
    digest: str
    weights: dict[str, str]


class Setup(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: files.Version = 1
    code_version: str = Field(default_factory=code_version)
    rig: Rig
    calibration: Calibration
    earlier_calibrations: list[Calibration] = []
    front_camera: Intrinsics
    policies: list[Entrant] = Field(min_length=1)
    order_seed: int = Field(0, ge=0)
    until_decided: bool = False
    blocks_digest: str
    seed: int
    repeats: int = Field(ge=1, le=1000)
    speed: float
    judge: Literal["camera", "operator", "truth"]  # The truth labels demonstrations.
    reset: Reset | None = None
    dry_run: bool
    scenes: dict[int, Scene]

    @property
    def policy(self) -> Card:
        """The first, which in a log is the only one."""
        return self.policies[0].card

    @property
    def blind(self) -> bool:
        return len(self.policies) > 1

    def policy_of(self, trial: Trial) -> int:
        rng = np.random.default_rng([self.order_seed, trial.scene, trial.repeat])
        return int(rng.permutation(len(self.policies))[trial.slot])

    def only(self, policy: int) -> "Setup":
        return self.model_copy(update={"policies": [self.policies[policy]], "until_decided": False})

    @property
    def practice(self) -> bool:
        return bool(self.policy.agent and self.policy.agent.practice)

    @property
    def presses(self) -> bool:
        return any(each.card.presses for each in self.policies)

    @property
    def over_mcp(self) -> bool:
        return bool(self.policy.agent and self.policy.agent.over_mcp)

    @property
    def in_order(self) -> bool:
        """Whether each trial depends on those before it, so that workers cannot share them."""
        agent = self.policy.agent
        return bool(self.until_decided or self.reset or (agent and agent.alone))

    @property
    def needs_operator(self) -> bool:
        return self.rig.kind == "real" or self.judge == "operator"

    def speed_of(self, trial: Trial) -> float:
        return min(SLOW, self.speed) if trial.repeat == REHEARSAL else self.speed

    def is_rehearsal(self, trial: Trial) -> bool:
        """A slowed or practising policy is another, so its trial is never counted with the rest."""
        return (
            self.practice or self.dry_run or self.speed_of(trial) < 1 or trial.scene >= IMPROVISED
        )

    @cached_property
    def trials(self) -> list[Trial]:
        repeats = range(1, self.repeats + 1)
        rounds = [(scene, repeat) for repeat in repeats for scene in self.scenes]
        if self.until_decided:  # The test takes each scene to be drawn at random.
            rng, scenes = np.random.default_rng(self.order_seed), list(self.scenes)
            rounds = [(int(s), repeat) for repeat in repeats for s in rng.permutation(scenes)]
        elif self.reset == "robot":
            rounds = [(scene, repeat) for scene in tour(self.scenes) for repeat in repeats]
        return [Trial(*each, slot) for each in rounds for slot in range(len(self.policies))]

    def area(self, edge: float) -> WorkArea:
        return work_area(self.rig, self.calibration, edge, self.front_camera, self.reset)

    def names(self, trial: Trial) -> dict[str, Any]:
        """What a verdict says of which trial it is."""
        scene = self.scenes.get(trial.scene)
        return trial._asdict() | {
            "policy": self.policy_of(trial),
            "word": scene.title if scene else "",
            "skill": scene.task.skill if scene and scene.task else None,
            "rehearsal": self.is_rehearsal(trial),
        }

    def policy_server(self, blocks: BlockSet, models: Models) -> "PolicyServer":
        from toyblocks_ros.policies.server import PolicyServer
        from toyblocks_ros.robot.envelope import Envelope

        rig = self.rig
        area = self.area(blocks.edge)
        envelope = Envelope(area.table, rig.guard, blocks.edge)
        lockstep = rig.kind == "twin"
        return PolicyServer(
            self.policy, models, blocks, area, envelope, self.calibration, self.seed, lockstep
        )


def work_area(
    rig: Rig,
    calibration: Calibration,
    edge: float,
    front: Intrinsics | None = None,
    reset: Reset | None = None,
) -> WorkArea:
    view = View(front or rig.intrinsics("front"), calibration.front.pose)
    return WorkArea(rig.table.at(calibration.table_height), view, edge, depot=reset == "robot")
