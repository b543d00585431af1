"""Finding a block that is not in plain view: by looking wherever possible, and only then turning.

A cube's `rotations` are the belief about its unseen faces: each says where its glyph would be.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.motion.eyes import Eyes
from toyblocks_ros.motion.viewpoints import SIDES, WORTH
from toyblocks_ros.policies.levels import GaveUp
from toyblocks_ros.world.layout import Cube, above
from toyblocks_ros.world.orientations import FACE_AXES, QUARTER_TURNS, QuarterTurn
from toyblocks_ros.world.table import WorkArea

_LOOKS = 3  # At one cube, until it is turned.
_TURNS = 4  # For each cube on the table.
_SURVEY = ((0.45, -0.2), (0.45, 0.2), (0.6, 0.1), (0.6, -0.1))
_EASE = np.array([1.0, 1.0, 0.8, 0.8, 0.6])  # Of seeing each of `SIDES`.


class Search:
    """On `patterned` blocks any face names the block, and on others only the glyph does."""

    def __init__(self, eyes: Eyes, area: WorkArea, patterned: bool) -> None:
        self._eyes, self._area, self._patterned = eyes, area, patterned
        self._looks: list[Array] = []
        self._turns = 0

    async def look(self, unclear: Sequence[Cube], among: Sequence[Cube] | None) -> bool:
        """One closer look: at an `unclear` cube, or for a block that is missing `among` the cubes.

        False when there is none left to take.
        """
        places = [(cube.position, WORTH, _LOOKS) for cube in unclear]
        places += [] if among is None else self._hiding_places(among)
        for place, worths, most in sorted(places, key=lambda each: self._times(each[0])):
            while self._times(place) < most:
                self._looks.append(place)
                if await self._eyes.look_closer(place, worths):
                    return True
        return False

    def choose(self, unread: Sequence[Cube], cubes: Sequence[Cube], missing: str) -> Cube:
        """The unread cube that is quickest to settle."""
        if self._turns >= _TURNS * len(cubes):
            raise GaveUp(f"block {missing} is not found, and some blocks cannot be read")
        area = self._area
        return min(
            unread,
            key=lambda cube: (
                len(above(cube, cubes, area.edge)) + (area.level(cube.position) > 0),
                len(cube.rotations),
                np.hypot(*cube.position[:2]),
            ),
        )

    def turn(self, cube: Cube, turns: Sequence[QuarterTurn]) -> QuarterTurn:
        """The turn that is likeliest to bring its glyph into view."""
        self._turns += 1
        self.forget(cube.position)
        square = cube.squared().rotations
        return max(turns, key=lambda name: float(_chances(QUARTER_TURNS[name] @ square) @ _EASE))

    def forget(self, place: Array) -> None:
        """What stands there is about to change."""
        self._looks = [old for old in self._looks if np.hypot(*(old - place)[:2]) > self._area.edge]
        self._eyes.allow_again()

    def _times(self, place: Array) -> int:
        return sum(bool(np.linalg.norm(place - old) < self._area.edge / 2) for old in self._looks)

    def _hiding_places(self, cubes: Sequence[Cube]) -> Iterator[tuple[Array, Array, int]]:
        area = self._area
        for cube in cubes:
            if cube.label is None and self._patterned:
                yield cube.position, WORTH, _LOOKS
            elif cube.label is None:
                chances = _chances(cube.rotations)
                chances[1] *= not above(cube, cubes, area.edge)
                if chances.any():
                    yield cube.position, 4 * chances / chances.sum(), _LOOKS
        for cube in cubes:
            if area.level(cube.position):
                pixel = area.front.project(cube.position)
                yield area.front.on_plane(pixel, area.centre(0, 0)[2]), WORTH, 1
        for x, y in _SURVEY:
            yield area.centre(x, y), WORTH, 1


def _chances(rotations: Array) -> Array:
    """That the glyph is on each of `SIDES`."""
    chances: Array = (rotations @ FACE_AXES[0, 0] @ SIDES.T > 0.5**0.5).mean(axis=0)
    return chances
