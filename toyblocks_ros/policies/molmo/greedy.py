"""Greedy decoding in a cache of fixed size, so that a GPU can replay each token's step."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor
from transformers import StaticCache

from toyblocks_ros.policies.molmo.grammar import MOST_TOKENS
from toyblocks_ros.policies.replayed import replayed

_SPARE = 128  # Tokens by which a later question may be longer, before the cache is made anew.


class Greedy:
    """Not for two replies at once."""

    def __init__(self, model: Any) -> None:
        self._model, self._room = model, 0

    @torch.inference_mode()
    def tokens(self, prompt: Mapping[str, Tensor]) -> Iterator[int]:
        """The first `MOST_TOKENS` that follow what the processor made, past any end mark too."""
        if (needed := prompt["input_ids"].shape[1] + MOST_TOKENS) > self._room:
            self._room = 0  # In case the recording fails, as on a full GPU.
            self._cache = StaticCache(self._model.config, needed + _SPARE)
            self._step = replayed(self._next, self._model.device.type)
            self._step(prompt["input_ids"][:, :1])  # Recording writes to the cache.
            self._room = needed + _SPARE
        self._cache.reset()
        token = self._next(**prompt)
        for _ in range(MOST_TOKENS):
            yield int(token)
            token = self._step(token)

    def _next(self, input_ids: Tensor, **rest: Tensor) -> Tensor:
        output = self._model(input_ids, **rest, cache=self._cache, use_cache=True, logits_to_keep=1)
        return output.logits.argmax(-1)
