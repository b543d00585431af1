"""An openpi server: metadata first, then one reply for each request."""

import hmac
import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from ipaddress import ip_address

from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response
from websockets.sync.server import Server, ServerConnection, serve

from toyblocks_ros.errors import InputError, describe
from toyblocks_ros.policies.wire.endpoint import MAX_BYTES, Message, token
from toyblocks_ros.policies.wire.packing import pack, unpack

Session = Callable[[Message], Message]

_SHORTEST_TOKEN = 16


def bind(host: str, port: int) -> socket.socket:
    """A socket to serve on. Off loopback that takes a token."""
    try:
        family, *_, address = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM)[0]
        if not ip_address(address[0]).is_loopback and len(token() or "") < _SHORTEST_TOKEN:
            raise InputError(
                f"--host {host} lets other machines in. Set TOYBLOCKS_TOKEN, here and on the "
                f"control PC, to a secret of {_SHORTEST_TOKEN} or more characters. "
                "There, also name this machine in TOYBLOCKS_TOKEN_HOSTS."
            )
        return socket.create_server(address, family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}, port {port} ({error.strerror}). Change --host or --port."
        ) from None


def open_server(bound: socket.socket, metadata: Message, begin: Callable[[], Session]) -> Server:
    """Each connection gets its own session from `begin`. Requests are answered one at a time."""
    secret, turn = token(), threading.Lock()
    quiet = logging.getLogger(f"{__name__}.connections")
    quiet.disabled = True  # A port scan or a client that dies is no news.

    def admit(connection: ServerConnection, request: Request) -> Response | None:
        if request.path == "/healthz":
            return connection.respond(HTTPStatus.OK, "OK\n")
        given = "".join(request.headers.get_all("Authorization")).partition(" ")[2]
        if secret and not hmac.compare_digest(given.encode(errors="replace"), secret.encode()):
            return connection.respond(HTTPStatus.UNAUTHORIZED, "A token is needed.\n")
        return None

    def answer(session: Session, data: str | bytes) -> bytes:
        if isinstance(data, str):
            raise ValueError("text where a msgpack message belongs")
        request = unpack(data)
        with turn:
            began = time.perf_counter()
            reply = session(request)
        return pack(reply | {"server_timing": {"infer_ms": 1000 * (time.perf_counter() - began)}})

    def converse(connection: ServerConnection) -> None:
        session = begin()
        with suppress(ConnectionClosed):
            connection.send(pack(metadata))
            for data in connection:
                try:
                    reply = answer(session, data)
                except Exception as error:
                    logging.getLogger(__name__).warning("A request failed: %r", describe(error))
                    connection.send(describe(error))
                    connection.close(CloseCode.INTERNAL_ERROR)
                    return
                connection.send(reply)

    return serve(
        converse,
        sock=bound,
        origins=[None],  # No web page, which could otherwise reach loopback.
        process_request=admit,
        compression=None,
        max_size=MAX_BYTES,
        max_queue=2,
        ping_interval=60,
        ping_timeout=180,
        logger=quiet,
    )
