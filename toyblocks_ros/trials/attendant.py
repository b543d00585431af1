"""What a run with a console does between its trials."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from toyblocks_ros.errors import InputError
from toyblocks_ros.motion.eyes import Eyes
from toyblocks_ros.robot.faults import RigFault
from toyblocks_ros.trials.desk import Desk
from toyblocks_ros.trials.improvise import improvise
from toyblocks_ros.trials.operator import Paused
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import REHEARSAL, Trial
from toyblocks_ros.trials.steward import Steward


class Attendant:
    def __init__(
        self,
        run: Run,
        desk: Desk,
        steward: Steward,
        eyes: Eyes,
        record: Callable[[Trial], Awaitable[object]],
    ) -> None:
        self._run, self._desk, self._steward = run, desk, steward
        self._eyes, self._record = eyes, record

    async def ready(self, trial: Trial) -> None:
        """As the steward's, but it returns only when the run is not paused."""
        while True:
            await self._pause(trial)
            with suppress(Paused), self._desk.laying_out(trial):
                await self._steward.ready(trial)
            if not self._desk.paused:
                return

    async def finish(self) -> None:
        self._desk.finished = True
        await self._pause(None)

    async def _pause(self, trial: Trial | None) -> None:
        """While the console holds the run, do what it asks for."""
        run, desk, steward = self._run, self._desk, self._steward
        if trial and desk.paused and run.rig.kind != "real" and run.setup.reset is None:
            await steward.stagehand.by_stage(trial, "preview")
        # A new rig's policy first moves in its slow rehearsal.
        while wish := await desk.pause(wishes=not trial or trial.repeat != REHEARSAL):
            if run.rig.kind == "real" and not await desk.confirm("The arm will go home, to look."):
                continue
            await steward.ready(None)
            try:
                self._eyes.reset([])
                number = improvise(run, wish, await steward.watched(self._eyes.look()))
            except (InputError, RigFault) as error:
                desk.notice = str(error)
                continue
            if await desk.confirm(f"{run.setup.scenes[number].title}, as the blocks stand."):
                await self._record(Trial(number, 1))
