"""How the table differs from a scene, and how to tell a person."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.orientations import angles_between, wrap_quarter
from toyblocks_ros.world.scenes import Placement, Scene


class Tolerance(NamedTuple):
    length: float
    angle: float

    def admits(self, cube: Cube, goal: Cube) -> bool:
        """A block that looks the same in several orientations may be in any of them."""
        return bool(
            cube.label == goal.label
            and cube.distance(goal.position) <= self.length
            and angles_between(cube.rotations, goal.rotations).min() <= self.angle
        )


BY_HAND = Tolerance(0.01, np.radians(10))
_NEARLY = Tolerance(0.035, np.radians(40))

KEY = "Millimetres from the robot's base; glyphs face the camera unless noted."


def in_words(entry: Placement) -> str:
    place = (
        f"on {entry.on}"
        if entry.x is None or entry.y is None
        else f"x {1000 * entry.x:.0f}, y {1000 * entry.y:.0f}"
    )
    face = (
        f", showing its {entry.shows} turned {entry.turns} clockwise"
        if (entry.shows, entry.turns) != ("front", 0)
        else ""
    )
    return f"  {entry.block:>8}  {place}, yaw {entry.yaw_deg:+.0f} degrees{face}"


def in_place(goal: Cube, cubes: Sequence[Cube]) -> bool | None:
    """Whether a person has placed a block well enough. None if the camera cannot see there."""
    there = [c for c in cubes if BY_HAND.admits(replace(c, label=c.label or goal.label), goal)]
    return (any(cube.seen for cube in there) or None) if there else False


def corrections(scene: Scene, goals: Sequence[Cube], cubes: Sequence[Cube]) -> Iterator[str]:
    """A line for each block that a person has to move. One that cannot be read is trusted."""
    left = list(cubes)
    for entry, goal in zip(scene.blocks, goals, strict=True):
        named = [Cube(c.position, c.rotations, c.label or goal.label) for c in left]
        near = [index for index, cube in enumerate(named) if _NEARLY.admits(cube, goal)]
        if not near:
            yield in_words(entry)
            continue
        index = min(near, key=lambda index: named[index].distance(goal.position))
        del left[index]
        if not BY_HAND.admits(cube := named[index], goal):
            x, y, _ = 1000 * (goal.position - cube.position)
            turn = np.degrees(wrap_quarter(goal.yaw - cube.yaw))
            yield (
                f"  {entry.block:>8}  "
                f"{abs(x):.0f} mm towards the {'camera' if x > 0 else 'robot'}, "
                f"{abs(y):.0f} mm to the camera's {'right' if y > 0 else 'left'}, "
                f"{abs(turn):.0f} degrees {'anticlockwise' if turn > 0 else 'clockwise'}"
            )
    for cube in left:
        if cube.label not in [goal.label for goal in goals]:
            x, y, _ = 1000 * cube.position
            yield f"  {cube.label or 'a block':>8}  off the table, from x {x:.0f}, y {y:.0f}"
