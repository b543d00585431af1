"""The tools of a run, over MCP on standard input and output. The run itself checks each call."""

import base64
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
from mcp import stdio_server, types
from mcp.server.lowlevel import Server

from toyblocks_ros import __version__
from toyblocks_ros.policies.agent import tools
from toyblocks_ros.policies.agent.hatch import PATIENCE, Caller
from toyblocks_ros.policies.agent.mind import Answer, Call
from toyblocks_ros.trials.run import Run

_BUSY = Answer("Another call is under way. Wait for its image, then call again.", error=True)
_MOST_CHARACTERS = 100_000


class Tools:
    """`running` says whether the run goes on."""

    def __init__(self, run: Run, running: Callable[[], bool]) -> None:
        assert run.setup.policy.agent
        self._run, self._settings, self._running = run, run.setup.policy.agent, running
        self._caller: Caller | None = None
        self._lost = False
        self._turn = threading.Lock()

    def serve(self, on_open: Callable[[], None] = lambda: None) -> None:
        """Until the client leaves. From `on_open` on, nothing else can write to its stream."""
        server: Server[Any] = Server(
            "ToyBlocks",
            version=__version__,
            instructions=f"{tools.briefing(self._settings)} Begin each task with get_task.",
            on_list_tools=self._list,
            on_call_tool=self._call,
        )

        async def run() -> None:
            async with stdio_server() as (reading, writing):
                on_open()
                await server.run(reading, writing, server.create_initialization_options())

        anyio.run(run)

    async def _list(self, context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=name,
                    description=description,
                    input_schema=schema,
                    annotations=types.ToolAnnotations(read_only_hint=name in tools.LOOKS),
                )
                for name, description, schema in tools.tools(
                    self._settings, self._settings.texts(self._run.folder)
                )
            ]
        )

    async def _call(
        self, context: Any, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        call = Call(params.name, params.arguments or {})
        answer = await anyio.to_thread.run_sync(self._answer, call, abandon_on_cancel=True)
        content: list[types.ContentBlock] = [types.TextContent(text=answer.text)] * bool(
            answer.text
        )
        if answer.image:
            data = base64.b64encode(answer.image).decode()
            content.append(types.ImageContent(data=data, mime_type="image/jpeg"))
        return types.CallToolResult(content=content, is_error=answer.error)

    def _answer(self, call: Call) -> Answer:
        """The turn is held until the skill is over, even if the client cancels its call."""
        if len(repr(call)) > _MOST_CHARACTERS:
            return Answer("The arguments are far too long. Shorten them.", error=True)
        if not self._turn.acquire(blocking=False):
            return _BUSY
        try:
            return self._relayed(call)
        except (OSError, EOFError):
            self._caller, self._lost = None, True
            return self._ended()
        finally:
            self._turn.release()

    def _relayed(self, call: Call) -> Answer:
        if not self._running() or not self._left():
            return self._ended()
        if not _soon(lambda: self._connected() or self._lost or not self._running()):
            return Answer("The run does not answer. Its operator has to resume it.", error=True)
        if self._caller is None:
            return self._ended()
        judged = len(self._run.listed())
        answer = self._caller.call(call)
        if call.tool != "finish" or answer.error:
            return answer
        # A client may leave as soon as this returns, and the trial must be judged by then.
        _soon(lambda: len(self._run.listed()) > judged or not self._running())
        left = self._left()
        return Answer(
            f"Recorded. Tasks left: {left}." + " Call get_task for the next." * bool(left)
        )

    def _left(self) -> int:
        """This reads no log, since one is being written."""
        return len(self._run.unfinished(self._run.listed()))

    def _connected(self) -> bool:
        with suppress(ConnectionRefusedError):
            self._caller = self._caller or Caller(self._run.folder)
        return self._caller is not None

    def _ended(self) -> Answer:
        why = "has been stopped" if self._left() else "is over, with no task left"
        return Answer(f"The run {why}. Make no more calls.", error=True)


def _soon(holds: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
