"""The `skills` low level: motion-planned picking, placing and turning, from a pixel."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.motion.clearance import Grip
from toyblocks_ros.motion.poses import reaching
from toyblocks_ros.policies.levels import Context, Step, StepFailed
from toyblocks_ros.robot import fr3
from toyblocks_ros.world.layout import Cube, above, overlap
from toyblocks_ros.world.orientations import QUARTER_TURNS, about_z

_QUARTER = np.pi / 2
_GRASP_YAWS = (0.0, _QUARTER, -_QUARTER)
_LEANS = (0.4, -0.4, 0.7, -0.7)  # Away from a stack that leaves no room to come straight down.
_OPENINGS = (0.026, 0.018, 0.011)  # Beyond the block's edge.
_FINGERS_BELOW_TOP = (0.7, 0.5, 0.35)  # In edges.
_PLACING_YAWS = np.radians([0, 12, -12, 24, -24])
_RELEASE_GAP = 0.002
_ENOUGH_ROOM = 0.008
_HEADROOM = 0.09  # How far the gripper must be able to rise from a hold.
_TRIES = 6
_OUT_OF_SIGHT = 0.19  # Above the table, where the gripper hides little from the front camera.


@dataclass(frozen=True, eq=False)
class _Hold:
    """One way to have the fingers around a block, and how much it is liked."""

    merit: float
    grip: Grip
    width: float


class Skills:
    def __init__(self, context: Context) -> None:
        self._area, self._cell = context.area, context.cell
        self._mover, self._eyes = context.mover, context.eyes

    async def perform(self, step: Step) -> None:
        if step.pixel is None or not np.isfinite(step.pixel).all():
            raise StepFailed(f"'{step.instruction}' needs a point")
        if self._cell.holding != step.instruction.startswith("place"):
            raise StepFailed(f"the gripper is {'full' if self._cell.holding else 'empty'}")
        if not self._cell.holding:
            self._mover.grip = None
        pixel = np.array(step.pixel)
        if step.instruction == "place on table":
            await self._place(await self._table_spot(pixel))
            return
        cube = await self._pointed_at(pixel)
        if step.instruction == "place":
            await self._place(self._on_top(cube))
        elif step.instruction == "pick":
            upright = list(self._grasps(cube, [(yaw, 0) for yaw in _GRASP_YAWS]))
            await self._grasp(
                upright or list(self._grasps(cube, list(product(_GRASP_YAWS, _LEANS))))
            )
            await self._withdraw()
        elif step.instruction != "done" and step.instruction != "spell":
            await self._turn(cube, QUARTER_TURNS[step.instruction])

    def _on_top(self, support: Cube) -> Array:
        """Over the stack's lowest block, so that calibration error does not add up to a lean."""
        cubes, edge = self._eyes.belief.cubes, self._area.edge
        stack = [support, *(cube for cube in cubes if support in above(cube, cubes, edge))]
        lean = min(stack, key=lambda cube: cube.position[2]).position - support.position
        return support.position + (*lean[:2].clip(-edge / 5, edge / 5), edge)

    async def _turn(self, cube: Cube, turn: Array) -> None:
        """Lift the block and set it down turned. To flip it, the gripper leans one way and then
        the other, which unlike pressing and dragging asks nothing of the table's friction."""
        spin, roll = np.arctan2(turn[1, 0], turn[0, 0]), 0.0
        holds: dict[_Hold, tuple[float, float]] = {}
        for yaw in _GRASP_YAWS:
            leans = [0.0]
            if turn[2, 2] == 0:  # The fingers have to travel along the axis of the flip.
                spin, roll = 0.0, _QUARTER * round(float(turn[:, 2] @ about_z(yaw)[:, 0]))
                leans = [-roll * share for share in (0.5, 0.35, 0.65)] if roll else []
            for hold in self._grasps(cube, [(yaw, lean) for lean in leans], depths=1):
                if any(self._releases(hold.grip, cube.position, turn, spin, roll)):
                    holds[hold] = (spin, roll)
        taken = await self._grasp(list(holds))
        if not self._cell.holding:
            await self._withdraw()
            return
        try:
            await self._place(cube.position, turn, *holds[taken])
        except StepFailed:
            if self._mover.grip is not None:  # It has not been lifted.
                await self._release(taken)
            raise

    def _grasps(
        self, cube: Cube, angles: list[tuple[float, float]], depths: int = 3
    ) -> Iterator[_Hold]:
        """The holds with room for the fingers, at each yaw from the cube's own and pitch."""
        edge, now = self._area.edge, self._mover.pose
        others = [other for other in self._eyes.belief.cubes if other is not cube]
        for (yaw, pitch), depth in product(angles, _FINGERS_BELOW_TOP[:depths]):
            drop = edge * (0.5 - depth) + fr3.FINGERTIPS - fr3.PINCH
            grip = Grip(cube, reaching(cube.position, drop, cube.yaw + yaw, pitch))
            for width, room in self._openings(grip.pose, others):
                yield _Hold(
                    room + 0.004 * depth + 0.02 * width - 0.0005 * abs(grip.pose[3] - now[3]),
                    grip,
                    width,
                )

    def _releases(
        self, grip: Grip, centre: Array, turn: Array, spin: float, roll: float
    ) -> Iterator[_Hold]:
        """The holds that leave the block at `centre`, as near square as there is room for.

        The block turns by `turn`, which for the gripper is a yaw of `spin` and a pitch of `roll`.
        """
        cube, edge = grip.cube, self._area.edge
        others = [other for other in self._eyes.belief.cubes if other is not cube]
        for yaw in _PLACING_YAWS:
            rotations = about_z(yaw) @ turn @ about_z(-cube.yaw) @ cube.rotations
            placed = replace(cube, position=centre, rotations=rotations, seen=False)
            if all(overlap(placed, other, edge) < 0.003 for other in others):
                angles = grip.pose[3] + yaw - cube.yaw + spin, grip.pose[4] + roll
                goal = reaching(centre + (0, 0, _RELEASE_GAP), grip.drop, *angles)
                for width, room in self._openings(goal, others):
                    yield _Hold(room - 0.01 * abs(yaw), Grip(placed, goal), width)

    def _openings(self, goal: Array, others: list[Cube]) -> Iterator[tuple[float, float]]:
        """The widths that fit at a pose, each with its least gap to the block or all else."""
        if self._mover.joints_for(goal + (0, 0, _HEADROOM, 0, 0, 0)) is None:
            return
        for opening in _OPENINGS:
            width = self._area.edge + opening
            if (
                room := min(self._mover.room_at(goal, width, others), opening / 2, _ENOUGH_ROOM)
            ) > 0:
                yield width, room
            if room == _ENOUGH_ROOM or room == -np.inf:
                return

    async def _reach(self, holds: list[_Hold], open_on_the_way: bool, otherwise: str) -> _Hold:
        for hold in sorted(holds, key=lambda hold: -hold.merit)[:_TRIES]:
            width = hold.width if open_on_the_way else None
            if await self._mover.go(hold.grip.pose, self._eyes.belief.cubes, width):
                return hold
        raise StepFailed(otherwise)

    async def _grasp(self, holds: list[_Hold]) -> _Hold:
        mover, belief = self._mover, self._eyes.belief
        hold = await self._reach(holds, True, "the gripper has no room around the block")
        await self._cell.fingers(0.0)
        if self._cell.holding:
            belief.cubes = [cube for cube in belief.cubes if cube is not hold.grip.cube]
            mover.grip = hold.grip
        else:
            await self._cell.fingers(hold.width)
        return hold

    async def _place(
        self, centre: Array, turn: Array | None = None, spin: float = 0, roll: float = 0
    ) -> None:
        mover = self._mover
        if mover.grip is None:
            raise StepFailed("the block in the gripper was not picked by these skills")
        holds = self._releases(mover.grip, centre, np.eye(3) if turn is None else turn, spin, roll)
        await self._release(
            await self._reach(list(holds), False, "there is no room to put the block there")
        )

    async def _release(self, hold: _Hold) -> None:
        mover, belief = self._mover, self._eyes.belief
        if self._cell.holding:
            belief.cubes = [*belief.cubes, hold.grip.cube]
        mover.grip = None
        await self._cell.fingers(hold.width)
        await self._withdraw()
        await self._cell.fingers(fr3.OPEN)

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
