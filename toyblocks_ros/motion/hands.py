"""Handling blocks with motion-planned grasps: picking, putting down and turning."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph.cell import Cell
from toyblocks_ros.motion.clearance import Grip
from toyblocks_ros.motion.eyes import Eyes
from toyblocks_ros.motion.mover import Mover
from toyblocks_ros.motion.poses import reaching
from toyblocks_ros.robot import fr3
from toyblocks_ros.world.layout import Cube, overlap
from toyblocks_ros.world.orientations import ORIENTATIONS, about_z
from toyblocks_ros.world.table import WorkArea

_QUARTER = np.pi / 2
_GRASP_YAWS = (0.0, _QUARTER, -_QUARTER)
_LEANS = (0.4, -0.4, 0.7, -0.7)  # Away from a stack that leaves no room to come straight down.
_OPENINGS = (0.026, 0.018, 0.011)  # Beyond the block's edge.
_FINGERS_BELOW_TOP = (0.7, 0.5, 0.35)  # In edges.
_PLACING_YAWS = np.radians([0, 12, -12, 24, -24]).tolist()
_RELEASE_GAP = 0.002
_ENOUGH_ROOM = 0.008
_HEADROOM = 0.09  # How far the gripper must be able to rise from a hold.
_TRIES = 6
_OUT_OF_SIGHT = 0.19  # Above the table, where the gripper hides little from the front camera.


class StepFailed(Exception):
    """Raised by a low level that cannot do this step. The high level is told why."""


@dataclass(frozen=True, eq=False)
class Hold:
    """One way to have the fingers around a block, and how much it is liked."""

    merit: float
    grip: Grip
    width: float


class _Twist(NamedTuple):
    """A block's `turn`, which for the gripper is a yaw of `spin` and a pitch of `roll`."""

    turn: Array
    spin: float
    roll: float


_AS_IS = _Twist(np.eye(3), 0, 0)


class Hands:
    """`exact` hands take the time to make up for the joints' friction at each grasp and release."""

    def __init__(
        self, cell: Cell, mover: Mover, eyes: Eyes, area: WorkArea, exact: bool = False
    ) -> None:
        self._cell, self._mover, self._eyes = cell, mover, eyes
        self._area, self._exact = area, exact

    async def pick(self, cube: Cube) -> None:
        """A grasp that misses is no error: the gripper comes up empty."""
        upright = list(self._grasps(cube, [(yaw, 0) for yaw in _GRASP_YAWS]))
        await self._grasp(upright or list(self._grasps(cube, list(product(_GRASP_YAWS, _LEANS)))))
        await self._withdraw()

    async def put(self, centre: Array) -> None:
        """Set the held block down, as near square as there is room for."""
        if self._mover.grip is None:
            self._mover.grip = self._assumed_grip()
        await self._place(self._releases(self._mover.grip, centre, _AS_IS, _PLACING_YAWS))

    async def move(self, cube: Cube, centre: Array, turn: Array, yaw: float | None = None) -> bool:
        """Lift a block, square it, and set it down after a `turn` of at most one flip, at `yaw`.

        To flip it, the gripper leans one way and then the other, which unlike pressing and dragging
        asks nothing of the table's friction. False if the block was missed or lost.
        """
        yaws = _PLACING_YAWS if yaw is None else [yaw]
        holds: dict[Hold, _Twist] = {}
        for leaning in (False, True):
            for grasp_yaw, twist in _twists(turn):
                leans = (
                    [-twist.roll * share for share in (0.5, 0.35, 0.65)] if twist.roll else [0.0]
                )
                angles = [(grasp_yaw, lean) for lean in (_LEANS if leaning else leans)]
                for hold in self._grasps(cube, angles, depths=1 if twist.roll else 2):
                    releases = self._releases(hold.grip, centre, twist, yaws)
                    if best := max(releases, key=lambda each: each.merit, default=None):
                        holds[replace(hold, merit=hold.merit + best.merit)] = twist
            if holds or turn[2, 2] < 1:
                break
        taken = await self._grasp(list(holds))
        if not self._cell.holding:
            await self._withdraw()
            return False
        try:
            return await self._place(self._releases(taken.grip, centre, holds[taken], yaws))
        except StepFailed:
            if self._mover.grip is not None:  # It has not been lifted.
                await self._release(taken)
            raise

    async def tries(self, cube: Cube, centre: Array, turn: Array, yaw: float | None = None) -> bool:
        """`move`, or False if there is no way to, and the block is where it was."""
        try:
            await self.move(cube, centre, turn, yaw)
        except StepFailed:
            if cube not in self._eyes.belief.cubes:
                raise
            return False
        return True

    def _assumed_grip(self) -> Grip:
        """Of a block that something else picked. It is taken to hang as low as it could."""
        pose = self._mover.pose
        centre = self._cell.kinematics.along(
            self._cell.commanded, fr3.PINCH + self._drop(_FINGERS_BELOW_TOP[-1])
        )
        return Grip(Cube(centre, about_z(pose[3]) @ ORIENTATIONS, None), pose)

    def _drop(self, depth: float) -> float:
        """From the pinch point to a block's centre, with the fingers `depth` edges down it."""
        return self._area.edge * (0.5 - depth) + fr3.FINGERTIPS - fr3.PINCH

    def _grasps(
        self, cube: Cube, angles: list[tuple[float, float]], depths: int = 3
    ) -> Iterator[Hold]:
        """The holds with room for the fingers, at each yaw from the cube's own and pitch."""
        now = self._mover.pose
        others = [other for other in self._eyes.belief.cubes if other is not cube]
        for (yaw, pitch), depth in product(angles, _FINGERS_BELOW_TOP[:depths]):
            grip = Grip(cube, reaching(cube.position, self._drop(depth), cube.yaw + yaw, pitch))
            for width, room in self._openings(grip.pose, others):
                yield Hold(
                    room + 0.004 * depth + 0.02 * width - 0.0005 * abs(grip.pose[3] - now[3]),
                    grip,
                    width,
                )

    def _releases(
        self, grip: Grip, centre: Array, twist: _Twist, yaws: Sequence[float]
    ) -> Iterator[Hold]:
        """The holds that leave the block at `centre`, turned, and then at one of `yaws`."""
        cube, edge, (turn, spin, roll) = grip.cube, self._area.edge, twist
        others = [other for other in self._eyes.belief.cubes if other is not cube]
        for yaw in yaws:
            rotations = about_z(yaw) @ turn @ about_z(-cube.yaw) @ cube.rotations
            placed = replace(cube, position=centre, rotations=rotations, seen=False)
            if all(overlap(placed, other, edge) < 0.003 for other in others):
                angles = grip.pose[3] + yaw - cube.yaw + spin, grip.pose[4] + roll
                goal = reaching(centre + (0, 0, _RELEASE_GAP), grip.drop, *angles)
                for width, room in self._openings(goal, others):
                    yield Hold(room - 0.01 * abs(yaw), Grip(placed, goal), width)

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

    def _merit(self, hold: Hold) -> float:
        return hold.merit

    async def _reach(self, holds: list[Hold], open_on_the_way: bool, otherwise: str) -> Hold:
        for hold in sorted(holds, key=lambda hold: -self._merit(hold))[:_TRIES]:
            width = hold.width if open_on_the_way else None
            if await self._mover.go(hold.grip.pose, self._eyes.belief.cubes, width):
                if self._exact:
                    await self._mover.trim()
                return hold
        raise StepFailed(otherwise)

    async def _grasp(self, holds: list[Hold]) -> Hold:
        mover, belief = self._mover, self._eyes.belief
        hold = await self._reach(holds, True, "the gripper has no room around the block")
        await self._cell.fingers(0.0)
        if self._cell.holding:
            belief.cubes = [cube for cube in belief.cubes if cube is not hold.grip.cube]
            mover.grip = hold.grip
        else:
            await self._cell.fingers(hold.width)
        return hold

    async def _place(self, holds: Iterator[Hold]) -> bool:
        return await self._release(
            await self._reach(list(holds), False, "there is no room to put the block there")
        )

    async def _release(self, hold: Hold) -> bool:
        mover, belief = self._mover, self._eyes.belief
        if held := self._cell.holding:
            belief.cubes = [*belief.cubes, hold.grip.cube]
        mover.grip = None
        await self._cell.fingers(hold.width)
        await self._withdraw()
        await self._cell.fingers(fr3.OPEN)
        return held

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


def _twists(turn: Array) -> Iterator[tuple[float, _Twist]]:
    """The yaws of grasp from which the gripper can give a square block a turn, and how."""
    for yaw, roll in product(_GRASP_YAWS, (0.0, _QUARTER, -_QUARTER)):
        rest = turn @ Rotation.from_euler("ZY", (yaw, -roll)).as_matrix()
        if rest[2, 2] > 0.5:
            quarters = round(np.arctan2(rest[1, 0], rest[0, 0]) / _QUARTER)
            for end in [2, -2] if abs(quarters) == 2 else [quarters]:
                if abs(spin := end * _QUARTER - yaw) < 2.5 * _QUARTER:
                    yield yaw, _Twist(turn, spin, roll)
