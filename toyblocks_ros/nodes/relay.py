"""A policy server on another machine, which is sent each tick's messages and sends back its own.

This is how `toyblocks serve` offers a card whose levels work the rig themselves.
"""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from toyblocks_ros.errors import InputError
from toyblocks_ros.graph import codec, topics
from toyblocks_ros.graph.messages import GoalStatus
from toyblocks_ros.graph.node import Mail, Node
from toyblocks_ros.policies.card import Card
from toyblocks_ros.policies.models import Models
from toyblocks_ros.policies.wire.client import Socket
from toyblocks_ros.policies.wire.endpoint import LinkFault, Message, quoted
from toyblocks_ros.trials.setup import Setup
from toyblocks_ros.world.blocks import BlockSet

_DEADLINE = 25.0  # Seconds for a tick, in which a level may compute.
_LATE = 0.3  # Seconds after which a trajectory would start in the past.
_SENT = topics.published_by(topics.POLICY)


def _packed(mail: Mail) -> list[tuple[str, bytes]]:
    return [(topic.name, codec.encode(topic, message)) for topic, message in mail]


def _unpacked(messages: Any, allowed: Iterable[topics.Topic[Any]]) -> Mail:
    mail, by_name = Mail(), {topic.name: topic for topic in allowed}
    for name, data in messages:
        mail.put(by_name[name], codec.decode(by_name[name], data))
    return mail


class Relay:
    """The control PC's end. Each goal has a connection of its own."""

    def __init__(self, setup: Setup, folder: Path, url: str) -> None:
        self._setup, self._folder, self._url = setup, folder, url
        self._socket: Socket | None = None
        self._goal = ""

    def tick(self, now: int, inbox: Mail) -> Mail:
        request: Message = {"tick": now}
        goals = inbox.get(topics.GOAL)
        try:
            if goals and goals[-1].word:
                self.close("a new goal")
                self._goal = goals[-1].id
                request |= self._begin()
            outbox = self._exchange(self._socket, request, inbox) if self._socket else Mail()
        except LinkFault as error:
            self.close("a lost link")
            outbox = Mail()
            status = GoalStatus(id=self._goal, stamp=now, state="link_lost", detail=str(error))
            outbox.put(topics.GOAL_STATUS, status)
        if goals and not goals[-1].word:
            self.close("the goal was cancelled")
        return outbox

    def close(self, cause: str) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None

    def _begin(self) -> Message:
        setup, self._socket = self._setup, Socket(self._url)
        said = self._socket.metadata
        if (said.get("policy_digest"), said.get("digests")) != (
            setup.policies[0].digest,
            setup.policies[0].weights,
        ):
            raise LinkFault(self._url, "now offers another policy. Start it as it was")
        return {
            "setup": setup.model_copy(update={"scenes": {}}).model_dump_json(),
            "blocks": (self._folder / "blocks.zip").read_bytes(),
        }

    def _exchange(self, socket: Socket, request: Message, inbox: Mail) -> Mail:
        began = time.monotonic()
        reply = socket.infer(request | {"mail": _packed(inbox)}, _DEADLINE)
        try:
            outbox = _unpacked(reply["mail"], _SENT)
        except Exception as error:
            raise LinkFault(self._url, f"sent unreadable messages ({quoted(error)})") from None
        late = time.monotonic() - began > _LATE and self._setup.rig.kind != "twin"
        if late and outbox.get(topics.FROM_POLICY.trajectory):
            raise LinkFault(self._url, f"sent a trajectory over {_LATE} s late")
        return outbox


class RelaySession:
    """The server's end. It runs its own card, whatever the other end's setup names."""

    def __init__(self, card: Card, models: Models) -> None:
        self._card, self._models = card, models
        self._node: Node | None = None

    def __call__(self, request: Message) -> Message:
        if "setup" in request:
            setup = Setup.model_validate_json(request["setup"])
            setup.policies[0].card = self._card
            self._node = setup.policy_server(BlockSet.unpack(request["blocks"]), self._models)
        if self._node is None:
            raise InputError(
                "this card works the rig itself, and takes no observations. "
                "Run it with `toyblocks spell --policy URL`."
            )
        inbox = _unpacked(request["mail"], topics.read_by(topics.POLICY, self._card.sees_truth))
        return {"mail": _packed(self._node.tick(int(request["tick"]), inbox))}
