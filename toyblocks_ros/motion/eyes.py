"""Looking at the table: through the front camera, and closer with the wrist camera."""

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph.cell import Cell
from toyblocks_ros.graph.messages import Blocks
from toyblocks_ros.motion.mover import Mover
from toyblocks_ros.motion.viewpoints import WORTH, viewpoints
from toyblocks_ros.perception.belief import Belief
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.rig import CameraName
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.optics import View
from toyblocks_ros.world.table import WorkArea

_LOWEST = 0.15  # Above the table: over a block that nobody has seen yet, even on a stack.
_NEW_VIEW = 0.06


class Eyes:
    """`correction` moves the front camera, in the base frame, from where it was calibrated."""

    def __init__(self, cell: Cell, mover: Mover, blocks: BlockSet, area: WorkArea) -> None:
        self._cell, self._mover, self._area = cell, mover, area
        self.belief = Belief(blocks, area.table)
        self.correction = np.eye(4)
        self.colour: Array = np.zeros((1, 1, 3), np.uint8)  # Of the last look.
        self._used: list[tuple[Array, Array]] = []
        self._looked_from: Array | None = None

    def reset(self, expected: list[Cube]) -> None:
        """Forget what was seen."""
        self.belief.assume(expected)
        self._used, self._looked_from = [], None

    def allow_again(self) -> None:
        """A block is about to move, so an old viewpoint may show something new."""
        self._used = []

    async def current(self) -> list[Cube]:
        """The cubes, after a new look if the arm has been told to move since the last."""
        moved = self._looked_from is None or (self._looked_from != self._cell.commanded).any()
        return await self.look() if moved else self.belief.cubes

    async def look(self, camera: CameraName = "front") -> list[Cube]:
        cell = self._cell
        frame, view, joints = await cell.observe(camera)
        if camera == "front":
            view = View(view.intrinsics, self.correction @ view.pose)
        self.belief.update(frame, view, cell.kinematics.boxes(joints))
        self._looked_from, self.colour = cell.commanded, frame.colour
        cell.outbox.put(cell.own.blocks, Blocks(frame.stamp, self._area.edge, [*self.belief.cubes]))
        return self.belief.cubes

    async def look_closer(self, target: Array, worths: Array = WORTH) -> bool:
        """See a cube's place from a new side. False when the arm reaches no side that is left."""
        mover, cubes = self._mover, self.belief.cubes
        highest = max((cube.position[2] for cube in cubes), default=target[2])
        lowest = max(self._area.table.height + _LOWEST, highest + 2.5 * self._area.edge)
        used = [
            pinch for seen, pinch in self._used if np.linalg.norm(seen - target) < self._area.edge
        ]
        mount = self._cell.calibration.wrist.pose
        for goal in viewpoints(target, cubes, self._area.edge, mount, lowest, mover.pose, worths):
            fresh = all(np.linalg.norm(goal[:3] - pinch) > _NEW_VIEW for pinch in used)
            over_table = self._area.table.holds(goal[0], goal[1], inset=-0.05)
            if (
                fresh
                and over_table
                and mover.room_at(goal, fr3.OPEN, cubes) > 0
                and await mover.go(goal, cubes)
            ):
                self._used.append((target, goal[:3]))
                await self.look("wrist")
                return True
        return False

    async def look_from_home(self) -> list[Cube]:
        """Take the arm out of the front camera's way, if it can go, and look."""
        await self._mover.go_home(self.belief.cubes)
        return await self.look()
