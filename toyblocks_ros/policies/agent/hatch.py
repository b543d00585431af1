"""The way from `toyblocks mcp` to a run's policy server: a socket that only this user can use.

All that passes is a tool's name and arguments one way, and an answer the other.
"""

import hashlib
import json
import os
import socket
import struct
import threading
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Empty, SimpleQueue

from toyblocks_ros.policies.agent.mind import Answer, Call, Turn
from toyblocks_ros.policies.agent.tools import Tool
from toyblocks_ros.policies.wire.packing import pack, unpack
from toyblocks_ros.robot.faults import RigFault

PATIENCE = 40.0  # Seconds that a call waits for a scene. MCP clients give up after about 60.
NOT_READY = Answer("The next scene is not ready yet. Call get_task again.", error=True)
OVER = Answer(
    "This task has been ended: by finish, a budget, a limit or a stop. Call get_task for the next.",
    error=True,
)
_TAKEN = Answer("Another client is working this run. Close it first.", error=True)
_MOST_BYTES = 2_000_000


def _address(run: Path) -> str:
    """In Linux's abstract namespace, which leaves no file behind and has no path to be too long."""
    return f"\0toyblocks_agent_{hashlib.sha256(os.fsencode(run.resolve())).hexdigest()[:24]}"


def _ours(link: socket.socket) -> Connection:
    _, user, _ = struct.unpack("iII", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    if user != os.getuid():
        raise PermissionError("the other end is another user's")
    return Connection(link.detach())


def _received(connection: Connection) -> Call:
    return Call(*json.loads(connection.recv_bytes(_MOST_BYTES)))


class Caller:
    """The end in `toyblocks mcp`. It raises `OSError` or `EOFError` if no run listens."""

    def __init__(self, run: Path) -> None:
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(_address(run))
            self._connection = _ours(link)

    def call(self, call: Call) -> Answer:
        self._connection.send_bytes(json.dumps(call).encode())
        return Answer(**unpack(self._connection.recv_bytes()))


class _Visit:
    """One trial. The level waits on `_turn` while it has no call, and a caller on `_answers`."""

    def __init__(self) -> None:
        self._turn: Future[Turn] = Future()
        self._answers = SimpleQueue[Answer | None]()
        self.over = False
        self.ready = threading.Event()

    def ask(self, answer: Answer, tools: list[Tool]) -> Future[Turn]:
        if self.ready.is_set():  # The first answers no call.
            self._turn = Future()
            self._answers.put(answer)
        self.ready.set()
        return self._turn

    def close(self) -> None:
        self.over = True
        self._answers.put(None)

    def relay(self, call: Call) -> Answer | None:
        """None if the trial ends first."""
        self._turn.set_result(Turn([call]))
        return self._answers.get()

    def abandon(self) -> None:
        self._turn.set_exception(RigFault("policy_link", "the agent's client has disconnected"))


class Hatch:
    """The end in the policy server. It serves one caller, and turns away any other meanwhile."""

    def __init__(self, run: Path) -> None:
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(_address(run))
        self._listener.listen()
        self._visits, self._taken = SimpleQueue[_Visit](), threading.Lock()
        threading.Thread(target=self._accept, daemon=True).start()

    def begin(self) -> _Visit:
        self._visits.put(visit := _Visit())
        return visit

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                link, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(link,), daemon=True).start()

    def _serve(self, link: socket.socket) -> None:
        with suppress(OSError, EOFError, ValueError, TypeError), link, _ours(link) as connection:
            call = _received(connection)
            while not self._taken.acquire(blocking=False):
                connection.send_bytes(pack(_TAKEN._asdict()))
                call = _received(connection)
            try:
                self._converse(connection, call)
            finally:
                self._taken.release()

    def _converse(self, connection: Connection, call: Call) -> None:
        """Only `get_task` leads from one trial to the next, so no call lands in the wrong one."""
        visit: _Visit | None = None
        try:
            while True:
                if visit is None or (visit.over and call.tool == "get_task"):
                    visit = self._next() or visit
                if visit and not visit.over:
                    answer = visit.relay(call) or (Answer() if call.tool == "finish" else OVER)
                else:
                    answer = OVER if visit and call.tool != "get_task" else NOT_READY
                connection.send_bytes(pack(answer._asdict()))
                call = _received(connection)
        finally:
            if visit and not visit.over:
                visit.abandon()

    def _next(self) -> _Visit | None:
        with suppress(Empty):
            while True:
                visit = self._visits.get(timeout=PATIENCE)
                while not (visit.over or visit.ready.wait(0.1)):
                    pass
                if not visit.over:
                    return visit
        return None
