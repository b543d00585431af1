"""Upstream's success rules for spelling. The judge and the twin's audit both apply these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.layout import Cube, above
from toyblocks_ros.world.orientations import angles_between

Miss = Literal[
    "disturbed_bystander", "not_stacked", "wrong_order", "wrong_orientation",
    "not_lifted", "not_placed", "gripper_closed", "still_moving",
]  # fmt: skip

MAX_OFFSET = 0.02
MAX_TILT, MAX_TURN = np.radians(5), np.radians(40)
BYSTANDER_SHIFT, BYSTANDER_TURN = 0.02, np.radians(15)
MAX_SPEED, MAX_SPIN = 0.1, 0.5
OPEN_WIDTH = 0.061  # The opening at which upstream's finger joint reads 0.25.

# How far a camera's reading may be off.
DOUBT_LENGTH, DOUBT_ANGLE = 0.002, np.radians(2)


@dataclass(frozen=True)
class Rules:
    """The rules for one word.

    `doubt` says what becomes of uncertain evidence: at 1 every doubt favours success, at -1
    failure, and at 0 the poses are taken as exact. In `searching`, any block may be moved.
    """

    word: Sequence[str]
    blocks: BlockSet
    table_height: float
    doubt: Literal[-1, 0, 1] = 0
    searching: bool = False

    def miss(
        self, start: Sequence[Cube], end: Sequence[Cube], gripper_width: float, moving: bool = False
    ) -> Miss | None:
        """The first rule that the final state breaks, or None for a success."""
        if not all(self.stayed(cube, end) for cube in self.bystanders(start)):
            return "disturbed_bystander"
        towers = [tower for tower in self.towers(end) if len(tower) == len(self.word)]
        spelled = [tower for tower in towers if all(map(self.may_be, tower, self.word))]
        if not spelled:
            letters = sorted(self.word)
            jumbled = any(sorted(cube.label or "" for cube in tower) == letters for tower in towers)
            return "wrong_order" if jumbled else "not_stacked"
        if not any(all(map(self.upright, tower, self.word)) for tower in spelled):
            return "wrong_orientation"
        if gripper_width < OPEN_WIDTH:
            return "gripper_closed"
        return "still_moving" if moving else None

    def suspects(self, start: Sequence[Cube], end: Sequence[Cube]) -> list[Cube]:
        """The cubes whose closer view could change the verdict: those in stacks of full height."""
        edge = self.blocks.edge
        top = self.table_height + (len(self.word) - 0.5) * edge
        tops = {cube for cube in end if abs(cube.position[2] - top) < edge / 2}
        return [cube for cube in end if tops & {cube, *above(cube, end, edge)}]

    def bystanders(self, start: Sequence[Cube]) -> list[Cube]:
        """The blocks that must stay put: all but the word's and those that start on them."""
        if self.searching:
            return []
        targets = [cube for cube in start if cube.label in self.word]
        covering = [other for cube in targets for other in above(cube, start, self.blocks.edge)]
        return [cube for cube in start if cube not in targets and cube not in covering]

    def stayed(self, before: Cube, end: Sequence[Cube]) -> bool:
        return any(
            after.distance(before.position) <= BYSTANDER_SHIFT + self.doubt * DOUBT_LENGTH
            and (after.seen or self.doubt > 0)
            and after.label in (None, before.label)
            and angles_between(before.rotations, after.rotations).min()
            <= BYSTANDER_TURN + self.doubt * DOUBT_ANGLE
            for after in end
        )

    def towers(self, cubes: Sequence[Cube]) -> list[list[Cube]]:
        """Every stack that stands on the table, each from top to bottom."""
        towers = []
        for base in cubes:
            if self.is_on_table(base):
                tower = [base]
                while higher := [cube for cube in cubes if self.is_on(cube, tower[0])]:
                    tower.insert(0, higher[0])
                towers.append(tower)
        return towers

    def is_on_table(self, cube: Cube) -> bool:
        half = self.blocks.edge / 2
        return bool(abs(cube.position[2] - half - self.table_height) <= min(MAX_OFFSET, half))

    def is_on(self, upper: Cube, lower: Cube) -> bool:
        dx, dy, dz = upper.position - lower.position
        aligned = max(abs(dx), abs(dy)) <= MAX_OFFSET + self.doubt * DOUBT_LENGTH
        return bool(aligned and 0 < dz <= 1.5 * self.blocks.edge)

    def upright(self, cube: Cube, label: str) -> bool:
        """Whether the cube, taken as block `label`, reads rightly from the front camera."""
        block = self.blocks.by_label[label]
        return not block.faces or self.faces(cube, block.spelling_orientations)

    def faces(self, cube: Cube, goals: Array) -> bool:
        """Whether the cube rests in one of the orientations (n, 3, 3)."""
        turn = angles_between(cube.rotations, goals).min(axis=1)
        tilt = np.arccos(np.abs(cube.rotations[:, 2]).max(axis=1).clip(max=1))
        fits = (turn <= MAX_TURN + self.doubt * DOUBT_ANGLE) & (tilt <= MAX_TILT)
        return bool(fits.any() if self.doubt > 0 else fits.all())

    def may_be(self, cube: Cube, label: str) -> bool:
        if self.doubt > 0:
            return cube.label in (None, label)
        return cube.label == label and cube.seen
