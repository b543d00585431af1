"""Getting the rig ready for each trial: armed, at home, and with the blocks laid out."""

from contextlib import suppress
from itertools import count

from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph.cell import Cell
from toyblocks_ros.motion.mover import Mover
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.faults import RigFault
from toyblocks_ros.trials.lease import Leaseholder
from toyblocks_ros.trials.operator import Terminal
from toyblocks_ros.trials.setup import SLOW, Setup
from toyblocks_ros.world.scenes import Scene


class Steward(Leaseholder):
    def __init__(self, cell: Cell, mover: Mover, setup: Setup, terminal: Terminal | None) -> None:
        super().__init__(cell, terminal if setup.rig.kind == "real" else None)
        self._mover, self._setup = mover, setup

    async def ready(self, scene: Scene) -> None:
        """Leave the rig armed, the arm at home, and the blocks in place if a person lays them."""
        setup = self._setup
        await self.connected()
        for tries in count(1):
            with suppress(RigFault):  # The fault is latched, and the next round deals with it.
                just_armed = await self.arm("and then takes the arm home slowly", again=tries > 1)
                if setup.dry_run and not just_armed:
                    await self.request("recover")
                if setup.rig.kind != "twin" and not setup.dry_run:
                    await self._go_home(just_armed)
                if self._operator and self.fault is None:
                    await self._operator.ask(
                        f"{_layout(scene)}\nStand clear, then press Enter. Any key stops the arm."
                    )
                if self.fault is None:
                    return
            await self.pause_after(tries)

    async def _go_home(self, just_armed: bool) -> None:
        cell, mover, setup = self._cell, self._mover, self._setup
        operator = self._operator if self.fault is None else None
        await self.request("take", speed=min(SLOW if just_armed and operator else 1, setup.speed))
        # An operator who has graded the trial, or taken a block, may be in the way.
        near = setup.judge == "operator" and not just_armed
        if operator and 0.015 < cell.measured[7] < fr3.OPEN - 0.005:
            await operator.ask(
                "Take hold of any block in the gripper, then press Enter to open it."
            )
            await self.watched(cell.fingers(fr3.OPEN))
            near = True
        if operator and near:
            await operator.ask("Stand clear, then press Enter to send the arm home.")
        await self.watched(cell.fingers(fr3.OPEN))
        if not await self.watched(mover.go_home([])):
            raise ToyblocksError("the arm has no safe way home. Hand-guide it over the table")
        await self.request("stop")


def _layout(scene: Scene) -> str:
    lines = [
        f"Lay out {scene.word}. Millimetres from the robot's base; glyphs face the camera unless "
        "noted."
    ]
    for entry in scene.blocks:
        place = (
            f"on {entry.on}"
            if entry.x is None or entry.y is None
            else f"x {1000 * entry.x:.0f}, y {1000 * entry.y:.0f}"
        )
        face = (
            f", showing its {entry.shows} turned {entry.turns} clockwise"
            if (entry.shows, entry.turns) != ("front", 0)
            else ""
        )
        lines.append(f"  {entry.block:>8}  {place}, yaw {entry.yaw_deg:+.0f} degrees{face}")
    return "\n".join(lines)
