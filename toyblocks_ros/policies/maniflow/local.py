"""What both networks do alike as an endpoint on this machine."""

from copy import copy
from typing import Self

import numpy as np

from toyblocks_ros.errors import InputError
from toyblocks_ros.policies.maniflow.config import WIDTH
from toyblocks_ros.policies.settings import SEED_KEY, ActionSettings
from toyblocks_ros.policies.wire.endpoint import Message


class Local:
    def __init__(self, **own: object) -> None:
        """`own` is the metadata beyond ManiFlow's usual conventions."""
        usual = ActionSettings()
        self._noise_source = np.random.default_rng()
        self.metadata: Message = own | {
            "action_mode": usual.kind,
            "action_rate": usual.rate,
            "action_dim8": "play_mode",
            "state_dim": WIDTH,
            "language_mode": "action_only",
            "gripper_open": usual.gripper.open,
            "gripper_closed": usual.gripper.closed,
        }

    def session(self) -> Self:
        """The same model for another client, whose seeds are its own."""
        other = copy(self)
        other._noise_source = np.random.default_rng()
        return other

    def _noise_for(self, request: Message) -> np.random.Generator:
        if (seed := request.get(SEED_KEY)) is not None:
            self._noise_source = np.random.default_rng(int(seed))
        return self._noise_source


def require_keys(request: Message, keys: list[str]) -> None:
    if missing := [key for key in keys if key not in request]:
        raise InputError(f"the request lacks {', '.join(missing)}.")
