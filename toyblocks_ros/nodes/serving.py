"""What `toyblocks serve` says of a card, and how it answers one connection."""

from collections.abc import Callable
from functools import partial

import numpy as np

from toyblocks_ros.errors import InputError
from toyblocks_ros.policies.card import Card
from toyblocks_ros.policies.choice import runs_whole_on_a_server
from toyblocks_ros.policies.models import Models
from toyblocks_ros.policies.molmo.grammar import read_command
from toyblocks_ros.policies.wire.endpoint import Message
from toyblocks_ros.policies.wire.server import Session

_DECIDED = ("hl_model_text", "hl_done", "hl_prev_action", "hl_input_prompt", "hl_reply")


def offer(card: Card, models: Models) -> tuple[Message, Callable[[], Session]]:
    """The metadata, and what begins a connection's session."""
    metadata: Message = {"card": card.model_dump(mode="json"), "digests": models.digests}
    if runs_whole_on_a_server(card):
        from toyblocks_ros.nodes.relay import RelaySession

        return metadata | {"policy_digest": card.digest()}, partial(RelaySession, card, models)
    for model in filter(None, (models.low, models.high)):
        metadata = model.metadata | metadata
    return metadata, partial(Hierarchy, card, models)


class Hierarchy:
    """Molmo is asked unless the request brings a point, and the low level unless `hl_only`."""

    def __init__(self, card: Card, models: Models) -> None:
        self._low, self._high = (each and each.session() for each in (models.low, models.high))
        self._deadline = max(each.deadline for each in (card.molmo, card.actions) if each)

    def __call__(self, request: Message) -> Message:
        if (
            self._high is None
            or "hl_goal" not in request
            or request.keys() & {"target_heatmap", "point"}
        ):
            return self._act(request)
        rows = np.size(request["hl_goal"])
        answer = self._high.infer(request | {"hl_only": True}, self._deadline)
        decided = {key: np.ravel(answer[key])[:rows] for key in _DECIDED if key in answer}
        actions = np.zeros((1, rows, 8), np.float32)
        if not request.get("hl_only"):
            actions = self._obey(request, decided)
        reply = {key: np.tile(row, (len(actions), 1)) for key, row in decided.items()}
        reply["actions"] = actions
        index = request.get("hl_env_index")
        unbatched = rows == 1 if index is None else np.ndim(index) == 0
        return {key: value[:, 0] for key, value in reply.items()} if unbatched else reply

    def _obey(self, request: Message, decided: Message) -> np.ndarray:
        """The actions for Molmo's commands. A row that is `done` holds still."""
        commands = []
        texts = decided["hl_model_text"]
        for text, words in zip(texts, decided.get("hl_reply", [*texts]), strict=True):
            if (command := read_command(text)) is None:
                raise InputError(f"Molmo's answer has no html-v2 target and action: {str(words)!r}")
            commands.append(command)
        skills = {
            "task_name": [
                "pick" if each.instruction == "done" else each.instruction for each in commands
            ],
            "point": np.array([each.point or (np.nan, np.nan) for each in commands]),
        }
        actions, done = np.array(self._act(request | skills)["actions"]), decided["hl_done"]
        states = np.reshape(request["agent_pos"], (len(done), -1))[done]
        actions[:, done, :7], actions[:, done, 8] = states[:, :7], -1
        actions[:, done, 7] = np.where(states[:, 7] > 0.1, -1, 1)
        return actions

    def _act(self, request: Message) -> Message:
        if self._low is None:
            raise InputError("this server has only a high level. Send hl_goal and hl_only.")
        return self._low.infer(request, self._deadline)
