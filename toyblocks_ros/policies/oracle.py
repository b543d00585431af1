"""The `oracle` high level: the planner, given the twin's truth in place of perception."""

from toyblocks_ros.graph import topics
from toyblocks_ros.policies.levels import Context
from toyblocks_ros.policies.planner import Planner
from toyblocks_ros.world.layout import Cube


def true_cubes(context: Context) -> list[Cube]:
    """Those on the table and in the scene."""
    cubes = context.in_scene([block.cube() for block in context.cell.latest(topics.TRUTH).blocks])
    return [cube for cube in cubes if cube.position[2] > context.area.table.height]


class Oracle(Planner):
    async def _perceive(self) -> list[Cube]:
        return true_cubes(self._context)
