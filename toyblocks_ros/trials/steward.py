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
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import SLOW, Trial
from toyblocks_ros.trials.stagehand import Stagehand

_RESETS = 3  # That a fault cuts short, before a person is called.


class Steward(Leaseholder):
    def __init__(self, cell: Cell, mover: Mover, run: Run, terminal: Terminal | None) -> None:
        super().__init__(cell, terminal if run.rig.kind == "real" else None)
        self._mover, self._setup = mover, run.setup
        self.stagehand = Stagehand(run, cell, mover, self, self._operator)

    async def ready(self, trial: Trial) -> None:
        """Leave the rig armed, the arm at home, and the scene laid unless a stage does that."""
        setup, by_robot = self._setup, self._setup.reset == "robot"
        then = "and then takes the arm home slowly" + " and lays out the scene" * by_robot
        await self.connected()
        for tries in count(1):
            with suppress(RigFault):  # The fault is latched, and the next round deals with it.
                before = self.fault
                just_armed = await self.arm(then, again=tries > 1)
                if setup.dry_run and not just_armed:
                    await self.request("recover")
                if by_robot and not just_armed:
                    await self.request("take", speed=setup.speed_of(trial))
                    await self.watched(self.stagehand.resetter.put_down())
                if by_robot or (setup.rig.kind != "twin" and not setup.dry_run):
                    await self._go_home(just_armed)
                if by_robot:
                    trouble = f"Clear what stops it: {before.detail}" if before else ""
                    await self.stagehand.by_robot(trial, trouble * (tries > _RESETS))
                elif self._operator and self.fault is None:
                    await self.stagehand.by_operator(trial, self._operator)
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
        mover.grip = None
        if not await self.watched(mover.go_home([])):
            raise ToyblocksError("the arm has no safe way home. Hand-guide it over the table")
        await self.request("stop")
