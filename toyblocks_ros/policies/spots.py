"""Choosing free places on the table."""

from collections.abc import Sequence

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.table import SPAWN_X, SPAWN_Y, WorkArea

_ROOM = 0.11  # Between centres: enough for the open gripper beside a stack.
_TURNING_ROOM = 0.16
_HANDY = np.array([0.48, 0.0])  # Where the arm reaches the most angles.
_GRID = 0.025


def has_room(base: Cube, cubes: Sequence[Cube], area: WorkArea) -> bool:
    """Whether a tower can rise on `base`: in reach, in sight, and with no stack in the way."""
    gaps = [
        np.hypot(*(cube.position - base.position)[:2])
        for cube in cubes
        if area.level(cube.position)
    ]
    return area.in_spawn_area(base.position) and not any(area.edge < gap < _ROOM for gap in gaps)


def turning_spot(cubes: Sequence[Cube], area: WorkArea) -> Array:
    """A place where the gripper can lean far over on every side."""
    return free_spot(cubes, _HANDY, area, height=1, room=_TURNING_ROOM)


def free_spot(
    cubes: Sequence[Cube], near: Array, area: WorkArea, height: int, room: float = _ROOM
) -> Array:
    """The centre of a block on the table, far enough from the others, where a stack of `height`
    hides none of them from the front camera and is not hidden, and otherwise close to `near`."""
    grid = [
        area.centre(x, y)
        for x in np.arange(*SPAWN_X, _GRID) + _GRID
        for y in np.arange(*SPAWN_Y, _GRID)
    ]
    spots = np.array([spot for spot in grid if area.in_spawn_area(spot)])
    score = -0.1 * np.linalg.norm(spots[:, :2] - near[:2], axis=1)
    if cubes:
        centres = np.array([cube.position for cube in cubes])
        gaps = np.linalg.norm(spots[:, None, :2] - centres[:, :2], axis=2).min(axis=1)
        stacks = spots[:, None] + np.outer(np.arange(height), (0, 0, area.edge))
        directions = [points - area.front.origin for points in (stacks, centres)]
        ours, theirs = (each / np.linalg.norm(each, axis=-1, keepdims=True) for each in directions)
        apart = np.arccos((ours @ theirs.T).max(axis=(1, 2)).clip(max=1))
        score += 4 * gaps.clip(max=room) + apart.clip(max=2.2 * area.edge)
    best: Array = spots[score.argmax()]
    return best
