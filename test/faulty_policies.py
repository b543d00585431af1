"""Policies that go wrong in known ways. Cards in the tests name them as `module:Class`."""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from toyblocks_ros.motion.poses import reaching
from toyblocks_ros.policies.levels import Impossible, Step
from toyblocks_ros.policies.planner import Planner
from toyblocks_ros.policies.skills import Skills


class Idle:
    def __init__(self, context):
        self.context = context

    async def decide(self, problem):
        return Step("done")


class Stalled(Idle):
    async def decide(self, problem):
        await self.context.cell.sleep(1000)


class Broken(Idle):
    async def decide(self, problem):
        return 1 / 0


class Quitting(Idle):
    async def decide(self, problem):
        print("Goodbye")
        sys.exit(0)


class Flat(Idle):
    async def decide(self, problem):
        await self.context.cell.execute([list(self.context.cell.commanded)])
        await self.context.cell.execute(self.context.cell.commanded)


class Blocked(Idle):
    async def decide(self, problem):
        Path("blocked").touch()
        time.sleep(1000)


class Backwards(Planner):
    def __init__(self, context):
        super().__init__(replace(context, word=context.word[::-1]))


class Clumsy(Planner):
    """Spells the word, and then shoves the red block with its closed fingers."""

    async def decide(self, problem):
        step = await super().decide(problem)
        if step.instruction == "done":
            mover, cubes = self._context.mover, self._context.eyes.belief.cubes
            red = next(cube for cube in cubes if cube.label == "red")
            await mover.go(reaching(red.position - (0.06, 0, 0), 0.01, 0, 0), cubes, width=0)
            for x in np.linspace(-0.055, 0.01, 8):
                await self._slide(reaching(red.position + (x, 0, 0), 0.01, 0, 0))
            await mover.go(reaching(red.position + (0, 0, 0.2), 0, 0, 0), [])
            await self._context.cell.fingers(0.085)
        return step

    async def _slide(self, goal):
        joints = self._context.mover.joints_for(goal)
        cell = self._context.cell
        await cell.execute(np.linspace(cell.commanded, [*joints, 0], 6))


class Diving(Idle):
    """Drives the arm at the table."""

    async def decide(self, problem):
        cell = self.context.cell
        await cell.execute(np.linspace(cell.commanded, cell.commanded + np.eye(8)[1] * 2, 100))
        return Step("done")


class Waving(Idle):
    """Swings the arm about its base for a while, after a second's blocking thought."""

    async def decide(self, problem):
        cell = self.context.cell
        time.sleep(1)
        swing = 0.3 * (1 - np.cos(np.linspace(0, 4 * np.pi, 125)))
        await cell.execute(cell.commanded + np.outer(swing, np.eye(8)[0]))
        return Step("done")


class Peeking(Idle):
    async def decide(self, problem):
        from toyblocks_ros.graph import topics

        return self.context.cell.latest(topics.TRUTH)


class Renamed(Planner):
    """The planner, in a module that only one machine has."""


class Erratic(Planner):
    """Fails about half its trials: it spells backwards, stops with a block in hand, or knocks its
    tower over."""

    def __init__(self, context):
        self.rng = np.random.default_rng(context.seed)
        self.fault = self.rng.choice(["", "", "", "backwards", "holding", "knocking"])
        word = context.word[::-1] if self.fault == "backwards" else context.word
        super().__init__(replace(context, word=word))

    async def decide(self, problem):
        step = await super().decide(problem)
        if self.fault == "holding" and step.instruction == "place":
            return Step("done")
        if self.fault == "knocking" and step.instruction == "done":
            await knock_over(self._context, self.rng.uniform(-np.pi, np.pi))
        return step


class Knocking(Planner):
    async def decide(self, problem):
        step = await super().decide(problem)
        if step.instruction == "done":
            await knock_over(self._context, np.pi)
        return step


class Denying(Idle):
    async def decide(self, problem):
        raise Impossible("no")


async def knock_over(context, bearing):
    """Push the top of the word's tower with closed fingers."""
    cubes, mover, cell = context.eyes.belief.cubes, context.mover, context.cell
    top = next(cube.position for cube in cubes if cube.label == context.word[0])
    way = np.array([np.cos(bearing), np.sin(bearing), 0])
    if await mover.go(reaching(top - 0.06 * way, 0.01, 0, 0), cubes, width=0):
        for along in np.linspace(-0.05, 0.01, 7):
            if (joints := mover.joints_for(reaching(top + along * way, 0.01, 0, 0))) is not None:
                await cell.execute(np.linspace(cell.commanded, [*joints, 0], 5))
        await mover.go(mover.pose + (0, 0, 0.1, 0, 0, 0), [])
        await cell.fingers(0.085)


class Limp(Idle):
    async def perform(self, step):
        pass


class Fumbling(Skills):
    """In half its trials it grasps or releases 3 to 4 cm off, or drops or fails to turn a block."""

    def __init__(self, context):
        super().__init__(context)
        rng = np.random.default_rng(context.seed)
        self.faults = {"pick": ["beside", "drop"], "place": ["off"], "turn": ["beside", "not"]}
        self.rng, self.due = rng, rng.random() < 0.5
        self.shift = rng.choice([-1, 1]) * rng.uniform(0.03, 0.04) * np.eye(3)[0]
        self.last = len(context.script) - 1 if rng.random() < 0.5 else 0
        self.fault, self.steps = None, 0

    async def perform(self, step):
        kind = step.instruction.split()[0]
        now, self.steps = self.due and self.steps == self.last, self.steps + 1
        self.fault = self.rng.choice(self.faults.get(kind, self.faults["turn"])) if now else None
        await super().perform(step)
        if self.fault == "drop":
            await self._cell.fingers(0.085)

    async def _pointed_at(self, pixel):
        cube, belief = await super()._pointed_at(pixel), self._eyes.belief
        if self.fault == "beside":
            moved = replace(cube, position=cube.position + 1.1 * self.shift)
            belief.cubes = [moved if each is cube else each for each in belief.cubes]
            return moved
        return cube

    async def _turn(self, cube, turn):
        await super()._turn(cube, np.eye(3) if self.fault == "not" else turn)

    def _on_top(self, support):
        return super()._on_top(support) + self.shift * (self.fault == "off")

    async def _table_spot(self, pixel):
        return await super()._table_spot(pixel) + self.shift * (self.fault == "off")


class LeftHanded(Skills):
    """Does nothing on the right of the image."""

    async def perform(self, step):
        if step.pixel[0] < 640:
            await super().perform(step)
