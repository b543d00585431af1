"""ManiFlow, ToyBlocks' low-level policy."""

from typing import TYPE_CHECKING

from toyblocks_ros.extras import require
from toyblocks_ros.policies.weights import OR_SERVE

require("learned", "torch", "transformers", or_else=OR_SERVE)

if TYPE_CHECKING:
    from toyblocks_ros.policies.maniflow.policy import ManiFlow

__all__ = ["ManiFlow"]


def __getattr__(name: str) -> object:
    """Transformers takes seconds to load, and the small network does without."""
    if name not in __all__:
        raise AttributeError(name)
    from toyblocks_ros.policies.maniflow.policy import ManiFlow

    return ManiFlow
