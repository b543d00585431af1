"""A Molmo that answers in words, behind the high-level requests of upstream's server."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.errors import InputError
from toyblocks_ros.policies.molmo import grammar
from toyblocks_ros.policies.pictures import FRAME
from toyblocks_ros.policies.settings import MolmoSettings
from toyblocks_ros.policies.wire.endpoint import Message


class Speaker(Protocol):
    settings: MolmoSettings

    @property
    def digests(self) -> dict[str, str]: ...

    def answer(self, image: Array, question: str) -> str: ...


@dataclass
class _History:
    episode: int
    repeated: str = ""  # What the last question gave as the previous action.
    question: str = ""
    reply: str = ""
    command: grammar.Command | None = None


class Dialogue:
    """Keeps the history of each row of a batch. With `hl_retry`, the last answer is forgotten."""

    def __init__(self, speaker: Speaker) -> None:
        self._speaker, settings = speaker, speaker.settings
        self._histories: dict[int, _History] = {}
        self.metadata: Message = {
            "hl_policy_class": "Molmo2",
            "hl_native_frames": True,
            "hl_front_view_only": True,
            "hl_prompt_mode": "stack_extract",
            "hl_html_v2_variant": settings.variant,
            "hl_crop": settings.crop,
            "hl_point_offset": settings.point_offset,
            "hl_placement": None if settings.url else (settings.device, settings.precision),
            "hl_weights_digest": self._speaker.digests,
        }

    def session(self) -> "Dialogue":
        return Dialogue(self._speaker)

    def infer(self, request: Message, deadline: float) -> Message:
        """Each value has one entry a row. `hl_model_text` is empty for a reply with no command."""
        frames = np.asarray(request.get("hl_front_rgb", ()))
        if "hl_goal" not in request or frames.shape[-3:] != (FRAME[1], FRAME[0], 3):
            raise InputError("Molmo needs hl_goal, and hl_front_rgb as uint8 (360, 640, 3).")
        if frames.dtype != np.uint8:
            raise InputError(f"hl_front_rgb is {frames.dtype}. Send it as uint8.")
        frames = frames.reshape(-1, *frames.shape[-3:])
        defaults = {
            "hl_goal": "",
            "hl_env_index": range(len(frames)),
            "hl_episode_id": 0,
            "hl_refresh": True,
            "hl_retry": False,
        }
        columns = [
            np.broadcast_to(np.ravel(request.get(key, default)), len(frames)).tolist()
            for key, default in defaults.items()
        ]
        rows = [self._row(*each) for each in zip(frames, *columns, strict=True)]
        texts = np.array([str(row.command or "") for row in rows])
        return {
            "hl_model_text": texts,
            "hl_done": texts == "done",
            "hl_prev_action": np.array([row.repeated for row in rows]),
            "hl_input_prompt": np.array([row.question for row in rows]),
            "hl_reply": np.array([row.reply for row in rows]),
        }

    def _row(
        self, frame: Array, goal: str, index: int, episode: int, refresh: bool, retry: bool
    ) -> _History:
        last, settings = self._histories.get(index), self._speaker.settings
        if last is None or last.episode != episode:
            last = _History(episode)
        if last.command and not refresh:
            return last
        previous = last.command.words if last.command and not retry else last.repeated
        question = grammar.question(goal, previous, settings.variant)
        left, top, right, bottom = grammar.window(settings)
        reply = self._speaker.answer(frame[top:bottom, left:right], question)
        command = grammar.read_reply(reply, settings)
        self._histories[index] = _History(episode, previous, question, reply, command)
        return self._histories[index]
