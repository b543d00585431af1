"""A node that takes the trial logger's place for one piece of work, such as a calibration sweep."""

from abc import ABC, abstractmethod

from toyblocks_ros.calibration.format import Calibration
from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.cell import Cell
from toyblocks_ros.graph.node import Finished, Mail
from toyblocks_ros.graph.ticking import resume
from toyblocks_ros.motion.hands import StepFailed
from toyblocks_ros.motion.mover import Mover
from toyblocks_ros.robot import fr3
from toyblocks_ros.trials.lease import Leaseholder
from toyblocks_ros.trials.operator import Terminal
from toyblocks_ros.trials.setup import SLOW
from toyblocks_ros.world.layout import Cube


class Errand(ABC):
    """However the work ends, the arm is stopped."""

    def __init__(self, calibration: Calibration, terminal: Terminal | None) -> None:
        self._cell, self._terminal = Cell(topics.FROM_LOGGER, calibration), terminal
        self._lease = Leaseholder(self._cell, terminal)
        self._task = self._run()

    def tick(self, now: int, inbox: Mail) -> Mail:
        self._cell.receive(now, inbox)
        if not resume(self._task):
            raise Finished
        return self._cell.outbox

    def close(self, cause: str) -> None:
        self._task.close()

    @abstractmethod
    async def _work(self) -> None: ...

    async def _run(self) -> None:
        await self._lease.connected()
        try:
            await self._work()
        except (ToyblocksError, StepFailed, OSError) as error:
            await self._lease.request("stop")
            raise ToyblocksError(str(error)) from None
        await self._lease.request("stop")

    async def _begin_at_home(self, mover: Mover) -> None:
        lease, terminal = self._lease, self._terminal
        await lease.armed("and then takes the arm home slowly")
        await lease.request("take", speed=SLOW if terminal else 1)
        if await lease.hand_back() and terminal:
            await terminal.ask("Stand clear, then press Enter to send the arm home.")
        await lease.watched(self._cell.fingers(fr3.OPEN))
        await lease.watched(go_home(mover, []))


async def go_home(mover: Mover, cubes: list[Cube]) -> None:
    if not await mover.go_home(cubes):
        raise ToyblocksError("the arm has no safe way home. Hand-guide it over the table")
