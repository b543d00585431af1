"""The `oracle` high level: the planner, given the twin's truth in place of perception."""

from toyblocks_ros.graph import topics
from toyblocks_ros.policies.planner import Planner
from toyblocks_ros.robot import fr3
from toyblocks_ros.world.layout import Cube, nearest


class Oracle(Planner):
    async def _perceive(self) -> list[Cube]:
        cell = self._context.cell
        cubes = [block.cube() for block in cell.latest(topics.TRUTH).blocks]
        pinch = cell.kinematics.along(cell.measured, fr3.PINCH)
        held = nearest(cubes, pinch, self._area.edge) if cell.holding else None
        return [
            cube
            for cube in cubes
            if cube is not held
            and cube.position[2] > self._area.table.height
            and not self._area.parked(cube.position)
        ]
