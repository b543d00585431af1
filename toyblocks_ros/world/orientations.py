"""A cube's six faces and its 24 resting orientations.

The body frame is upstream's: the main glyph is on +y with +z up. Rotations are 3x3 matrices from
the body to the robot's base, whose +x points at the front camera.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import product
from typing import Literal, get_args

import numpy as np

from toyblocks_ros.arrays import Array

Face = Literal["front", "back", "left", "right", "top", "bottom"]
FACES: tuple[Face, ...] = get_args(Face)

_X, _Y, _Z = np.eye(3)
_NORMAL_AND_UP = [(_Y, _Z), (-_Y, _Z), (_X, _Z), (-_X, _Z), (_Z, -_Y), (-_Z, _Y)]
# For each face, three rows in the body frame: its outward normal, its image's right and its up.
FACE_AXES: Array = np.array([[normal, np.cross(up, normal), up] for normal, up in _NORMAL_AND_UP])


def about_z(angle: float) -> Array:
    """A turn about the vertical, anticlockwise from above."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])


def _quarter_turn(axis: Array) -> Array:
    return np.outer(axis, axis) + np.cross(np.eye(3), axis)


def showing(face: Face, turns: int = 0) -> Array:
    """The orientation that shows the camera `face`, rolled clockwise by quarter turns."""
    return np.linalg.matrix_power(_quarter_turn(-_X), turns % 4) @ FACE_AXES[FACES.index(face)]


ORIENTATIONS: Array = np.array([showing(face, turns) for face in FACES for turns in range(4)])

QuarterTurn = Literal[
    "flip forward", "flip backward", "flip left", "flip right", "rotate cw", "rotate ccw"
]
# Upstream's meanings: forward rolls the top towards the robot, and left towards the image's left.
QUARTER_TURNS: dict[QuarterTurn, Array] = {
    name: _quarter_turn(axis)
    for name, axis in zip(get_args(QuarterTurn), (-_Y, _Y, _X, -_X, -_Z, _Z), strict=True)
}
SPINS = [np.eye(3), QUARTER_TURNS["rotate cw"], QUARTER_TURNS["rotate ccw"]]


def first_turn(square: Array, goals: Array, turns: Sequence[QuarterTurn]) -> QuarterTurn:
    """The first of the fewest `turns` from an orientation to one of `goals` (n, 3, 3).

    Turns about any two axes reach every orientation in four.
    """
    for count in range(1, 5):
        for names in product(turns, repeat=count):
            reached = reduce(lambda pose, name: QUARTER_TURNS[name] @ pose, names, square)
            if angles_between(reached[None], goals).min() < np.pi / 4:
                return names[0]
    raise ValueError("the orientation is not square with the base axes")


def angles_between(first: Array, second: Array) -> Array:
    """The angle from each of `first` (n, 3, 3) to each of `second` (m, 3, 3), as (n, m)."""
    return np.arccos(np.clip((np.einsum("nij,mij->nm", first, second) - 1) / 2, -1, 1))


def square_yaw(rotation: Array) -> float:
    """How far a cube is turned from square with the base axes, within 45 degrees either way."""
    level = rotation[:, np.argmin(np.abs(rotation[2]))]
    return wrap_quarter(float(np.arctan2(level[1], level[0])))


def wrap_quarter(angle: float) -> float:
    """The same angle modulo a quarter turn, nearest to zero."""
    return (angle + np.pi / 4) % (np.pi / 2) - np.pi / 4
