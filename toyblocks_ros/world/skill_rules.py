"""Upstream's success rules for a single skill."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.orientations import QUARTER_TURNS
from toyblocks_ros.world.rules import DOUBT_LENGTH, MAX_OFFSET, OPEN_WIDTH, Miss, Rules
from toyblocks_ros.world.tasks import Task

LIFTED = 0.02


@dataclass(frozen=True)
class SkillRules(Rules):
    """`word` holds the block to move and then, for `stack`, the one that it goes on."""

    task: Task = field(kw_only=True)

    def miss(
        self, start: Sequence[Cube], end: Sequence[Cube], gripper_width: float, moving: bool = False
    ) -> Miss | None:
        if not all(self.stayed(cube, end) for cube in self.bystanders(start)):
            return "disturbed_bystander"
        before = next(cube for cube in start if cube.label == self.word[0])
        ours = self.suspects(start, end)
        if self.task.skill == "pick":
            height = before.position[2] + LIFTED - self.doubt * DOUBT_LENGTH
            held = self.blocks.edge / 2 < gripper_width < 1.5 * self.blocks.edge
            risen = [cube.position[2] >= height for cube in ours]
            return None if held and any(risen) and (self.doubt > 0 or all(risen)) else "not_lifted"
        known = [cube for cube in ours if self.may_be(cube, self.word[0])]
        hidden = self.doubt > 0 and known and not any(cube.seen for cube in known)
        if not hidden and (missed := self._unmet(before, known, end)):
            return missed
        if gripper_width < OPEN_WIDTH:
            return "gripper_closed"
        return "still_moving" if moving else None

    def suspects(self, start: Sequence[Cube], end: Sequence[Cube]) -> list[Cube]:
        """The cubes that are, or may be, the block to move."""
        named = [cube for cube in end if cube.label == self.word[0]]
        others = self.bystanders(start)
        unread = [
            cube
            for cube in end
            if cube.label is None and not any(self.stayed(other, [cube]) for other in others)
        ]
        return named if any(cube.seen for cube in named) else named + unread

    def _unmet(self, before: Cube, ours: list[Cube], end: Sequence[Cube]) -> Miss | None:
        task = self.task
        if task.skill == "stack":
            under = [cube for cube in end if self.may_be(cube, self.word[1])]
            return None if any(self.is_on(a, b) for a in ours for b in under) else "not_stacked"
        ours = [cube for cube in ours if self.is_on_table(cube)]
        if task.skill == "pick" or task.skill == "place" or task.skill == "unstack":
            offsets = [np.abs(cube.position[:2] - [task.x, task.y]).max() for cube in ours]
            near = min(offsets, default=np.inf) <= MAX_OFFSET + self.doubt * DOUBT_LENGTH
            return None if near else "not_placed"
        goals = QUARTER_TURNS[task.skill] @ before.squared().rotations
        if not ours:
            return "not_placed"
        return None if any(self.faces(cube, goals) for cube in ours) else "wrong_orientation"
