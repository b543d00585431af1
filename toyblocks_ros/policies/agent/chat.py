"""A conversation with a model behind an API. The two APIs differ only in their `Dialect`."""

import base64
import os
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from http import HTTPStatus
from importlib import import_module
from typing import Any, NamedTuple, Protocol

from toyblocks_ros.errors import InputError
from toyblocks_ros.extras import require
from toyblocks_ros.policies.agent.mind import Answer, Turn
from toyblocks_ros.policies.agent.settings import AgentSettings, vendors_url
from toyblocks_ros.policies.agent.tools import Tool, briefing
from toyblocks_ros.policies.levels import Misbehaved, Unauthorised
from toyblocks_ros.policies.wire.endpoint import (
    LinkFault,
    Message,
    quoted,
    token_for,
    token_settings,
)

# In mid-conversation these mean a full context or a filter. Long, lost episodes meet them, so to
# leave those out would flatter the rate.
_REJECTED = (400, 413, 422)
_IMAGES = 6  # The newest, which a request holds.
_TOKEN_LENGTH, _IMAGE_TOKENS = 4, 300  # Roughly: characters to a token, and tokens to an image.


class Said(NamedTuple):
    """An answer, to the calls with these ids. `image` is base64, or a file's name."""

    ids: list[str]
    text: str
    image: str | None
    error: bool


class Reply(NamedTuple):
    """`message` is the model's own, to be sent back to it."""

    turn: Turn
    ids: list[str]
    message: Message


class Dialect(Protocol):
    def connect(self, **options: Any) -> Any: ...

    def messages(self, said: Said) -> list[Message]: ...

    def request(
        self, client: Any, model: str, system: str, messages: list[Message], tools: list[Tool]
    ) -> Reply: ...


def _is_stranger(settings: AgentSettings) -> bool:
    return settings.url not in (None, vendors_url(str(settings.api)))


@contextmanager
def _hidden(prefix: str | None) -> Iterator[None]:
    """Keep some variables from an SDK, which would send a gateway's headers to any URL."""
    kept = {
        name: os.environ.pop(name)
        for name in list(os.environ)
        if prefix and name.startswith(prefix)
    }
    try:
        yield
    finally:
        os.environ.update(kept)


def _key_name(settings: AgentSettings) -> str:
    """A vendor's key goes only to the vendor, or to the URL that the environment has beside it."""
    if _is_stranger(settings):
        return token_settings(str(settings.url))
    return f"{settings.api}_API_KEY".upper()


def _key(settings: AgentSettings) -> str:
    if _is_stranger(settings):
        return token_for(str(settings.url)) or "none"
    key = os.environ.get(name := _key_name(settings), "").strip()
    if not (key.isascii() and key.isprintable() and (key or settings.url)):
        raise InputError(f"agent: {name} holds no key. Set it, or give the card a `url`.")
    return key or "none"


class Chat:
    def __init__(self, settings: AgentSettings, load: bool) -> None:
        self._settings, key = settings, _key(settings)
        require("agent", str(settings.api))
        self._client: Any = None
        if load:
            self._dialect: Dialect = import_module(f"{__package__}.{settings.api}_dialect")
            limits = {"timeout": settings.deadline, "max_retries": settings.retries}
            with _hidden(f"{settings.api}_".upper() if _is_stranger(settings) else None):
                self._client = self._dialect.connect(api_key=key, base_url=settings.url, **limits)

    def begin(self) -> "_Conversation":
        return _Conversation(self._settings, self._dialect, self._client)

    def close(self) -> None:
        if self._client:
            self._client.close()


class _Conversation:
    """The SDKs repeat a request that was rate-limited or failed, and wait as the server asks."""

    def __init__(self, settings: AgentSettings, dialect: Dialect, client: Any) -> None:
        self._settings, self._dialect, self._client = settings, dialect, client
        self._said: list[Said] = []
        self._replies: list[Reply] = []

    def ask(self, answer: Answer, tools: list[Tool]) -> Future[Turn]:
        ids = self._replies[-1].ids if self._replies else []
        image = base64.b64encode(answer.image).decode() if answer.image else None
        self._said.append(Said(ids, answer.text, image, answer.error))
        for index in [index for index, said in enumerate(self._said) if said.image][:-_IMAGES]:
            old = self._said[index]
            self._said[index] = old._replace(text=f"{old.text} (An old image.)".strip(), image=None)
        future: Future[Turn] = Future()
        # A daemon, so that a run that is stopped does not wait for the model.
        threading.Thread(target=self._request, args=(tools, future), daemon=True).start()
        return future

    def close(self) -> None:
        pass

    def _request(self, tools: list[Tool], future: Future[Turn]) -> None:
        settings, messages = self._settings, self._dialect.messages(self._said[0])
        for reply, said in zip(self._replies, self._said[1:], strict=True):
            messages += [reply.message, *self._dialect.messages(said)]
        try:
            given = str(settings.model), briefing(settings), messages, tools
            self._replies.append(self._dialect.request(self._client, *given))
            future.set_result(self._replies[-1].turn._replace(estimate=self._estimate(tools)))
        except Exception as error:
            future.set_exception(self._fault(error))

    def _estimate(self, tools: list[Tool]) -> int:
        """The tokens of the last request and its reply."""
        texts = [said.text for said in self._said], [reply.message for reply in self._replies]
        characters = len(str((briefing(self._settings), tools, texts)))
        images = sum(bool(said.image) for said in self._said)
        return characters // _TOKEN_LENGTH + images * _IMAGE_TOKENS

    def _fault(self, error: Exception) -> Exception:
        words, url = f"{type(error).__name__}: {quoted(error)}", str(self._client.base_url)
        status = getattr(error, "status_code", None)
        name = _key_name(self._settings)
        if status == HTTPStatus.UNAUTHORIZED:
            return Unauthorised(f"{url} refused the key ({words}). Set {name} to one that it takes")
        if not self._replies and status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            return Unauthorised(
                f"{url} does not offer {self._settings.model} ({words}). Set TOYBLOCKS_AGENT_MODEL "
                f"or the card's `model` to one that it has, or correct the URL or {name}"
            )
        if self._replies and status in _REJECTED:
            return Misbehaved("rejected", f"the server took no more ({words})")
        return LinkFault(url, f"gave no usable reply ({words})")
