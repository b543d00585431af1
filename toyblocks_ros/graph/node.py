"""What a node is: once a tick it reads its mail and writes some, which arrives a tick later."""

from collections.abc import Iterator
from typing import Any, Protocol, TypeVar

from toyblocks_ros.graph.topics import Topic

M = TypeVar("M")


class Mail:
    """Messages by topic, each topic in the order sent."""

    def __init__(self) -> None:
        self._messages: dict[Topic[Any], list[Any]] = {}

    def put(self, topic: Topic[M], message: M) -> None:
        self._messages.setdefault(topic, []).append(message)

    def get(self, topic: Topic[M]) -> list[M]:
        return self._messages.get(topic, [])

    def __iter__(self) -> Iterator[tuple[Topic[Any], Any]]:
        return ((topic, each) for topic, messages in self._messages.items() for each in messages)


class Node(Protocol):
    def tick(self, now: int, inbox: Mail) -> Mail:
        """Handle what has arrived, and return what to publish."""

    def close(self, cause: str) -> None:
        """Leave the devices and the files safe. `cause` says why, should work be left open."""


class Finished(Exception):
    """Raised from a tick by the node whose work the run exists for."""
