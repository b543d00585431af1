"""A connection to an openpi server, with deadlines.

Replies carry no request id. So whatever goes wrong, the connection is dropped, and a late reply can
never be taken for the answer to a later request.
"""

import socket
import threading
import time
from contextlib import ExitStack, suppress

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from toyblocks_ros.policies.wire.endpoint import (
    CONNECTING,
    MAX_BYTES,
    Endpoint,
    LinkFault,
    Message,
    quoted,
    token_for,
)
from toyblocks_ros.policies.wire.packing import pack, unpack

_TOO_BIG = 1009
_BUSY = 30.0  # Seconds.


class Socket(Endpoint):
    """It connects again when need be, but only to a server that describes itself as before."""

    def __init__(self, url: str) -> None:
        self._url, self._open = url, ExitStack()
        self._connection: ClientConnection | None = None
        self.metadata = self._connect()

    def infer(self, request: Message, deadline: float) -> Message:
        if self._connection is None and _identity(self._reconnect()) != _identity(self.metadata):
            self.close()
            raise LinkFault(self._url, "now offers another policy. Start it as it was")
        return self._exchange(pack(request), deadline)

    def close(self) -> None:
        self._cut()
        self._connection = None
        self._open.close()

    def _cut(self) -> None:
        """End any wait at once. A closing handshake would itself wait for a hung server."""
        if connection := self._connection:
            with suppress(OSError):
                connection.socket.shutdown(socket.SHUT_RDWR)

    def _reconnect(self) -> Message:
        """Upstream's server turns everyone away until it has finished with a dropped request."""
        deadline = time.monotonic() + _BUSY
        while True:
            try:
                return self._connect()
            except LinkFault as error:
                if not error.said or time.monotonic() > deadline:
                    raise
            time.sleep(0.5)

    def _connect(self) -> Message:
        secret = token_for(self._url)
        try:
            opening = connect(
                self._url,
                additional_headers={"Authorization": f"Api-Key {secret}"} if secret else None,
                compression=None,
                max_size=MAX_BYTES,
                open_timeout=CONNECTING,
                ping_interval=None,  # openpi's server answers no ping while it computes.
                proxy=None,
            )
            self._connection = self._open.enter_context(opening)
        except (OSError, WebSocketException) as error:
            if isinstance(error, InvalidStatus) and error.response.status_code in (401, 403):
                raise LinkFault.unauthorised(self._url) from None
            raise LinkFault(
                self._url, f"cannot be reached ({quoted(error)}). Start it, or correct the URL"
            ) from None
        return self._exchange(None, CONNECTING)

    def _exchange(self, request: bytes | None, deadline: float) -> Message:
        connection, expired, said = self._connection, threading.Event(), ""
        assert connection is not None

        def expire() -> None:
            expired.set()
            self._cut()

        timer = threading.Timer(deadline, expire)  # Sending too can hang.
        timer.start()
        try:
            if request is not None:
                connection.send(request)
            reply = connection.recv()
            if isinstance(reply, bytes) and not expired.is_set():
                return unpack(reply)
            said = reply if isinstance(reply, str) else ""
            problem = f"reported an error: {quoted(said)}"
        except ConnectionClosed as error:
            problem = f"closed the connection ({quoted(error)})"
            if error.sent and error.sent.code == _TOO_BIG and not error.rcvd_then_sent:
                problem = f"sent a message over the limit of {MAX_BYTES >> 20} MiB"
        except ValueError as error:
            problem = f"sent {quoted(error)}"
        finally:
            timer.cancel()
        self.close()
        late = f"gave no answer within the deadline of {deadline:g} s"
        raise LinkFault(self._url, late if expired.is_set() else problem, said)


def _identity(metadata: Message) -> bytes:
    keys = ("weights_digest", "hl_weights_digest", "policy_digest", "card", "action_mode")
    return pack({key: metadata.get(key) for key in keys})
