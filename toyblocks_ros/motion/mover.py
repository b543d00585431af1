"""Moving the gripper among the blocks: up, across and down."""

from collections.abc import Iterator, Sequence

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph.cell import Cell
from toyblocks_ros.motion.clearance import HORIZON, Clearance, Grip
from toyblocks_ros.motion.paths import sweep, targets_for, trace
from toyblocks_ros.motion.poses import gripper_bases, pose_at
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.envelope import Envelope
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.table import WorkArea

_CORRIDOR = 0.13  # Blocks this close to the way across set its height.
_OVER = 0.035
_STRAIGHT = 0.06  # The least rise from a start, and descent to a goal, that is among blocks.
_HOMING_HEIGHTS = (0.3, 0.18, 0.0)  # Above the table: over any tower, if the arm reaches that.
_SLACK = 0.0015
_SLOW = fr3.ticks(4)
_FAR = 0.4
_TRIM = 0.015


class Mover:
    """`grip` is the block that the fingers hold, which then has to clear the others too."""

    def __init__(self, cell: Cell, area: WorkArea, envelope: Envelope) -> None:
        self._envelope = envelope
        self._cell, self._area, self._clearance = cell, area, Clearance(area)
        self.grip: Grip | None = None

    @property
    def pose(self) -> Array:
        """Where the gripper was last told to be."""
        return pose_at(self._cell.kinematics, self._cell.commanded)

    def joints_for(self, goal: Array) -> Array | None:
        """The joints at a pose, if the arm reaches it."""
        bearing = np.arctan2(goal[1], goal[0])
        guess = np.array([bearing, 0.3, 0, -2.2, 0, 2.5, bearing - goal[3]])
        return self._cell.kinematics.inverse(gripper_bases(goal[None])[0], guess)

    def room_at(self, goal: Array, width: float, cubes: Sequence[Cube]) -> float:
        """The gap around the bare gripper at a pose. Minus infinity if it is out of reach."""
        if (joints := self.joints_for(goal)) is None:
            return -np.inf
        return float(self._clearance.least(joints[None], width, cubes, None)[0])

    def safe_height(self, start: Array, goal: Array, cubes: Sequence[Cube]) -> float:
        """The pinch height that clears every block on the way between two places."""
        edge, way = self._area.edge, (goal - start)[:2]
        top = self._area.table.height
        for cube in cubes:
            offset = (cube.position - start[:3])[:2]
            along = np.clip(offset @ way / max(way @ way, 1e-9), 0, 1)
            if np.linalg.norm(offset - along * way) < _CORRIDOR:
                top = max(top, cube.position[2] + edge / 2)
        hanging = self.grip.drop + edge / 2 if self.grip else fr3.FINGERTIPS - fr3.PINCH
        return top + hanging + _OVER

    def plan(self, goal: Array, width: float, cubes: Sequence[Cube]) -> Array | None:
        """Joint targets for a way to a pose that nowhere comes closer to anything than its ends."""
        return self._first_clear(self._ways(goal, cubes), width, cubes)

    def _first_clear(
        self, ways: Iterator[Array | None], width: float, cubes: Sequence[Cube]
    ) -> Array | None:
        """The targets of the first clear way, or of the best if that one is slow or tight."""
        clear: list[tuple[int, Array]] = []
        for path in (path for path in ways if path is not None):
            gaps = self._clearance.least(path, width, cubes, self.grip)
            if gaps.min() < min(gaps[0], gaps[-1], HORIZON) - _SLACK:
                continue
            # Far from both ends the arm is fast, and strays from its path.
            far = np.abs(path[:, None] - path[[0, -1]]).max(axis=2).min(axis=1) > _FAR
            tight = bool((gaps[far] < HORIZON - _SLACK).any())
            # Targets lead the arm, and so overshoot where it slows. Less, if it goes slower.
            for stretch in (1, 1.5, 2.5):
                targets = targets_for(path, stretch)
                if not self._envelope.obstacle(path[0], targets, self.grip is not None):
                    clear.append((len(targets) + 3 * _SLOW * tight, targets))
                    break
            if clear and clear[-1][0] < _SLOW:
                break
        return min(clear, key=lambda each: each[0])[1] if clear else None

    def _ways(self, goal: Array, cubes: Sequence[Cube]) -> Iterator[Array | None]:
        """Paths to try, quickest first."""
        kinematics, joints, start = self._cell.kinematics, self._cell.commanded, self.pose
        if np.abs(np.delete(goal - start, 2)).max() < 1e-3:
            yield trace(kinematics, joints, np.array([start, goal]), 0)
            return
        clear = self.safe_height(start, goal, cubes)

        def over(pose: Array, lift: float) -> Array:
            rise = max(clear - pose[2], _STRAIGHT) + lift if pose[2] < clear else 0
            return pose + (0, 0, rise, 0, 0, 0)

        for blend, lift in ((0.6, 0.0), (0.3, 0.03), (0.0, 0.06)):
            corners = np.array([start, over(start, lift), over(goal, lift), goal])
            yield trace(kinematics, joints, corners, blend)
        # Straight lines fail where they cross the wrist's singularity. Joint space does not.
        if (end := self.joints_for(goal)) is not None:
            for lift in (0.03, 0.0):
                up = trace(kinematics, joints, np.array([start, over(start, lift)]), 0)
                down = trace(kinematics, end, np.array([goal, over(goal, lift)]), 0)
                up = joints[None, :7] if up is None else up  # Outstretched, it cannot rise.
                if down is not None:
                    yield np.vstack([up, sweep(up[-1], down[-1]), down[::-1]])

    async def go(self, goal: Array, cubes: Sequence[Cube], width: float | None = None) -> bool:
        """Move to a pose, and the fingers to `width` meanwhile. False if there is no safe way."""
        cell = self._cell
        arm = self.plan(goal, cell.measured[7] if width is None else width, cubes)
        return await self._play(arm, width)

    async def trim(self) -> None:
        """Friction stops soft joints millimetres short of their targets. Aim that far beyond."""
        cell = self._cell
        await cell.sleep(0.12)
        short = np.append((cell.commanded - cell.measured)[:7], 0).clip(-_TRIM, _TRIM)
        targets = np.linspace(cell.commanded, cell.commanded + short, 3)
        if not self._envelope.obstacle(cell.commanded, targets, holding=True):
            await cell.execute(targets)
            await cell.sleep(0.28)

    async def go_home(self, cubes: Sequence[Cube]) -> bool:
        """Straight up, and then to the home joints. False if there is no safe way."""
        cell, start = self._cell, self.pose
        if np.abs(cell.commanded[:7] - fr3.HOME).max() < 0.02:
            return True

        def ways() -> Iterator[Array | None]:
            for height in _HOMING_HEIGHTS:
                rise = max(self._area.table.height + height - start[2], 0)
                up = trace(
                    cell.kinematics,
                    cell.commanded,
                    np.array([start, start + (0, 0, rise, 0, 0, 0)]),
                    0,
                )
                yield None if up is None else np.vstack([up, sweep(up[-1], fr3.HOME)])

        return await self._play(self._first_clear(ways(), cell.measured[7], cubes), None)

    async def _play(self, arm: Array | None, width: float | None) -> bool:
        cell = self._cell
        if arm is None:
            return False
        fingers = np.full(len(arm), cell.commanded[7] if width is None else width)
        await cell.execute(np.column_stack([arm, fingers]))
        await cell.settle()
        return True
