"""The console's server: one page and one WebSocket, on loopback, for whoever has the token."""

import hmac
import json
import logging
import secrets
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from urllib.parse import parse_qs, urlsplit

from pydantic import ValidationError
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from toyblocks_ros.console.session import Session
from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.pages import render
from toyblocks_ros.trials.desk import Desk
from toyblocks_ros.trials.run import Run
from toyblocks_ros.world.tasks import SKILLS

_PERIOD = 0.1
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "script-src 'unsafe-inline'; connect-src 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


@contextmanager
def serving(run: Run, desk: Desk | None) -> Iterator[str]:
    """Its address, which is also printed. With no desk there is no rig, and only the review."""
    token, page = secrets.token_urlsafe(18), render("console.html", skills=SKILLS, rig=bool(desk))
    quiet = logging.getLogger(f"{__name__}.connections")
    quiet.disabled, ending = True, threading.Event()

    def admit(connection: ServerConnection, request: Request) -> Response | None:
        address, host = urlsplit(request.path), "".join(request.headers.get_all("Host"))
        given = "".join(parse_qs(address.query).get("token", []))
        ours = host.rpartition(":")[0] in ("127.0.0.1", "localhost")
        if not ours or set(request.headers.get_all("Origin")) - {f"http://{host}"}:
            return connection.respond(HTTPStatus.FORBIDDEN, "Only the console's own page may.\n")
        if not hmac.compare_digest(given.encode(), token.encode()):
            return connection.respond(HTTPStatus.UNAUTHORIZED, "Open the address as printed.\n")
        if address.path == "/socket":
            return None
        response = connection.respond(HTTPStatus.OK, page)
        del response.headers["Content-Type"]
        response.headers.update(_HEADERS)
        return response

    def converse(connection: ServerConnection) -> None:
        """A page gets news only once it has taken the last, so nothing queues up for a slow one."""
        session, taken, sent = Session(run, desk), True, 0.0
        with suppress(ConnectionClosed), closing(session):
            while not ending.is_set():
                if taken and time.monotonic() > sent + _PERIOD:
                    taken, sent = False, time.monotonic()
                    connection.send(json.dumps(session.news()))
                try:
                    taken |= session.obey(connection.recv(_PERIOD / 4))
                except TimeoutError:
                    pass
                except (ToyblocksError, ValidationError, OSError) as error:
                    session.notice = str(error)

    with serve(
        converse,
        "127.0.0.1",
        0,
        process_request=admit,
        compression=None,
        max_size=20_000,
        close_timeout=0.5,
        logger=quiet,
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.socket.getsockname()[1]}/?token={token}"
        print(f"Open the console at {url}", file=sys.stderr, flush=True)
        try:
            yield url
        finally:
            ending.set()
