"""What is on the table, pieced together from every frame so far."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.perception.detect import detect
from toyblocks_ros.perception.faces import FaceReader, Reading
from toyblocks_ros.perception.fit import weigh
from toyblocks_ros.perception.raycast import Box
from toyblocks_ros.perception.scan import Scan
from toyblocks_ros.robot.devices import Frame
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.layout import Cube, above, nearest
from toyblocks_ros.world.optics import View
from toyblocks_ros.world.orientations import about_z, angles_between, wrap_quarter
from toyblocks_ros.world.table import Table

_WELL_SEEN = 0.2  # The share of its outline that has to show for a cube's pose to be measured.
_SAME_PLACE, _SAME_YAW = 0.012, np.radians(12)


class Belief:
    """A cube stays until a frame shows that it has gone. Its label stays while it does not move."""

    def __init__(self, blocks: BlockSet, table: Table) -> None:
        self._blocks, self._table, self._reader = blocks, table, FaceReader(blocks)
        self.cubes: list[Cube] = []

    def assume(self, cubes: Sequence[Cube]) -> None:
        """Start again from cubes that no frame has confirmed."""
        self.cubes = [replace(cube, seen=False) for cube in cubes]

    def update(
        self, frame: Frame, view: View, robot: Sequence[tuple[Array, Array, Array]] = ()
    ) -> None:
        scan, edge = Scan(frame, view, self._table, robot), self._blocks.edge
        boxes = detect(scan, edge)
        known, self.cubes = self.cubes, []
        for box, reading in zip(boxes, self._reader.read(scan, frame.colour, boxes), strict=True):
            before = nearest(known, box.position, 0.8 * edge)
            if box.visible >= _WELL_SEEN:
                self.cubes.append(_merged(before, reading))
                known = [cube for cube in known if cube is not before]
            elif before is None:
                known.append(replace(reading.cube, seen=False))
        for cube in known:
            # Its core alone is weighed, since the two cameras may disagree by most of a centimetre.
            gone = weigh(scan, Box(cube.position, cube.yaw), edge, core=0.5).absent
            gone &= not above(cube, self.cubes, edge)
            if gone or nearest(self.cubes, cube.position, 0.8 * edge):
                continue
            if not self._all_found(cube.label):
                self.cubes.append(cube)
            elif above(cube, self.cubes, edge):  # Some other block must hold those up.
                self.cubes.append(replace(cube, label=None))

    def _all_found(self, label: str | None) -> bool:
        """Whether every copy of a block has turned up already, so that a memory of it is stale."""
        found = sum(cube.label == label for cube in self.cubes)
        return label is not None and found >= self._blocks.by_label[label].copies


def _merged(before: Cube | None, reading: Reading) -> Cube:
    """The new pose, with the label and the orientations that both frames leave possible."""
    cube = reading.cube
    if before is None or before.label not in (None, *reading.possible):
        return cube
    turn = wrap_quarter(cube.yaw - before.yaw)
    unmoved = before.distance(cube.position) < _SAME_PLACE and abs(turn) < _SAME_YAW
    both = angles_between(cube.rotations, about_z(turn) @ before.rotations).min(axis=1) < 0.1
    if unmoved and both.any():
        return Cube(cube.position, cube.rotations[both], cube.label or before.label)
    return cube
