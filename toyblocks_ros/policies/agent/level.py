"""The `agent` high level. It checks each call against the table before anything moves."""

import time
from concurrent.futures import wait
from contextlib import closing
from typing import Any

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.messages import Jpeg, ToolAnswer, ToolCall
from toyblocks_ros.graph.ticking import next_tick
from toyblocks_ros.perception.raycast import Box, first_hit
from toyblocks_ros.policies.agent import picture, tools
from toyblocks_ros.policies.agent.mind import Answer, Call, Turn
from toyblocks_ros.policies.agent.settings import LEARNED, Descriptions
from toyblocks_ros.policies.agent.tools import Refused
from toyblocks_ros.policies.levels import Context, Impossible, Misbehaved, Step, report
from toyblocks_ros.policies.view import PolicyView
from toyblocks_ros.policies.wire.endpoint import quoted
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.faults import RigFault
from toyblocks_ros.world.layout import Cube, above, nearest

_A_TICK = 0.25  # Wall seconds that the twin waits in a tick, so that it still hears a stop.
_UNCLAIMED = 300 * fr3.SECOND  # An armed arm does not start long after its scene was confirmed.
_LONGEST = 4000  # Characters of a thought that the log keeps.


class Agent:
    def __init__(self, context: Context) -> None:
        assert context.card.agent and context.models.mind
        self._context, self._cell, self._area = context, context.cell, context.area
        self._settings = settings = context.card.agent
        self._texts = settings.texts(context.models.folder)
        self._episode = context.ending.enter_context(closing(context.models.mind.begin()))
        self._view = PolicyView(
            "front", self._area.front.intrinsics, self._cell.calibration, "camera"
        )
        self._marks = picture.Marks(self._area, settings.marks == "labels")
        self._task = tools.task(context.word, context.blocks)
        self._calls = self._tokens = self._malformed = 0
        # An MCP client comes when it likes, and has then seen nothing yet.
        self._looked = not settings.over_mcp
        self._began = time.monotonic() if self._looked else None

    async def decide(self, problem: str | None) -> Step:
        text = f"The skill could not be carried out: {problem}." if problem else ""
        answer = Answer(text if self._calls else self._task, await self._picture(), bool(problem))
        while True:
            try:
                tool, arguments, thought = self._read(await self._ask(answer))
                result = await self._obey(tool, arguments, thought)
            except Refused as refusal:
                result = Answer(f"{refusal} Nothing has moved.", error=True)
            if isinstance(result, Step):
                return result
            answer = result

    async def _ask(self, answer: Answer) -> Turn:
        cell, settings = self._cell, self._settings
        said = ToolAnswer(
            id=cell.lease,
            stamp=cell.now,
            number=self._calls,
            text=quoted(answer.text, _LONGEST),
            error=answer.error,
            with_image=bool(answer.image),
        )
        if answer.image:
            cell.outbox.put(topics.SHOWN, Jpeg(cell.now, answer.image))
        cell.outbox.put(topics.TOOL_ANSWER, said)
        self._spend("calls", self._calls)
        self._spend("tokens", self._tokens)
        future = self._episode.ask(answer, tools.tools(settings, self._texts))
        report(cell, "waiting")
        asked = cell.now
        while not future.done():
            if self._began is None and not cell.lockstep and cell.now - asked > _UNCLAIMED:
                raise RigFault("policy_link", "no MCP client came within five minutes")
            self._spend("seconds", 0 if self._began is None else time.monotonic() - self._began)
            await next_tick()
            wait([future], _A_TICK * cell.lockstep)
        report(cell, "accepted")
        self._began = self._began or time.monotonic()
        return future.result()

    def _spend(self, budget: str, used: float) -> None:
        if used >= (most := getattr(self._settings, budget)):
            raise Misbehaved(f"out_of_{budget}", f"the agent has used up its {most:g} {budget}")

    def _read(self, turn: Turn) -> tuple[str, dict[str, Any], str]:
        """The one call of a turn, which is logged whether or not it is well formed."""
        cell, call = self._cell, turn.calls[0] if len(turn.calls) == 1 else Call("", {})
        self._calls += 1
        self._tokens += turn.tokens or turn.estimate
        given = call.arguments if isinstance(call.arguments, dict) else {}
        thought = quoted(given.get("thought") or turn.text, _LONGEST)
        record = ToolCall(
            id=cell.lease,
            stamp=cell.now,
            number=self._calls,
            tool=quoted(call.tool, 40),
            thought=thought,
            tokens=turn.tokens,
        )
        try:
            if turn.refused:
                raise Misbehaved("refused", f"the model would not answer: '{quoted(turn.text)}'")
            if len(turn.calls) != 1:
                raise Refused(f"Make exactly one tool call at a time, not {len(turn.calls)}.")
            arguments = tools.checked(self._settings, *call)
            arguments.pop("thought", None)
            record, self._malformed = record.model_copy(update={"arguments": arguments}), 0
        except Refused as refusal:
            self._malformed += not self._settings.over_mcp
            if self._malformed > self._settings.retries:
                raise Misbehaved(
                    "malformed_call", f"{self._malformed} in a row. {quoted(refusal)}"
                ) from None
            raise
        finally:
            cell.outbox.put(topics.TOOL_CALL, record)
        return call.tool, arguments, thought

    async def _obey(self, tool: str, arguments: dict[str, Any], thought: str) -> Step | Answer:
        if tool == tools.REWRITE:
            return self._rewrite(**arguments)
        if tool == "get_zoomed_image":
            part = picture.zoomed(await self._look(), _point(arguments), arguments["zoom"])
            return Answer(image=picture.jpeg(part))
        if tool in tools.LOOKS:
            self._looked = True
            return Answer(self._task * (tool == "get_task"), await self._picture())
        if not self._looked:
            raise Refused("This is a new task, which you have not seen. Call get_task first.")
        if tool == "finish" and arguments["result"] == "impossible":
            raise Impossible(thought)
        if tool == "finish":
            return Step("done", reason=thought)
        if instruction := tools.SKILLS.get((tool, arguments.get("direction"))):
            u, v = self._area.front.project(await self._target(tool, arguments)).round(1).tolist()
            return Step(instruction, (u, v), thought)
        await self._move(tool)
        return Answer(image=await self._picture())

    async def _move(self, tool: str) -> None:
        cell, mover = self._cell, self._context.mover
        if tool == "return_home" and cell.holding:
            raise Refused("The gripper would drop its block. Put that down first.")
        if tool == "return_home" and not await mover.go_home(await self._cubes()):
            raise Refused("The arm has no clear way home from here.")
        await cell.fingers(0.0 if tool == "close_gripper" else fr3.OPEN)

    async def _target(self, tool: str, arguments: dict[str, Any]) -> Array:
        """The middle of the block that is meant, or the spot on the table."""
        area, holding = self._area, self._cell.holding
        if holding != (tool in ("stack", "place_on_table")):
            fix = "Put its block down first." if holding else "Pick a block first."
            raise Refused(f"The gripper is {'full' if holding else 'empty'}. {fix}")
        cubes = await self._cubes()
        if tool == "place_on_table":
            return self._spot(self._view.to_image(_point(arguments)), cubes)
        if "block" not in arguments:
            cube = self._block_at(self._view.to_image(_point(arguments)), cubes)
        elif marked := self._marks.shown.get(arguments["block"]):
            cube = nearest(cubes, marked.position, area.edge / 2)
        else:
            raise Refused(f"The last image's blocks are {sorted(self._marks.shown)}. Name one.")
        if cube is None:
            raise Refused("No block is there. Look again, and point at the middle of a block.")
        if above(cube, cubes, area.edge):
            raise Refused("Another block stands on that one. Move it away first.")
        if tool in ("flip", "rotate") and area.level(cube.position):
            raise Refused("That block stands on another. Place it on the table first.")
        return cube.position

    def _block_at(self, pixel: Array, cubes: list[Cube]) -> Cube | None:
        front, ray = self._area.front, self._area.front.rays(pixel)[None]
        for half in np.array([0.5, 0.62]) * self._area.edge:  # What it shows, or else nearly.
            hits = {
                c: first_hit(front.origin, ray, [Box(c.position, c.yaw)], half)[0] for c in cubes
            }
            if np.isfinite(min(hits.values(), default=np.inf)):
                return min(hits, key=hits.__getitem__)
        return None

    def _spot(self, pixel: Array, cubes: list[Cube]) -> Array:
        area = self._area
        spot = area.front.on_plane(pixel, area.table.height)
        centre = area.centre(*spot[:2])
        if area.front.rays(pixel)[2] >= 0 or (area.problem(centre) is not None):
            raise Refused("The arm cannot set a block there. Choose a spot nearer mid-table.")
        if nearest(cubes, centre, 1.4 * area.edge):
            raise Refused("A block is in the way there. Choose a spot further from any block.")
        return spot

    async def _cubes(self) -> list[Cube]:
        """While the agent thinks, a person may move one. Only on the twin does a look last."""
        eyes = self._context.eyes
        return self._context.in_scene(
            await (eyes.current() if self._cell.lockstep else eyes.look())
        )

    async def _look(self) -> Array:
        """A new front image, at the camera's own size."""
        eyes = self._context.eyes
        self._marks.update(self._context.in_scene(await eyes.look()))
        return eyes.colour

    async def _picture(self) -> bytes:
        frame = picture.whole(await self._look())
        return picture.jpeg(frame if self._settings.marks == "none" else self._marks.draw(frame))

    def _rewrite(self, tool: str, description: str) -> Answer:
        if tool not in self._texts or tool == tools.REWRITE or not description.strip():
            names = ", ".join(name for name in self._texts if name != tools.REWRITE)
            raise Refused(f"Give a description, for one of {names}.")
        self._texts[tool] = quoted(description, _LONGEST)
        if folder := self._context.models.folder:
            Descriptions(version=1, tools=self._texts).save(folder / LEARNED)
        return Answer("The description is replaced.")


def _point(arguments: dict[str, Any]) -> Array:
    return np.array([arguments["pixel"]["u"], arguments["pixel"]["v"]])
