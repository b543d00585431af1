"""The `oracle` high level: the planner, given the twin's truth in place of perception."""

from toyblocks_ros.graph import topics
from toyblocks_ros.policies.levels import Context
from toyblocks_ros.policies.planner import Planner
from toyblocks_ros.robot import fr3
from toyblocks_ros.world.layout import Cube, nearest


def true_cubes(context: Context) -> list[Cube]:
    """Those on the table and in the scene."""
    cell, area = context.cell, context.area
    cubes = [block.cube() for block in cell.latest(topics.TRUTH).blocks]
    pinch = cell.kinematics.along(cell.measured, fr3.PINCH)
    held = nearest(cubes, pinch, area.edge) if cell.holding else None
    return [
        cube
        for cube in cubes
        if cube is not held
        and cube.position[2] > area.table.height
        and not area.parked(cube.position)
    ]


class Oracle(Planner):
    async def _perceive(self) -> list[Cube]:
        return true_cubes(self._context)
