"""The `demonstrator` low level: the planned skills on the twin's truth, done to be imitated.

It makes the same choice wherever it can, turns a block only where it stands, and goes astray on
purpose, so that its trials show how to recover. Each such detour is announced, and is no label.
"""

from collections.abc import Coroutine
from typing import Any

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.messages import Blocks, Detour
from toyblocks_ros.graph.ticking import alongside
from toyblocks_ros.motion.eyes import Eyes
from toyblocks_ros.motion.hands import Hands, Hold
from toyblocks_ros.policies.levels import Context, Step, StepFailed
from toyblocks_ros.policies.oracle import true_cubes
from toyblocks_ros.policies.skills import Skills
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.rig import CAMERAS, CameraName
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.table import SPAWN_X, SPAWN_Y

# The shares of skills that begin elsewhere, that then have their fingers shut, and that stop
# beside their goal, by this much in x, y, z, yaw and pitch.
_ELSEWHERE, _SHUT, _BESIDE = 0.25, 0.2, 0.5
_MISS = np.array([0.014, 0.014, 0.012, 0.22, 0.06, 0])
_BETWEEN_FRAMES = 0.2


class Demonstrator(Skills):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._eyes = _TrueEyes(context)
        self._hands = self._shown = _ShownHands(context, self._eyes)

    async def perform(self, step: Step) -> None:
        await self._shown.begin()
        await super().perform(step)

    async def _turn(self, cube: Cube, turn: Array) -> None:
        await self._hands.move(cube, cube.position, turn)

    async def _pointed_at(self, pixel: Array) -> Cube:
        cubes = await self._eyes.look()
        if (cube := self._uncovered_at(pixel, cubes)) is None:
            raise StepFailed("no uncovered block is at the point")
        return cube


class _TrueEyes(Eyes):
    def __init__(self, context: Context) -> None:
        self._context, self.belief = context, context.eyes.belief

    async def current(self) -> list[Cube]:
        return await self.look()

    async def look(self, camera: CameraName = "front") -> list[Cube]:
        self.belief.cubes = true_cubes(self._context)
        return self.belief.cubes


class _ShownHands(Hands):
    """They ask for frames before each motion, and all through a skill's first."""

    def __init__(self, context: Context, eyes: Eyes) -> None:
        super().__init__(context.cell, context.mover, eyes, context.area)
        self._rng, self._first = np.random.default_rng(context.seed), True

    async def begin(self) -> None:
        cell, rng, cubes = self._cell, self._rng, await self._eyes.look()
        cell.outbox.put(cell.own.blocks, Blocks(cell.now, self._area.edge, cubes))
        self._first = True
        if rng.random() < _ELSEWHERE:
            x, y = rng.uniform(*SPAWN_X) - 0.05, rng.uniform(*SPAWN_Y)
            top = max([self._area.table.height, *(cube.position[2] for cube in cubes)])
            pose = np.array([x, y, top + rng.uniform(0.12, 0.22), *self._mover.pose[3:]])
            width = None
            if not cell.holding:  # As after a closer look, or a grasp that missed.
                pose[3:] = rng.uniform(-2.3, 2.3), rng.choice([0, 0.35, -0.35]), 0
                width = 0.0 if rng.random() < _SHUT else None
            await self._astray(self._mover.go(pose, cubes, width))

    def _merit(self, hold: Hold) -> float:
        """Of two leans, the one that keeps the wrist camera on top."""
        return hold.merit - 0.002 * np.sign(hold.grip.pose[4]) * (not self._cell.holding)

    async def _reach(self, holds: list[Hold], open_on_the_way: bool, otherwise: str) -> Hold:
        cell, mover, cubes = self._cell, self._mover, self._eyes.belief.cubes
        first, self._first = self._first, False
        cell.ask(*CAMERAS)
        if not (first and holds):
            return await super()._reach(holds, open_on_the_way, otherwise)
        if self._rng.random() < _BESIDE:
            best = max(holds, key=self._merit)
            pose, miss = best.grip.pose.copy(), _MISS * self._rng.standard_normal(6)
            pose[2] = max(mover.safe_height(pose, pose, cubes), pose[2] + 0.065) + 2 * abs(miss[2])
            await cell.sleep(fr3.DT)
            width = best.width if open_on_the_way else None
            await self._astray(mover.go(pose + miss * (1, 1, 0, 1, 1, 1), cubes, width))
            cell.ask(*CAMERAS)
            holds = [best]
        return await alongside(super()._reach(holds, open_on_the_way, otherwise), self._film())

    async def _withdraw(self) -> None:
        self._cell.ask(*CAMERAS)
        await super()._withdraw()

    async def _astray(self, motion: Coroutine[Any, Any, bool]) -> None:
        cell, began = self._cell, self._cell.now
        await motion
        cell.outbox.put(topics.DETOUR, Detour(id=cell.lease, stamp=cell.now, began=began))

    async def _film(self) -> None:
        await self._cell.sleep(_BETWEEN_FRAMES)
        while True:
            await self._cell.sleep(_BETWEEN_FRAMES)
            self._cell.ask(*CAMERAS)
