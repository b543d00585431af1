"""The `skills` low level: motion-planned pick, place and place on table, from a pixel."""

from dataclasses import replace
from itertools import product

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.motion.clearance import Grip
from toyblocks_ros.motion.poses import pose
from toyblocks_ros.policies.levels import Context, Step, StepFailed
from toyblocks_ros.robot import fr3
from toyblocks_ros.world.layout import Cube, above, overlap
from toyblocks_ros.world.orientations import about_z

_OPENINGS = (0.026, 0.018, 0.011)  # Beyond the block's edge.
_FINGERS_BELOW_TOP = (0.7, 0.5)  # In edges.
_RELEASE_GAP = 0.002
_ENOUGH_ROOM = 0.008
_OUT_OF_SIGHT = 0.19  # Above the table, where the gripper hides little from the front camera.


class Skills:
    def __init__(self, context: Context) -> None:
        self._area, self._cell = context.area, context.cell
        self._mover, self._eyes = context.mover, context.eyes

    async def perform(self, step: Step) -> None:
        skills = {"pick": self._pick, "place": self._stack, "place on table": self._set_down}
        if step.instruction not in skills:
            raise StepFailed(f"the built-in skills cannot {step.instruction}")
        if step.pixel is None or not np.isfinite(step.pixel).all():
            raise StepFailed(f"'{step.instruction}' needs a point")
        if self._cell.holding == (step.instruction == "pick"):
            raise StepFailed(f"the gripper is {'full' if self._cell.holding else 'empty'}")
        if not self._cell.holding:
            self._mover.grip = None
        await skills[step.instruction](np.array(step.pixel))

    async def _pick(self, pixel: Array) -> None:
        cube = await self._pointed_at(pixel)
        mover, belief, edge = self._mover, self._eyes.belief, self._area.edge
        others = [other for other in belief.cubes if other is not cube]
        grasps = []
        for quarter, depth, opening in product((0, 1, -1), _FINGERS_BELOW_TOP, _OPENINGS):
            rise = edge * (0.5 - depth) + fr3.FINGERTIPS - fr3.PINCH
            goal = pose(cube.position + (0, 0, rise), cube.yaw + quarter * np.pi / 2)
            room = min(mover.room_at(goal, edge + opening, others), opening / 2, _ENOUGH_ROOM)
            taste = 0.002 * depth + 0.02 * opening - 0.0005 * abs(goal[3] - mover.pose[3])
            if room > 0:
                grasps.append((room + taste, goal, edge + opening))
        for _, goal, width in sorted(grasps, key=lambda grasp: -grasp[0])[:6]:
            if await mover.go(goal, belief.cubes, width):
                break
        else:
            raise StepFailed("the fingers have no room around the block")
        await mover.fingers(0.0)
        if self._cell.holding:
            belief.cubes, mover.grip = others, Grip(cube, goal)
        else:
            await mover.fingers(width)
        await self._withdraw()

    async def _stack(self, pixel: Array) -> None:
        support = await self._pointed_at(pixel)
        await self._place(support.position + (0, 0, self._area.edge))

    async def _set_down(self, pixel: Array) -> None:
        area = self._area
        centre = area.centre(*area.front.on_plane(pixel, area.table.height)[:2])
        if problem := area.problem(centre):
            raise StepFailed(f"the point {problem.partition('. ')[0]}")
        await self._eyes.current()
        await self._place(centre)

    async def _place(self, centre: Array) -> None:
        """Set the block down square with the base axes, or as near that as there is room for."""
        mover, belief, edge = self._mover, self._eyes.belief, self._area.edge
        if (grip := mover.grip) is None:
            raise StepFailed("the block in the gripper was not picked by these skills")
        ways = []
        for yaw, opening in product(np.radians([0, 12, -12, 24, -24]), _OPENINGS):
            turn = yaw - grip.cube.yaw
            placed = replace(
                grip.cube,
                position=centre,
                rotations=about_z(turn) @ grip.cube.rotations,
                seen=False,
            )
            goal = pose(centre + (0, 0, grip.drop + _RELEASE_GAP), grip.pose[3] + turn)
            room = min(mover.room_at(goal, edge + opening, belief.cubes), opening / 2, _ENOUGH_ROOM)
            if room > 0 and all(overlap(placed, other, edge) < 0.003 for other in belief.cubes):
                ways.append((room - 0.01 * abs(yaw), goal, edge + opening, placed))
        for _, goal, width, placed in sorted(ways, key=lambda way: -way[0])[:6]:
            if await mover.go(goal, belief.cubes):
                break
        else:
            raise StepFailed("there is no room to put the block there")
        if self._cell.holding:
            belief.cubes = [*belief.cubes, placed]
        mover.grip = None
        await mover.fingers(width)
        await self._withdraw()
        await mover.fingers(fr3.OPEN)

    async def _withdraw(self) -> None:
        """Straight up, as near out of sight as the arm reaches from here."""
        mover, cubes = self._mover, self._eyes.belief.cubes
        goal = mover.pose
        clear = mover.safe_height(goal, goal, cubes)
        for height in (max(clear, self._area.table.height + _OUT_OF_SIGHT), clear, clear - 0.025):
            goal[2] = height
            if await mover.go(goal, cubes):
                return
        raise StepFailed("the arm has no way up")

    async def _pointed_at(self, pixel: Array) -> Cube:
        """The uncovered cube nearest the pixel's ray, after a closer look if none is on it."""
        area, eyes = self._area, self._eyes
        ray = area.front.rays(pixel)

        def miss(cube: Cube) -> float:
            return float(
                np.linalg.norm(np.cross(cube.position - area.front.origin, ray))
                / np.linalg.norm(ray)
            )

        await eyes.current()
        for may_look in (True, False):
            cubes = eyes.belief.cubes
            free = [cube for cube in cubes if not above(cube, cubes, area.edge)]
            best = min(free, key=miss, default=None)
            found = best is not None and miss(best) < 0.75 * area.edge
            if best is not None and found and (best.seen or not may_look):
                return best
            place = (
                best.position
                if best and found
                else area.front.on_plane(pixel, area.centre(0, 0)[2])
            )
            if may_look and area.table.holds(place[0], place[1]):
                await eyes.look_closer(place)
        raise StepFailed("no uncovered block is at the point")
