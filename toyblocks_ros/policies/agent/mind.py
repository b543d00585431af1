"""Whatever chooses an agent's calls, as the level sees it."""

from concurrent.futures import Future
from typing import NamedTuple, Protocol

from toyblocks_ros.policies.agent.tools import Tool


class Answer(NamedTuple):
    """To a call, or at first to nothing. `image` is a JPEG."""

    text: str = ""
    image: bytes | None = None
    error: bool = False


class Call(NamedTuple):
    tool: str
    arguments: object


class Turn(NamedTuple):
    """One reply. It should hold one call. `refused` says that the model would not answer.

    Where the server counts no `tokens`, the `estimate` is spent from the budget, but never logged.
    """

    calls: list[Call]
    text: str = ""
    tokens: int = 0
    refused: bool = False
    estimate: int = 0


class Episode(Protocol):
    def ask(self, answer: Answer, tools: list[Tool]) -> Future[Turn]:
        """This does not wait. The future fails with a `LinkFault` if no reply can be had."""

    def close(self) -> None:
        """The trial is over, by whatever cause."""


class Mind(Protocol):
    def begin(self) -> Episode: ...

    def close(self) -> None: ...
