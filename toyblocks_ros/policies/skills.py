"""The `skills` low level: from a pixel to a block or a spot, and a motion-planned way there."""

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.motion.hands import Hands
from toyblocks_ros.policies.levels import Context, Step, StepFailed
from toyblocks_ros.policies.spots import turning_spot
from toyblocks_ros.world.layout import Cube, above, nearest
from toyblocks_ros.world.orientations import QUARTER_TURNS, SPINS


class Skills:
    def __init__(self, context: Context) -> None:
        self._area, self._cell = context.area, context.cell
        self._mover, self._eyes = context.mover, context.eyes
        self._hands = Hands(self._cell, self._mover, self._eyes, self._area)

    async def perform(self, step: Step) -> None:
        if step.pixel is None or not np.isfinite(step.pixel).all():
            raise StepFailed(f"'{step.instruction}' needs a point")
        if self._cell.holding != step.instruction.startswith("place"):
            raise StepFailed(f"the gripper is {'full' if self._cell.holding else 'empty'}")
        if not self._cell.holding:
            self._mover.grip = None
        pixel, hands = np.array(step.pixel), self._hands
        if step.instruction == "place on table":
            await hands.put(await self._table_spot(pixel))
            return
        cube = await self._pointed_at(pixel)
        if step.instruction == "place":
            await hands.put(self._on_top(cube))
        elif step.instruction == "pick":
            await hands.pick(cube)
        elif step.instruction != "done" and step.instruction != "spell":
            await self._turn(cube, QUARTER_TURNS[step.instruction])

    async def _turn(self, cube: Cube, turn: Array) -> None:
        """Where it stands if there is room to, and otherwise on a spot that has."""
        hands, eyes = self._hands, self._eyes
        others = [other for other in eyes.belief.cubes if other is not cube]
        spot = turning_spot(others, self._area)
        if await hands.tries(cube, cube.position, turn) or await hands.tries(cube, spot, turn):
            return
        # The gripper leans sideways more easily than along the arm, so a flip is made one of those.
        sideways = turn[1, 1] == 1
        for spin in sorted(SPINS, key=lambda spin: (spin[0, 0] == 1) == sideways):
            if await hands.tries(cube, spot, spin):
                if (moved := nearest(await eyes.look(), spot, self._area.edge / 2)) is None:
                    raise StepFailed("the block was lost on its way to a spot with room")
                await hands.move(moved, moved.position, turn @ spin.T)
                return
        raise StepFailed("the gripper has no room around the block")

    def _on_top(self, support: Cube) -> Array:
        """Over the stack's lowest block, so that calibration error does not add up to a lean."""
        cubes, edge = self._eyes.belief.cubes, self._area.edge
        stack = [support, *(cube for cube in cubes if support in above(cube, cubes, edge))]
        lean = min(stack, key=lambda cube: cube.position[2]).position - support.position
        return support.position + (*lean[:2].clip(-edge / 5, edge / 5), edge)

    async def _table_spot(self, pixel: Array) -> Array:
        area = self._area
        x, y, _ = area.front.on_plane(pixel, area.table.height)
        if problem := area.problem(area.centre(x, y)):
            raise StepFailed(f"the point {problem.partition('. ')[0]}")
        await self._eyes.current()
        return area.centre(x, y)

    async def _pointed_at(self, pixel: Array) -> Cube:
        """The uncovered cube nearest the pixel's ray, after a closer look if none is on it."""
        area, eyes = self._area, self._eyes
        await eyes.current()
        for may_look in (True, False):
            best = self._uncovered_at(pixel, eyes.belief.cubes)
            if best and (best.seen or not may_look):
                return best
            place = best.position if best else area.front.on_plane(pixel, area.centre(0, 0)[2])
            if may_look and area.table.holds(place[0], place[1]):
                await eyes.look_closer(place)
        raise StepFailed("no uncovered block is at the point")

    def _uncovered_at(self, pixel: Array, cubes: list[Cube]) -> Cube | None:
        front, edge = self._area.front, self._area.edge
        free = {c: front.miss(pixel, c.position) for c in cubes if not above(c, cubes, edge)}
        return min((c for c in free if free[c] < 0.75 * edge), key=free.__getitem__, default=None)
