"""Looking after the rig for the trial logger: leases, faults, arming, homing and laying out."""

from collections.abc import Coroutine
from contextlib import suppress
from itertools import count
from typing import Any, Literal, TypeVar

from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.cell import Cell
from toyblocks_ros.graph.messages import LeaseRequest
from toyblocks_ros.graph.ticking import next_tick
from toyblocks_ros.motion.mover import Mover
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.faults import DISARMED, Fault, RigFault
from toyblocks_ros.trials.operator import Terminal
from toyblocks_ros.trials.setup import SLOW, Setup
from toyblocks_ros.world.scenes import Scene

T = TypeVar("T")

_RECOVERY = 20.0  # Seconds that one try may take; activating the gripper is the slow part.
_UNATTENDED_TRIES = 20


class Steward:
    def __init__(self, cell: Cell, mover: Mover, setup: Setup, terminal: Terminal | None) -> None:
        self._cell, self._mover, self._setup = cell, mover, setup
        self._operator = terminal if setup.rig.kind == "real" else None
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
                    self.send(
                        "stop",
                        "key",
                        fault=Fault(cause="operator_stop", detail="a key was pressed"),
                    )
                await next_tick()
            raise RigFault(fault.cause, fault.detail)
        finally:
            work.close()

    async def ready(self, scene: Scene) -> None:
        """Leave the rig armed, the arm at home, and the blocks in place if a person lays them."""
        cell, setup = self._cell, self._setup
        await cell.reply(topics.JOINT_COMMANDS, lambda _: True, _RECOVERY)
        await cell.reply(topics.CONTROL_STATUS, lambda _: True, _RECOVERY)
        for tries in count(1):
            with suppress(RigFault):  # The fault is latched, and the next round deals with it.
                just_armed = await self._arm(again=tries > 1)
                if setup.rig.kind != "twin" and not setup.dry_run:
                    await self._go_home(just_armed)
                if self._operator and self.fault is None:
                    await self._operator.ask(
                        f"{_layout(scene)}\nStand clear, then press Enter. Any key stops the arm."
                    )
                if self.fault is None:
                    return
            if tries >= _UNATTENDED_TRIES and not self._operator:
                raise ToyblocksError(
                    f"the rig cannot be armed: {self.fault.detail if self.fault else 'no answer'}"
                )
            await cell.sleep(1.0)

    async def _arm(self, again: bool) -> bool:
        """Only the operator arms a real rig: at the start, and again after every fault."""
        fault = self.fault
        if fault and self._operator:
            why = f"{'Still stopped' if again else 'Stopped'} ({fault.cause}): {fault.detail}"
            await self._operator.ask(
                f"{'The rig is not armed' if fault == DISARMED else why}\n"
                "Arming may open and close the gripper, and then takes the arm home slowly.\n"
                "Stand clear, with the user stop in hand, and press A to arm. Ctrl-C ends the run.",
                keys="a",
            )
        if fault or self._setup.dry_run:
            await self.request("recover")
        return fault is not None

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
            await self.watched(mover.fingers(fr3.OPEN))
            near = True
        if operator and near:
            await operator.ask("Stand clear, then press Enter to send the arm home.")
        await self.watched(mover.fingers(fr3.OPEN))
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
