"""The success rules applied to the twin's truth. The result never shapes an outcome."""

from toyblocks_ros.graph.messages import Truth
from toyblocks_ros.world.rules import Miss, Rules
from toyblocks_ros.world.table import WorkArea


def audit(rules: Rules, area: WorkArea, first: Truth, last: Truth) -> Miss | None:
    """The rule that the trial broke."""
    ours = [i for i, block in enumerate(first.blocks) if not area.parked(block.cube().position)]
    start, end = ([truth.blocks[index].cube() for index in ours] for truth in (first, last))
    moving = any(last.moving[index] and last.blocks[index].label in rules.word for index in ours)
    return rules.miss(start, end, last.gripper_width, moving)
