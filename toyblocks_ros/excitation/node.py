"""The `exciter` node: takes the arm home, and logs its joints through each motion."""

import sys
from contextlib import closing

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.excitation.job import FILE, LOGS, MOTIONS, Excitation
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.node import Mail
from toyblocks_ros.motion.mover import Mover
from toyblocks_ros.robot import fr3
from toyblocks_ros.trials.errand import Errand
from toyblocks_ros.trials.log import LogWriter
from toyblocks_ros.trials.operator import Terminal
from toyblocks_ros.trials.setup import SLOW
from toyblocks_ros.trials.stagehand import GO


class Exciter(Errand):
    def __init__(self, job: Excitation, terminal: Terminal | None) -> None:
        super().__init__(job.calibration, terminal)
        self._job = job
        self._log: LogWriter | None = None
        self._mover = Mover(self._cell, job.area, job.envelope())

    def tick(self, now: int, inbox: Mail) -> Mail:
        for topic in (topics.JOINT_STATES, topics.JOINT_COMMANDS):
            for joints in inbox.get(topic):
                if self._log:
                    self._log.write(now, topic, joints)
        return super().tick(now, inbox)

    async def _work(self) -> None:
        if self._terminal:
            await self._terminal.ask("Clear the table and all around the arm, then press Enter.")
        await self._begin_at_home(self._mover)
        began = self._cell.now
        for name, motion in zip(LOGS, MOTIONS, strict=True):
            if self._terminal:
                await self._ask("The arm will swing about home, at a quarter of the speed.")
                await self._play(motion, SLOW)
                await self._ask("It will now do the same at full speed.")
            about = {FILE: (self._job.folder / FILE).read_bytes()}
            with closing(LogWriter(self._job.folder / name, about)) as self._log:
                await self._play(motion, 1)
            self._log = None
            print(f"Wrote {name}", file=sys.stderr)
        self._job.finish((self._cell.now - began) / fr3.SECOND)

    async def _ask(self, what: str) -> None:
        assert self._terminal is not None
        await self._lease.request("stop")
        await self._terminal.ask(f"{what}\n{GO}")

    async def _play(self, motion: Array, speed: float) -> None:
        cell, lease = self._cell, self._lease
        await lease.request("take", speed=speed)
        # The arm may be a little off home.
        motion = np.vstack([np.linspace(cell.commanded[:7], fr3.HOME, fr3.ticks(0.5)), motion])
        await lease.watched(
            cell.execute(np.pad(motion, ((0, 0), (0, 1)), constant_values=fr3.OPEN))
        )
        await lease.watched(cell.sleep(0.5))
