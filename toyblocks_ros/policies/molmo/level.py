"""The `molmo` high level: ask with the front image, and let through only a usable answer."""

from functools import partial

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.policies.levels import Context, Misbehaved, Step
from toyblocks_ros.policies.molmo import grammar
from toyblocks_ros.policies.thinking import Thought
from toyblocks_ros.policies.view import PolicyView
from toyblocks_ros.policies.wire.endpoint import LinkFault, Message, quoted

_UNREADABLE = "no html-v2 target"  # In the error that upstream's server sends for such a reply.


class Molmo:
    def __init__(self, context: Context) -> None:
        assert context.card.molmo and context.models.high
        self._context, self._settings, self._model = (
            context,
            context.card.molmo,
            context.models.high,
        )
        lens, calibration = context.area.front.intrinsics, context.cell.calibration
        self._view = PolicyView("front", lens, calibration, context.card.view)

    async def decide(self, problem: str | None) -> Step:
        """Decoding is greedy, so each new try takes a new frame."""
        refused: list[Misbehaved] = []
        while len(refused) <= self._settings.retries:
            frame, _, _ = await self._context.cell.observe("front")
            asking = partial(self._ask, frame.colour, bool(refused))
            try:
                return self._step(await Thought(self._context, asking).result(), refused)
            except Misbehaved as error:
                refused.append(error)
        raise Misbehaved(refused[-1].cause, f"{refused[-1]} (asked {len(refused)} times)")

    def _ask(self, image: Array, retry: bool) -> Message:
        request = {
            "agent_pos": np.zeros((1, 1, 9), np.float32),  # Upstream takes the batch size from it.
            "hl_front_rgb": self._view.frame(image)[None],
            "hl_goal": [grammar.goal(self._context.word)],
            "hl_episode_id": np.array([self._context.seed]),
            "hl_only": True,
            "hl_retry": retry,
        }
        try:
            return self._model.infer(request, self._settings.deadline)
        except LinkFault as error:
            if _UNREADABLE not in error.said:
                raise
            return {"hl_model_text": "", "hl_reply": error.said.partition(_UNREADABLE)[2]}

    def _step(self, reply: Message, refused: list[Misbehaved]) -> Step:
        text, words = (
            "".join(map(str, np.ravel(reply.get(key, ""))[:1]))
            for key in ("hl_model_text", "hl_reply")
        )
        words = quoted(words or text, 1000)
        if (command := grammar.read_command(text)) is None:
            raise Misbehaved("unreadable_reply", f"Molmo named no skill and point: '{words}'")
        reason = "".join(f"[{error}] " for error in refused) + words
        if command.point is None:
            return Step(command.instruction, None, reason)
        point = np.array(command.point, float)
        pixel = self._view.to_image(point)
        if not (self._view.covers(point) and self._over_table(pixel)):
            raise Misbehaved("off_table", f"Molmo pointed off the table: '{words}'")
        u, v = pixel.round(1).tolist()
        return Step(command.instruction, (u, v), reason)

    def _over_table(self, pixel: Array) -> bool:
        """Whether the pixel could show the table, or a block of a tower as high as the word."""
        area = self._context.area
        levels = (area.centre(0, 0, level)[2] for level in range(len(self._context.word)))
        places = (area.front.on_plane(pixel, height) for height in (area.table.height, *levels))
        downwards = area.front.rays(pixel)[2] < 0
        return bool(downwards) and any(area.table.holds(x, y) for x, y, _ in places)
