"""What a model looks like from outside, wherever it runs."""

import os
from typing import Any, Protocol, Self
from urllib.parse import urlsplit

from toyblocks_ros.errors import InputError
from toyblocks_ros.robot.faults import RigFault

Message = dict[str, Any]

MAX_BYTES = 64 * 2**20  # Of one message.
MAX_VALUES = 2**21  # In its lists and maps. An array counts as one.
CONNECTING = 10.0  # Seconds.
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_SECRETS = ("TOYBLOCKS_TOKEN", "OPENAI_API_KEY", "ANTHROPIC_API_KEY")
_HEADERS = ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS")


class Endpoint(Protocol):
    metadata: Message  # What the model says of itself, in upstream's keys.

    def infer(self, request: Message, deadline: float) -> Message:
        """The reply. One from another machine has to come within `deadline` seconds."""

    def session(self) -> "Endpoint":
        """The same model for another client, with a history of its own if it keeps one here."""
        return self


class LinkFault(RigFault):
    """A server gave no usable answer. That says nothing of the policy, so no trial fails by it."""

    def __init__(self, url: str, problem: str, said: str = "") -> None:
        """`said` is the whole of the server's own error, if it sent one."""
        self.said = said
        super().__init__("policy_link", f"the policy server at {url} {problem}")

    @classmethod
    def unauthorised(cls, url: str) -> Self:
        return cls(url, f"wants its token. Set {token_settings(url)} to it")


def token() -> str | None:
    """The secret that servers are given and ask for. It is never written anywhere."""
    secret = os.environ.get("TOYBLOCKS_TOKEN", "").strip()
    if not (secret.isascii() and secret.isprintable()):
        raise InputError("TOYBLOCKS_TOKEN cannot go in a header. Use letters and digits.")
    return secret or None


def token_for(url: str) -> str | None:
    """A card may come from anyone, so naming a server there does not earn it the token."""
    return token() if _is_trusted(url) else None


def token_settings(url: str) -> str:
    """What to set, for a server that refused the token or its absence."""
    host = urlsplit(url).hostname
    return "TOYBLOCKS_TOKEN" + f" (with {host} in TOYBLOCKS_TOKEN_HOSTS)" * (not _is_trusted(url))


def _is_trusted(url: str) -> bool:
    named = os.environ.get("TOYBLOCKS_TOKEN_HOSTS", "").lower().replace(",", " ").split()
    return urlsplit(url).hostname in (*_THIS_MACHINE, *named)


def quoted(text: object, most: int = 300) -> str:
    """The end of a server's words, safe to print and to log."""
    words = " ".join(str(text).split())
    headers = (line for name in _HEADERS for line in os.environ.get(name, "").splitlines())
    secrets = [os.environ.get(name, "") for name in _SECRETS] + [
        h.partition(":")[2] for h in headers
    ]
    for secret in map(str.strip, secrets):
        words = words.replace(secret, "***") if secret else words
    return "".join(filter(str.isprintable, words[-most:]))
