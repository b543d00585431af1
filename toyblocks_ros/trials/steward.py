"""Getting the rig ready for each trial: armed, at home, and with the blocks laid out."""

import sys
from itertools import count

from toyblocks_ros.graph.cell import Cell
from toyblocks_ros.motion.mover import Mover
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.faults import DISARMED, RigFault
from toyblocks_ros.trials.errand import go_home
from toyblocks_ros.trials.lease import Leaseholder
from toyblocks_ros.trials.operator import Operator
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import SLOW, Trial
from toyblocks_ros.trials.stagehand import GO, Stagehand

_THEN = "and then takes the arm home slowly"
_RESETS = 3  # That a fault cuts short, before a person is called.


class Steward(Leaseholder):
    def __init__(self, cell: Cell, mover: Mover, run: Run, operator: Operator | None) -> None:
        self._beside = operator if run.rig.kind == "real" else None
        super().__init__(cell, operator if run.console else self._beside)
        self._mover, self._setup = mover, run.setup
        self.stagehand = Stagehand(run, cell, mover, self, self._beside)

    async def ready(self, trial: Trial | None) -> None:
        """Leave the rig armed, the arm at home, and any scene laid unless a stage does that."""
        for tries in count(1):
            try:
                if trial and self._setup.reset == "robot":
                    await self._reset(trial, tries)
                else:
                    await self._prepare(trial, tries)
            except RigFault as error:  # Once it is latched, the next round deals with it.
                await self.request("stop", fault=error.fault)
            if self.fault is None:
                return
            await self.pause_after(tries)

    async def _prepare(self, trial: Trial | None, tries: int) -> None:
        setup = self._setup
        just_armed = await self.arm(_THEN, again=tries > 1)
        if setup.dry_run and not just_armed:
            await self.request("recover")
        if (setup.rig.kind != "twin" or not trial) and not setup.dry_run:
            await self._go_home(just_armed)
        if trial and self._beside and self.fault is None:
            await self.stagehand.by_operator(trial, self._beside)

    async def _reset(self, trial: Trial, tries: int) -> None:
        """Whatever would keep a real rig waiting for a person counts as a call on any rig."""
        cell, stagehand, fault = self._cell, self.stagehand, self.fault
        resetter = stagehand.resetter
        if just_armed := await self.arm(_THEN, again=tries > 1):
            stagehand.calls += fault != DISARMED
            if fault and fault != DISARMED and not self._operator:
                print(f"A person would have to arm the rig: {fault.detail}.", file=sys.stderr)
        else:
            await self.request("take", speed=self._setup.speed_of(trial))
            await self.watched(resetter.put_down())
            stagehand.calls += cell.holding
            if not cell.holding and cell.commanded[7] < fr3.OPEN:
                await self.watched(cell.fingers(fr3.OPEN))
        if just_armed or not await self.watched(resetter.sees_the_table()):
            await self._go_home(just_armed)
        if just_armed and self._operator:
            await self._operator.ask(f"The robot will now lay out scenes and run trials.\n{GO}")
        trouble = f"Clear what stops it: {fault.detail}" if fault and tries > _RESETS else ""
        await stagehand.by_robot(trial, trouble)

    async def _go_home(self, just_armed: bool) -> None:
        cell, mover, setup = self._cell, self._mover, self._setup
        operator = self._operator if self.fault is None else None
        await self.request("take", speed=min(SLOW if just_armed and operator else 1, setup.speed))
        # An operator who has graded the trial, or taken a block, may be in the way.
        near = await self.hand_back() or (setup.judge == "operator" and not just_armed)
        if operator and near:
            await operator.ask("Stand clear, then press Enter to send the arm home.")
        await self.watched(cell.fingers(fr3.OPEN))
        mover.grip = None
        await self.watched(go_home(mover, []))
        await self.request("stop")
