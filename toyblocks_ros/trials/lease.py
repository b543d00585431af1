"""Dealing with the control node: arming, leases, and work that a fault or a key cuts short."""

from collections.abc import Coroutine
from itertools import count
from typing import Any, Literal, TypeVar

from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.cell import Cell
from toyblocks_ros.graph.messages import LeaseRequest
from toyblocks_ros.graph.ticking import next_tick
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.faults import DISARMED, Fault, RigFault
from toyblocks_ros.trials.operator import Operator

T = TypeVar("T")

_RECOVERY = 20.0  # Seconds that one try may take; activating the gripper is the slow part.
_UNATTENDED_TRIES = 20


class Leaseholder:
    """`operator` is the person beside a real rig, or at the console."""

    def __init__(self, cell: Cell, operator: Operator | None) -> None:
        self._cell, self._operator = cell, operator
        self._requests = count(1)

    @property
    def fault(self) -> Fault | None:
        return self._cell.latest(topics.CONTROL_STATUS).fault

    def send(self, action: Literal["take", "stop", "recover"], name: str, **fields: Any) -> str:
        cell = self._cell
        cell.outbox.put(
            topics.LEASE, LeaseRequest(id=name, stamp=cell.now, action=action, **fields)
        )
        return name

    def latch(self, fault: Fault) -> None:
        """Stop the arm, under the name of the request whose answer may still be awaited."""
        self.send("stop", self._cell.lease, fault=fault)

    async def request(
        self, action: Literal["take", "stop", "recover"], name: str = "", **fields: Any
    ) -> None:
        """Ask the control node, and wait for its answer."""
        cell, name = self._cell, name or f"{action}/{next(self._requests)}"
        cell.lease, cell.speed = self.send(action, name, **fields), fields.get("speed", 1.0)
        await cell.reply(topics.CONTROL_STATUS, lambda status: status.id == name, _RECOVERY)

    async def watched(self, work: Coroutine[Any, Any, T]) -> T:
        """Do some work, unless a fault or the operator's key stops the arm first."""
        try:
            while not (fault := self.fault):
                try:
                    work.send(None)
                except StopIteration as end:
                    result: T = end.value
                    return result
                if self._operator and self._operator.key():
                    self.latch(Fault(cause="operator_stop", detail="a key was pressed"))
                await next_tick()
            raise RigFault(fault.cause, fault.detail)
        finally:
            work.close()

    async def connected(self) -> None:
        await self._cell.reply(topics.JOINT_COMMANDS, lambda _: True, _RECOVERY)
        await self._cell.reply(topics.CONTROL_STATUS, lambda _: True, _RECOVERY)

    async def arm(self, then: str, again: bool) -> bool:
        """Try to clear any fault, and say whether there was one. Only a person arms a real rig."""
        fault = self.fault
        if fault and self._operator:
            why = f"{'Still stopped' if again else 'Stopped'} ({fault.cause}): {fault.detail}"
            await self._operator.ask(
                f"\a{'The rig is not armed' if fault == DISARMED else why}\n"
                f"Arming may open and close the gripper, {then}.\n"
                "Stand clear, with the user stop in hand, and press A to arm. Ctrl-C ends the run.",
                keys="a",
            )
        if fault:
            await self.request("recover")
        return fault is not None

    async def hand_back(self) -> bool:
        """Have the operator take whatever the fingers may hold, and say if that was needed."""
        if (
            not self._operator
            or self.fault
            or not 0.015 < self._cell.measured[7] < fr3.OPEN - 0.005
        ):
            return False
        await self._operator.ask(
            "\aTake hold of any block in the gripper, then press Enter to open it."
        )
        await self.watched(self._cell.fingers(fr3.OPEN))
        return True

    async def armed(self, then: str) -> None:
        """Try until it is."""
        for tries in count(1):
            await self.arm(then, again=tries > 1)
            if self.fault is None:
                return
            await self.pause_after(tries)

    async def pause_after(self, tries: int) -> None:
        if tries >= _UNATTENDED_TRIES and not self._operator:
            detail = self.fault.detail if self.fault else "no answer"
            raise ToyblocksError(f"the rig cannot be armed: {detail}")
        await self._cell.sleep(1.0)
