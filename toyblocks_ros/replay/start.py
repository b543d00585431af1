"""From the cubes that cameras found to blocks that can stand in the twin."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from toyblocks_ros.perception.faces import look_alike
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.trials.judge import measured_start
from toyblocks_ros.world.layout import Cube, above, nearest
from toyblocks_ros.world.orientations import ORIENTATIONS, angles_between
from toyblocks_ros.world.table import WorkArea

_NEVER = 100.0


def start_of(log: Logged) -> list[Cube]:
    """The scene's blocks as they were first seen, and then any others."""
    area, found = log.area, log.first_look.cubes if log.first_look else []
    declared = log.scene.lay_out(log.blocks, area)
    cubes = measured_start(declared, found, log.blocks)
    for index, (cube, entry) in enumerate(zip(cubes, declared, strict=True)):
        covering = above(entry, declared, area.edge)
        if covering and (cube.position == entry.position).all():  # Hidden under one that was seen.
            shift = cubes[declared.index(covering[0])].position - covering[0].position
            cubes[index] = replace(cube, position=cube.position + shift)
        seen = nearest(found, cube.position, area.edge / 2)
        if seen and not look_alike(log.blocks, cube, seen):
            cubes[index] = seen
    others = [cube for cube in found if not nearest(cubes, cube.position, 0.9 * area.edge)]
    others = [cube for cube in others if cube.label or area.parked(cube.position)]
    return [resting(cube, area) for cube in cubes + others]


def resting(cube: Cube, area: WorkArea) -> Cube:
    """At the height that it must have, on the table or on others."""
    centre = area.centre(cube.position[0], cube.position[1], max(area.level(cube.position), 0))
    return Cube(centre, cube.rotations[:1], cube.label)


def match(blocks: Sequence[Cube], seen: Sequence[Cube]) -> dict[int, Cube]:
    """Which cube each block is: by label, and among copies and unread ones by distance."""

    def cost(block: Cube, cube: Cube) -> float:
        if not (block.label and cube.label):
            return block.distance(cube.position)
        return block.distance(cube.position) - 2 if block.label == cube.label else _NEVER

    costs = np.reshape([cost(b, c) for b in blocks for c in seen], (len(blocks), len(seen)))
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return {int(row): seen[column] for row, column in pairs if costs[row, column] < _NEVER}


def moved_to(block: Cube, seen: Cube, log: Logged) -> Cube:
    """The block as it was seen, turned as little as that takes."""
    if not look_alike(log.blocks, block, seen):
        return resting(seen, log.area)
    alike = seen.rotations[0] @ ORIENTATIONS
    least = alike[angles_between(block.rotations, alike)[0].argmin()]
    return resting(Cube(seen.position, least[None], block.label), log.area)
