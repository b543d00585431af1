"""Judging a trial from the cameras. The judge shares no belief with the policy."""

from dataclasses import replace

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph.verdict import Outcome
from toyblocks_ros.motion.eyes import Eyes
from toyblocks_ros.world.layout import Cube, above, nearest
from toyblocks_ros.world.orientations import about_z, wrap_quarter
from toyblocks_ros.world.rules import Rules

_MAX_CLOSER_LOOKS = 5


class Judge:
    """Applies the rules with every doubt in favour, then against, and looks until the two agree."""

    def __init__(self, eyes: Eyes, rules: Rules) -> None:
        self._eyes = eyes
        self._lenient, self._strict = replace(rules, doubt=1), replace(rules, doubt=-1)
        self._start: list[Cube] = []

    async def note_start(self, declared: list[Cube]) -> None:
        """Measure where the scene's blocks really stand. A hidden one is taken as declared."""
        self._eyes.reset(declared)
        found = await self._eyes.look()
        self._start = []
        for cube in declared:
            seen = nearest(found, cube.position, self._strict.blocks.edge / 2) or cube
            if seen.label != cube.label:  # Not this block, or not well enough seen to measure.
                seen = cube
            rotations = about_z(wrap_quarter(seen.yaw - cube.yaw)) @ cube.rotations
            self._start.append(Cube(seen.position, rotations, cube.label))

    async def decide(self, gripper_width: float, may_move: bool) -> tuple[Outcome, str | None]:
        """The outcome, and the rule that was broken or that is in doubt."""
        eyes = self._eyes
        eyes.reset(self._start)
        cubes = await eyes.look()
        if may_move and len(cubes) < len(self._start):
            cubes = await eyes.look_from_home()
        looked: list[Array] = []
        while True:
            miss = self._lenient.miss(self._start, cubes, gripper_width)
            doubt = self._strict.miss(self._start, cubes, gripper_width)
            if doubt is None:
                return "success", None
            # A block that perception missed reads as a moved bystander, or as a broken tower.
            unconfirmed = miss == "disturbed_bystander" and not looked
            incomplete = (
                miss == "not_stacked" and len(cubes) < len(self._start) and self._tall(cubes)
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
            cubes = eyes.belief.cubes

    def _tall(self, cubes: list[Cube]) -> list[Cube]:
        """The cubes at the height of the word's top block."""
        rules = self._strict
        top = rules.table_height + (len(rules.word) - 0.5) * rules.blocks.edge
        return [cube for cube in cubes if abs(cube.position[2] - top) < rules.blocks.edge / 2]

    def _doubtful(self, cubes: list[Cube]) -> list[Array]:
        strict, edge = self._strict, self._strict.blocks.edge
        moved = [cube for cube in strict.bystanders(self._start) if not strict.stayed(cube, cubes)]
        tops = self._tall(cubes)
        stacked = [
            cube for cube in cubes if cube in tops or set(above(cube, cubes, edge)) & set(tops)
        ]
        stacked.sort(key=lambda cube: cube.seen and cube.label is not None)
        return [cube.position for cube in moved or stacked]
