"""JSON over HTTP, for OpenAI-compatible servers and MolmoAct 2's own."""

import time
from typing import Any

import json_numpy
import urllib3

from toyblocks_ros.policies.wire.endpoint import (
    MAX_BYTES,
    MAX_VALUES,
    Endpoint,
    LinkFault,
    Message,
    quoted,
    token_for,
)

_POOL = urllib3.PoolManager(retries=False)  # It follows no redirect and uses no proxy.


def fetch_json(url: str, body: Message | None, deadline: float) -> Any:
    """POST a body, or GET without one."""
    headers = {"Content-Type": "application/json"}
    if secret := token_for(url):
        headers["Authorization"] = f"Bearer {secret}"
    end, data = time.monotonic() + deadline, bytearray()
    late = LinkFault(url, f"gave no answer within the deadline of {deadline:g} s")
    try:
        with _POOL.request(
            "GET" if body is None else "POST",
            url,
            body=None if body is None else json_numpy.dumps(body),
            headers=headers,
            timeout=urllib3.Timeout(total=deadline),
            preload_content=False,
        ) as response:
            while part := response.read1(2**20):
                data += part
                if len(data) > MAX_BYTES:
                    raise LinkFault(url, f"sent a message over the limit of {MAX_BYTES >> 20} MiB")
                if time.monotonic() > end:
                    raise late
    except urllib3.exceptions.HTTPError as error:
        if time.monotonic() >= end:
            raise late from None
        raise LinkFault(
            url, f"cannot be reached ({quoted(error, 80)}). Start it, or correct the URL"
        ) from None
    if time.monotonic() > end:
        raise late
    if response.status in (401, 403):
        raise LinkFault.unauthorised(url)
    if response.status != 200:
        said = quoted(data.decode(errors="replace"))
        raise LinkFault(url, f"reported an error: {response.status} {said}")
    try:
        return unpack(bytes(data))
    except ValueError as error:
        raise LinkFault(url, f"sent {error}") from None


def unpack(data: bytes) -> Any:
    """Raises `ValueError` for anything but a whole message."""
    if sum(map(data.count, b",[{")) > MAX_VALUES:
        raise ValueError(f"a message over the limit of {MAX_VALUES} values")
    text = data.decode(errors="replace")
    try:
        return json_numpy.loads(text)
    except Exception:
        raise ValueError(f"no JSON, but: {quoted(text, 80)}") from None


class JsonNumpy(Endpoint):
    """A server that takes a request as the body of a POST. It says nothing of itself."""

    def __init__(self, url: str) -> None:
        self._url = url
        self.metadata: Message = {}

    def infer(self, request: Message, deadline: float) -> Message:
        reply = fetch_json(self._url, request, deadline)
        return reply if isinstance(reply, dict) else {}
