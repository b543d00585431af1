"""The `planner` high level: look, find how much of the word stands, and name the next step."""

from collections import Counter

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph.messages import Instruction
from toyblocks_ros.policies.levels import Context, GaveUp, Impossible, Step
from toyblocks_ros.policies.search import Search
from toyblocks_ros.policies.spots import free_spot, has_room, turning_spot
from toyblocks_ros.world.layout import Cube, above
from toyblocks_ros.world.orientations import QuarterTurn, first_turn
from toyblocks_ros.world.rules import Rules

_ALIGNED = 0.012  # A block further off the one under it is placed again.
_MAX_PROBLEMS = 10
_EASY_TURNS: list[QuarterTurn] = ["rotate cw", "rotate ccw", "flip left", "flip right"]
# These lean the gripper along the arm, which has the reach for that in mid-table alone.
_FAR_TURNS: list[QuarterTurn] = ["flip forward", "flip backward"]


class Planner:
    """Decides from the table as it is now, so a dropped block or a missed grasp is just a state."""

    def __init__(self, context: Context) -> None:
        self._context, self._area = context, context.area
        self._word = context.word[::-1]
        self._rules = Rules(context.word, context.blocks, context.area.table.height, doubt=-1)
        self._carrying: Cube | None = None
        self._base_moved = self._to_turn = self._had_all = False
        self._problems = 0
        self._search = Search(context.eyes, context.area, context.blocks.file.patterned)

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
        missing = self._missing(cubes)
        unread = [cube for cube in cubes if cube.label is None]
        if missing and not unread and self._had_all:
            raise GaveUp(f"block {missing[0]} was here, and is lost")
        self._had_all |= not missing
        if missing and not unread:
            raise Impossible(f"every block has been read, and {missing[0]} is not among them")
        wanted = self._find(self._word[len(tower)], tower, cubes)
        searching = wanted is None or bool(missing and not self._context.blocks.file.patterned)
        if wanted is None or searching:
            wanted = self._search.choose(unread, cubes, missing[0])
        if covering := above(wanted, cubes, edge):
            return self._pick(covering[-1], f"covers {wanted.label or 'an unread block'}")
        if not searching and self._spells(wanted):
            return self._pick(wanted, "comes next")
        if problem or self._area.level(wanted.position):
            return self._pick(wanted, "needs room to be turned", to_turn=True)
        turns = _EASY_TURNS if self._problems else _EASY_TURNS + _FAR_TURNS
        self._carrying, self._to_turn = wanted, True
        if searching:
            turn = self._search.turn(wanted, turns)
            return self._step(turn, wanted.position, f"it may hide {' or '.join(missing)}")
        goals = self._context.blocks.by_label[wanted.label or ""].spelling_orientations
        turn = first_turn(wanted.squared().rotations[0], goals, turns)
        return self._step(turn, wanted.position, f"{wanted.label} does not read upright")

    async def _perceive(self) -> list[Cube]:
        """Look, and look closer until the word's blocks are all read or there is nowhere left."""
        eyes, area = self._context.eyes, self._area
        await eyes.look()
        while True:
            cubes = [cube for cube in eyes.belief.cubes if not area.parked(cube.position)]
            ours = [cube for cube in cubes if cube.label in self._word]
            unclear = [cube for cube in ours if not cube.seen or self._unclear(cube)]
            if self._context.cell.holding or not await self._search.look(
                unclear, cubes if self._missing(cubes) else None
            ):
                return cubes

    def _missing(self, cubes: list[Cube]) -> list[str]:
        return list(Counter(self._word) - Counter(cube.label or "" for cube in cubes))

    def _unclear(self, cube: Cube) -> bool:
        """Whether some of its possible orientations would spell and others would not."""
        each = [Cube(cube.position, rotation[None], cube.label) for rotation in cube.rotations]
        return len({self._spells(one) for one in each}) > 1

    def _spells(self, cube: Cube) -> bool:
        """Whether the block reads rightly once it has been set square, as placing does."""
        return self._rules.upright(cube.squared(), cube.label or "")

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

    def _find(self, label: str, tower: list[Cube], cubes: list[Cube]) -> Cube | None:
        copies = [cube for cube in cubes if cube.label == label and cube not in tower]
        edge = self._area.edge
        return min(
            copies,
            key=lambda cube: (not self._spells(cube), len(above(cube, cubes, edge))),
            default=None,
        )

    def _pick(self, cube: Cube, why: str, to_turn: bool = False) -> Step:
        self._carrying, self._to_turn = cube, to_turn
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
        elif self._to_turn or (cube.label in self._word and not self._spells(cube)):
            # Its old place counts as taken, since turning it there may just have failed.
            spot, reason = turning_spot([cube, *cubes, *risen], area), f"{name} has to be turned"
        else:
            spot, reason = (
                free_spot(cubes + risen, cube.position, area, 1),
                f"{name} goes out of the way",
            )
        self._search.forget(spot)
        return self._step("place on table", spot - (0, 0, area.edge / 2), reason)

    def _step(self, instruction: Instruction, point: Array, reason: str) -> Step:
        u, v = self._area.front.project(point).round(1).tolist()
        return Step(instruction, (u, v), reason)
