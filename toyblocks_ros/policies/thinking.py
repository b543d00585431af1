"""Asking a model without holding up the node's ticks."""

import math
from collections.abc import Callable
from concurrent.futures import wait

from toyblocks_ros.errors import describe
from toyblocks_ros.graph.ticking import next_tick
from toyblocks_ros.policies.levels import Context
from toyblocks_ros.policies.wire.endpoint import Message
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.faults import RigFault


def whole_ticks(seconds: float) -> int:
    return math.ceil(seconds / fr3.DT - 1e-9)


class Thought:
    """Work under way. In lockstep it lasts `latency` seconds, and otherwise as long as it takes."""

    def __init__(self, context: Context, work: Callable[[], Message], latency: float = 0) -> None:
        self._cell, self._future = context.cell, context.models.worker.submit(work)
        self._ready = self._cell.now
        if self._cell.lockstep:
            wait([self._future])
            self._ready += whole_ticks(latency) * fr3.TICK

    @property
    def done(self) -> bool:
        return self._future.done() and self._cell.now >= self._ready

    async def result(self) -> Message:
        while not self.done:
            await next_tick()
        try:
            return self._future.result()
        except RuntimeError as error:  # Torch's, as when the GPU is out of memory.
            raise RigFault("policy_link", f"the model could not run: {describe(error)}") from None
