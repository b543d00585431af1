"""The `planner` high level: look, find how much of the word stands, and name the next step."""

from collections import Counter

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph.messages import Instruction
from toyblocks_ros.policies.levels import Context, GaveUp, Step
from toyblocks_ros.policies.spots import free_spot, has_room, turning_spot
from toyblocks_ros.world.layout import Cube, above
from toyblocks_ros.world.orientations import QuarterTurn, about_z, first_turn
from toyblocks_ros.world.rules import Rules

_ALIGNED = 0.012  # A block further off the one under it is placed again.
_MAX_CLOSER_LOOKS = 10
_MAX_PROBLEMS = 5
_EASY_TURNS: list[QuarterTurn] = ["rotate cw", "rotate ccw", "flip left", "flip right"]
# These lean the gripper along the arm, which has the reach for that in mid-table alone.
_FAR_TURNS: list[QuarterTurn] = ["flip forward", "flip backward"]
_SURVEY = ((0.45, -0.2), (0.45, 0.2), (0.6, 0.1), (0.6, -0.1))


class Planner:
    """Decides from the table as it is now, so a dropped block or a missed grasp is just a state."""

    def __init__(self, context: Context) -> None:
        self._context, self._area = context, context.area
        self._word = context.word[::-1]
        self._rules = Rules(context.word, context.blocks, context.area.table.height, doubt=-1)
        self._carrying: Cube | None = None
        self._base_moved = False
        self._problems = 0
        self._looks: list[Array] = []

    async def decide(self, problem: str | None) -> Step:
        self._problems += problem is not None
        if self._problems >= _MAX_PROBLEMS:
            raise GaveUp(problem)
        cubes = await self._perceive()
        tower = self._standing(cubes)
        if self._context.cell.holding and self._carrying is not None:
            return self._put(self._carrying, tower, cubes)

        edge = self._area.edge
        if tower and (extra := above(tower[-1], cubes, edge)):
            return self._pick(extra[-1], f"is in the way on {tower[-1].label}")
        if len(tower) == len(self._word):
            return Step("done", reason="the word stands")
        wanted = self._find(self._word[len(tower)], tower, cubes)
        if covering := above(wanted, cubes, edge):
            return self._pick(covering[-1], f"covers {wanted.label}")
        if self._spells(wanted):
            return self._pick(wanted, "comes next")
        if problem or self._area.level(wanted.position):
            return self._pick(wanted, "needs room to be turned")
        goals = self._context.blocks.by_label[wanted.label or ""].spelling_orientations
        turns = _EASY_TURNS if self._problems else _EASY_TURNS + _FAR_TURNS
        turn = first_turn(about_z(-wanted.yaw) @ wanted.rotations[0], goals, turns)
        self._carrying = wanted
        return self._step(turn, wanted.position, f"{wanted.label} does not read upright")

    async def _perceive(self) -> list[Cube]:
        """Look, and look closer until the word's blocks are all read or there is nowhere left."""
        eyes = self._context.eyes
        await eyes.look()
        while not self._context.cell.holding and len(self._looks) < _MAX_CLOSER_LOOKS:
            for place in sorted(self._doubts(eyes.belief.cubes), key=self._times_looked):
                if await eyes.look_closer(place):
                    self._looks.append(place)
                    break
            else:
                break
        return eyes.belief.cubes

    def _times_looked(self, place: Array) -> int:
        return sum(bool(np.linalg.norm(place - other) < self._area.edge) for other in self._looks)

    def _doubts(self, cubes: list[Cube]) -> list[Array]:
        """Places whose closer view could change the next step, likeliest first."""
        ours = [cube for cube in cubes if cube.label in self._word]
        places = [cube.position for cube in ours if not cube.seen or self._unclear(cube)]
        if Counter(self._word) - Counter(cube.label or "" for cube in ours):
            area = self._area
            places += [cube.position for cube in cubes if cube.label is None]
            stacked = [cube for cube in cubes if area.level(cube.position)]
            shadows = [
                area.front.on_plane(area.front.project(cube.position), area.centre(0, 0)[2])
                for cube in stacked
            ]
            places += shadows + [area.centre(x, y) for x, y in _SURVEY]
        return places

    def _unclear(self, cube: Cube) -> bool:
        """Whether some of its possible orientations would spell and others would not."""
        each = [Cube(cube.position, rotation[None], cube.label) for rotation in cube.rotations]
        return len({self._spells(one) for one in each}) > 1

    def _spells(self, cube: Cube) -> bool:
        """Whether the block reads rightly once it has been set square, as placing does."""
        squared = Cube(cube.position, about_z(-cube.yaw) @ cube.rotations, cube.label)
        return self._rules.upright(squared, cube.label or "")

    def _standing(self, cubes: list[Cube]) -> list[Cube]:
        """The longest start of the word that can stay as it is, from the table upwards."""
        best: list[Cube] = []
        for stack in self._rules.towers(cubes):
            good: list[Cube] = []
            for cube, label in zip(reversed(stack), self._word, strict=False):
                shift = np.abs(cube.position - good[-1].position)[:2].max() if good else 0
                if cube.label != label or shift > _ALIGNED or not self._rules.upright(cube, label):
                    break
                good.append(cube)
            cramped = (
                len(good) == 1 and not self._base_moved and not has_room(good[0], cubes, self._area)
            )
            if len(good) > len(best) and not cramped:
                best = good
        return best

    def _find(self, label: str, tower: list[Cube], cubes: list[Cube]) -> Cube:
        copies = [cube for cube in cubes if cube.label == label and cube not in tower]
        if not copies:
            raise GaveUp(f"block {label} is nowhere to be seen")
        edge = self._area.edge
        return min(copies, key=lambda cube: (not self._spells(cube), len(above(cube, cubes, edge))))

    def _pick(self, cube: Cube, why: str) -> Step:
        self._carrying = cube
        return self._step("pick", cube.position, f"{cube.label or 'a block'} {why}")

    def _put(self, cube: Cube, tower: list[Cube], cubes: list[Cube]) -> Step:
        area, name = self._area, cube.label or "the block"
        is_next = cube.label in self._word[len(tower) :][:1] and self._spells(cube)
        if is_next and tower and not above(tower[-1], cubes, area.edge):
            return self._step("place", tower[-1].position, f"{name} goes on {tower[-1].label}")
        is_base = is_next and not tower
        self._base_moved |= is_base
        risen = [
            Cube(base.position + (0, 0, level * area.edge), base.rotations, None)
            for base in tower[:1]
            for level in range(len(self._word))
        ]
        if is_base:
            spot, reason = (
                free_spot(cubes, cube.position, area, len(self._word)),
                f"{name} starts the tower",
            )
        elif cube.label in self._word and not self._spells(cube):
            # Its old place counts as taken, since turning it there may just have failed.
            spot, reason = turning_spot([cube, *cubes, *risen], area), f"{name} has to be turned"
        else:
            spot, reason = (
                free_spot(cubes + risen, cube.position, area, 1),
                f"{name} goes out of the way",
            )
        return self._step("place on table", spot - (0, 0, area.edge / 2), reason)

    def _step(self, instruction: Instruction, point: Array, reason: str) -> Step:
        u, v = self._area.front.project(point).round(1).tolist()
        return Step(instruction, (u, v), reason)
