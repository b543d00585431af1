"""Judging a trial from the cameras. The judge shares no belief with the policy."""

from dataclasses import replace

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph.verdict import Outcome
from toyblocks_ros.motion.eyes import Eyes
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.layout import Cube, nearest
from toyblocks_ros.world.orientations import ORIENTATIONS, about_z, wrap_quarter
from toyblocks_ros.world.rules import Rules
from toyblocks_ros.world.table import WorkArea

_MAX_CLOSER_LOOKS = 5


def measured_start(declared: list[Cube], found: list[Cube], blocks: BlockSet) -> list[Cube]:
    """Where a scene's blocks really stand. A hidden one is taken as declared."""
    start = []
    for cube in declared:
        seen = nearest(found, cube.position, blocks.edge / 2) or cube
        elsewhere = [each for each in found if each.seen and each.label == cube.label]
        alone = blocks.by_label[cube.label or ""].copies == 1
        if alone and elsewhere and elsewhere[0] is not seen:
            start.append(elsewhere[0])
            continue
        if seen.label != cube.label:  # Not this block, or not well enough seen to measure.
            seen = cube
        rotations = about_z(wrap_quarter(seen.yaw - cube.yaw)) @ cube.rotations
        start.append(Cube(seen.position, rotations, cube.label))
    return start


class Judge:
    """Applies the rules with every doubt in favour, then against, and looks until the two agree."""

    def __init__(self, eyes: Eyes, rules: Rules, area: WorkArea) -> None:
        self._eyes, self._area = eyes, area
        self._lenient, self._strict = replace(rules, doubt=1), replace(rules, doubt=-1)
        self.start: list[Cube] = []

    async def note_start(self, declared: list[Cube]) -> None:
        self._eyes.reset(declared)
        self.start = measured_start(declared, await self._eyes.look(), self._strict.blocks)

    async def decide(self, gripper_width: float, held: Array | None) -> tuple[Outcome, str | None]:
        """The outcome, and the rule that was broken or that is in doubt.

        `held` is where the fingers hold something, and then the arm stays as it is.
        """
        eyes, may_move = self._eyes, held is None
        eyes.reset(self.start)
        cubes = self._in_scene(await eyes.look())
        hidden = any(not cube.seen for cube in self._strict.suspects(self.start, cubes))
        if may_move and (hidden or len(cubes) < len(self.start)):
            cubes = self._in_scene(await eyes.look_from_home())
        if held is not None and not nearest(cubes, held, self._area.edge / 2):
            cubes.append(Cube(held, ORIENTATIONS, None))
        looked: list[Array] = []
        while True:
            miss = self._lenient.miss(self.start, cubes, gripper_width)
            doubt = self._strict.miss(self.start, cubes, gripper_width)
            if doubt is None:
                return "success", None
            # A block that perception missed reads as a moved bystander, or as a broken tower.
            unconfirmed = miss == "disturbed_bystander" and not looked
            incomplete = (
                miss == "not_stacked"
                and len(cubes) < len(self.start)
                and self._strict.suspects(self.start, cubes)
            )
            sure = miss is not None and not incomplete
            if sure and not unconfirmed:
                return "failure", miss
            places = self._doubtful(cubes) if may_move and len(looked) < _MAX_CLOSER_LOOKS else []
            places.sort(key=lambda place: sum(np.linalg.norm(place - old) < 0.02 for old in looked))
            for place in places:
                if await eyes.look_closer(place):
                    looked.append(place)
                    break
            else:
                return ("failure", miss) if sure else ("unsure", doubt)
            cubes = self._in_scene(eyes.belief.cubes)

    def _in_scene(self, cubes: list[Cube]) -> list[Cube]:
        ours = [cube.label for cube in self.start]
        return [c for c in cubes if c.label in ours or not self._area.parked(c.position)]

    def _doubtful(self, cubes: list[Cube]) -> list[Array]:
        strict = self._strict
        moved = [cube for cube in strict.bystanders(self.start) if not strict.stayed(cube, cubes)]
        suspects = strict.suspects(self.start, cubes)
        suspects.sort(key=lambda cube: cube.seen and cube.label is not None)
        return [cube.position for cube in moved or suspects]
