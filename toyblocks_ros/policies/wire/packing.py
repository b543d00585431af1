"""openpi's encoding: msgpack, with arrays as maps under binary keys."""

from typing import Any

import msgpack
import numpy as np

from toyblocks_ros.policies.wire.endpoint import MAX_VALUES, Message

_KINDS = "biufUS"  # Objects, above all, must never be made from a stranger's bytes.


def pack(message: Message) -> bytes:
    packed: bytes = msgpack.packb(message, default=_to_map)
    return packed


def unpack(data: bytes) -> Message:
    """Raises `ValueError` for anything but a whole message."""
    count = 0

    def counted(values: Any) -> Any:
        nonlocal count
        if (count := count + len(values) + 1) > MAX_VALUES:
            raise ValueError(f"over the limit of {MAX_VALUES} values")
        return values

    try:
        message = msgpack.unpackb(
            data,
            object_hook=lambda entries: _from_map(counted(entries)),
            list_hook=counted,
            max_array_len=MAX_VALUES,
            max_map_len=MAX_VALUES,
        )
    except Exception as error:
        raise ValueError(f"no msgpack message ({type(error).__name__}: {error})") from None
    if not isinstance(message, dict):
        raise ValueError(f"a {type(message).__name__} where a map belongs")
    return message


def _to_map(value: Any) -> dict[bytes, Any]:
    kind = {b"dtype": _plain(value.dtype).str}
    if isinstance(value, np.ndarray):
        return {b"__ndarray__": True, b"data": value.tobytes(), **kind, b"shape": value.shape}
    return {b"__npgeneric__": True, b"data": value.item(), **kind}


def _from_map(entries: dict[Any, Any]) -> Any:
    if b"__ndarray__" in entries:
        return np.frombuffer(entries[b"data"], _plain(entries[b"dtype"])).reshape(entries[b"shape"])
    if b"__npgeneric__" in entries:
        kind, value = _plain(entries[b"dtype"]), entries[b"data"]
        return value if kind.kind in "US" else kind.type(value)
    return entries


def _plain(name: Any) -> np.dtype[Any]:
    if (kind := np.dtype(name)).kind not in _KINDS:
        raise ValueError(f"arrays of {kind} are refused")
    return kind
