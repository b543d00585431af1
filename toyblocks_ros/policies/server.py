"""The policy server: takes a goal, and alternates a high level with a low level until done."""

import zlib

from toyblocks_ros.calibration.format import Calibration
from toyblocks_ros.errors import describe
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.cell import Cell
from toyblocks_ros.graph.messages import StepReport
from toyblocks_ros.graph.node import Mail
from toyblocks_ros.graph.ticking import Task, resume
from toyblocks_ros.motion.eyes import Eyes
from toyblocks_ros.motion.mover import Mover
from toyblocks_ros.policies.card import Card
from toyblocks_ros.policies.levels import (
    Context,
    GaveUp,
    HighLevel,
    Impossible,
    LowLevel,
    Misbehaved,
    Scripted,
    Step,
    StepFailed,
    Unauthorised,
    report,
)
from toyblocks_ros.policies.models import Models
from toyblocks_ros.robot.envelope import Envelope
from toyblocks_ros.robot.faults import RigFault
from toyblocks_ros.robot.fr3 import DT
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.table import WorkArea


class PolicyServer:
    def __init__(
        self,
        card: Card,
        models: Models,
        blocks: BlockSet,
        area: WorkArea,
        envelope: Envelope,
        calibration: Calibration,
        seed: int,
        lockstep: bool,
    ) -> None:
        self._models, self._seed = models, seed
        self._card, self._blocks, self._area = card, blocks, area
        self._high, self._low = card.levels()
        self._cell = Cell(topics.FROM_POLICY, calibration, lockstep)
        self._mover = Mover(self._cell, area, envelope)
        self._eyes = Eyes(self._cell, self._mover, blocks, area)
        self._task: Task | None = None

    def tick(self, now: int, inbox: Mail) -> Mail:
        self._cell.receive(now, inbox)
        for goal in inbox.get(topics.GOAL):
            self.close("a new goal")
            self._cell.lease, self._cell.speed = goal.id, goal.speed
            report(self._cell, "accepted" if goal.word else "cancelled")
            self._task = (
                self._pursue(goal.word, [Step(*each) for each in goal.script])
                if goal.word
                else None
            )
        if self._task is not None and not resume(self._task):
            self._task = None
        return self._cell.outbox

    def close(self, cause: str) -> None:
        if self._task is not None:
            self._task.close()

    async def _pursue(self, word: list[str], script: list[Step]) -> None:
        self._mover.grip = None
        self._eyes.reset([])
        seed = zlib.crc32(f"{self._seed}/{self._cell.lease}".encode())
        rig = self._blocks, self._area, self._cell, self._mover, self._eyes
        try:
            context = Context(word, *rig, self._card, self._models, seed, script)
            with context.ending:
                await self._spell(context)
        except Impossible as reason:
            report(self._cell, "impossible", str(reason))
        except GaveUp as reason:
            report(self._cell, "gave_up", str(reason))
        except Misbehaved as error:
            report(self._cell, "policy_error", str(error), error.cause)
        except Unauthorised:
            raise
        except RigFault as error:
            if error.fault.cause != "policy_link":
                raise
            report(self._cell, "link_lost", str(error))
        except (Exception, SystemExit) as error:  # A policy's fault fails its trial, not the run.
            report(self._cell, "policy_error", describe(error))
        else:
            report(self._cell, "done")

    async def _spell(self, context: Context) -> None:
        cell = self._cell
        high: HighLevel = Scripted(context) if context.script else self._high(context)
        low: LowLevel = self._low(context)
        problem = None
        while True:
            step = await high.decide(problem)
            await cell.sleep(max(self._card.latency * cell.lockstep, DT))
            cell.outbox.put(topics.STEP, StepReport(id=cell.lease, stamp=cell.now, **vars(step)))
            if step.instruction == "done":
                return
            try:
                await low.perform(step)
                problem = None
            except StepFailed as failure:
                problem = str(failure)
