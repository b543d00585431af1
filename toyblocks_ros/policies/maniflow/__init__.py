"""ManiFlow, ToyBlocks' low-level policy."""

from typing import TYPE_CHECKING

from toyblocks_ros.policies.weights import require

require("learned", "torch", "transformers")

if TYPE_CHECKING:
    from toyblocks_ros.policies.maniflow.policy import ManiFlow

__all__ = ["ManiFlow"]


def __getattr__(name: str) -> object:
    """Transformers takes seconds to load, and the small network does without."""
    if name not in __all__:
        raise AttributeError(name)
    from toyblocks_ros.policies.maniflow.policy import ManiFlow

    return ManiFlow
