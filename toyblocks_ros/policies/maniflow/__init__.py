"""ManiFlow, ToyBlocks' low-level policy. Importing this loads torch."""

from toyblocks_ros.policies.weights import require

require("learned", "torch", "transformers")

from toyblocks_ros.policies.maniflow.policy import ManiFlow  # noqa: E402

__all__ = ["ManiFlow"]
