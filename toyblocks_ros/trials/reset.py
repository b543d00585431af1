"""The robot lays out a scene from whatever is on the table, and parks the spare blocks."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph.cell import Cell
from toyblocks_ros.motion.eyes import Eyes
from toyblocks_ros.motion.hands import Hands, StepFailed
from toyblocks_ros.motion.mover import Mover
from toyblocks_ros.policies.search import Search
from toyblocks_ros.policies.spots import free_spot, turning_spot
from toyblocks_ros.trials.camera_bias import CameraBias
from toyblocks_ros.trials.layout_check import Tolerance
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.layout import Cube, above, nearest
from toyblocks_ros.world.orientations import QUARTER_TURNS, SPINS, about_z
from toyblocks_ros.world.table import DEPOT, WorkArea

# A block is placed again until it is within the first. After two tries, the second will do.
_AIM, _PROMISE = Tolerance(0.0033, np.radians(3)), Tolerance(0.005, np.radians(5))
_TRIES = 2
_UNMOVED, _EXACT = Tolerance(_AIM.length, _PROMISE.angle), Tolerance(1e-4, 1e-3)
_BLURRED = 0.015  # How far off the front camera may find a block that is partly hidden.
_ALOFT = 0.17
_MOVES = 5  # For each block on the table, before a person is called.
_IN_THE_WAY, _SLOT = 0.025, 0.012  # Beyond a block's edge, between centres.
_FLIPS = [turn for turn in QUARTER_TURNS.values() if turn[2, 2] == 0][::-1]


class Stuck(Exception):
    """The message says what a person has to do."""


class _Move(NamedTuple):
    cube: Cube
    centre: Array
    turn: Array
    goal: Cube | None = None


class Resetter:
    def __init__(self, cell: Cell, mover: Mover, blocks: BlockSet, area: WorkArea) -> None:
        self._cell, self._mover, self._blocks, self._area = cell, mover, blocks, area
        self._eyes = Eyes(cell, mover, blocks, area)
        self._hands = Hands(cell, mover, self._eyes, area)
        self._exact_hands = Hands(cell, mover, self._eyes, area, exact=True)
        self._tries: Counter[Cube] = Counter()
        self._laid: dict[Cube, Cube] = {}
        self._checked: set[Cube] = set()
        self._shifts: Counter[str | None] = Counter()
        self._bias = CameraBias()

    async def put_down(self) -> None:
        """Whatever is in the gripper, if there is a way."""
        self._mover.grip = None
        self._eyes.reset(self._eyes.belief.cubes)
        if self._cell.holding:
            cubes = await self._eyes.look()
            held = nearest(cubes, self._mover.pose[:3], self._area.edge)
            self._eyes.belief.cubes = cubes = [cube for cube in cubes if cube is not held]
            with suppress(StepFailed):
                await self._hands.put(free_spot(cubes, self._mover.pose, self._area, 1))
        self._mover.grip = None

    async def sees_the_table(self) -> bool:
        """Whether the arm is above the blocks and hides none, and so need not go home first."""
        eyes, known = self._eyes, len(self._eyes.belief.cubes)
        eyes.reset(eyes.belief.cubes)
        if self._cell.holding or self._mover.pose[2] < self._area.table.height + _ALOFT:
            return False
        cubes = await eyes.look()
        return len(cubes) == known and all(c.seen or self._area.parked(c.position) for c in cubes)

    async def lay_out(self, goals: list[Cube]) -> None:
        """Ends with the arm at home, where it sees that the scene stands."""
        eyes = self._eyes
        eyes.reset(eyes.belief.cubes)
        search, self._tries = Search(eyes, self._area, self._blocks.file.patterned), Counter()
        self._checked, self._shifts = set(), Counter()
        # The lowest first, and of those the furthest from the camera, while they can be seen.
        goals = sorted(goals, key=lambda goal: (goal.position[2], goal.position[0]))
        need, at_home = "", False
        for _ in range(_MOVES * (len(goals) + len(DEPOT))):
            await eyes.current()
            while await search.look(*self._doubts(goals, eyes.belief.cubes)):
                at_home = False
            placed = self._placed(goals, cubes := eyes.belief.cubes)
            if need := self._need(goals, placed, cubes):
                move = await self._first_possible(self._moves(goals, placed, cubes))
                if move is None:
                    break
                search.forget(move.centre)
            elif at_home:
                self._laid = placed
                return
            else:
                await self._mover.go_home(cubes)
            at_home = not need
        raise Stuck(need or "Check that the blocks stand still")

    async def _first_possible(self, moves: Iterator[_Move]) -> _Move | None:
        for move in moves:
            hands = self._exact_hands if move.goal else self._hands
            try:
                if not await hands.tries(*move[:3], yaw=move.goal.yaw if move.goal else None):
                    continue
            except StepFailed:
                await self.put_down()
            if move.goal:
                self._tries[move.goal] += 1
                await self._inspect(move.goal)
            else:
                self._shifts[move.cube.label] += 1
            return move
        return None

    async def _inspect(self, goal: Cube) -> None:
        """Learn from a block just placed. If the front camera finds it far off, ask the wrist's."""
        eyes, travel = self._eyes, about_z(self._mover.pose[3])[:, 1]
        placed = nearest(await eyes.look(), goal.position, _BLURRED)
        if placed is None or not placed.seen:
            return
        if placed.distance(goal.position) < self._area.edge / 4:
            eyes.correction = self._bias.add(goal.position, placed.position, travel)
        if self._tries[goal] >= _TRIES and not _PROMISE.admits(placed, goal):
            eyes.allow_again()
            if await eyes.look_closer(goal.position) and any(
                _AIM.admits(cube, goal) for cube in eyes.belief.cubes
            ):
                self._checked.add(goal)

    def _doubts(self, goals: list[Cube], cubes: list[Cube]) -> tuple[list[Cube], list[Cube] | None]:
        """The cubes to look closer at, and those to search among if a block is missing."""
        wanted = Counter(goal.label for goal in goals)
        unclear = [
            cube
            for cube in cubes
            if (cube.label in wanted or not self._area.parked(cube.position))
            and not (cube.seen and cube.label)
            and not above(cube, cubes, self._area.edge)
        ]
        return unclear, cubes if wanted - Counter(cube.label for cube in cubes) else None

    def _placed(self, goals: list[Cube], cubes: list[Cube]) -> dict[Cube, Cube]:
        """Each goal that is met, as are all under it, with its cube."""
        placed: dict[Cube, Cube] = {}
        for goal in goals:
            there = [cube for cube in cubes if self._meets(cube, goal)]
            if there and self._is_due(goal, goals, placed):
                placed[goal], self._tries[goal] = there[0], _TRIES
        return placed

    def _meets(self, cube: Cube, goal: Cube) -> bool:
        if goal in self._checked:
            return cube.label == goal.label and cube.distance(goal.position) < _BLURRED
        return (_PROMISE if self._tries[goal] >= _TRIES else _AIM).admits(cube, goal) or any(
            _EXACT.admits(old, goal) and _UNMOVED.admits(cube, laid)
            for old, laid in self._laid.items()
        )

    def _is_due(self, goal: Cube, goals: list[Cube], placed: dict[Cube, Cube]) -> bool:
        edge = self._area.edge
        return all(under in placed for under in goals if above(under, [goal], edge))

    def _need(self, goals: list[Cube], placed: dict[Cube, Cube], cubes: list[Cube]) -> str:
        """The first thing that a person would have to do. Nothing, when the scene stands."""
        if lost := Counter(goal.label for goal in goals) - Counter(cube.label for cube in cubes):
            return f"Put block {next(iter(lost))} flat on the table, with its glyph to the camera"
        for cube in cubes:
            if cube not in placed.values() and not self._is_parked(cube, goals):
                x, y, _ = 1000 * cube.position
                name = f"block {cube.label}" if cube.label else "the block"
                return f"Move {name}, at x {x:.0f} and y {y:.0f} mm, to a clear spot in mid-table"
        return "Move the blocks in the depot apart" if len(placed) < len(goals) else ""

    def _is_parked(self, cube: Cube, goals: list[Cube]) -> bool:
        clear = nearest(goals, cube.position, self._area.edge + _IN_THE_WAY) is None
        return self._area.parked(cube.position) and clear

    def _moves(
        self, goals: list[Cube], placed: dict[Cube, Cube], cubes: list[Cube]
    ) -> Iterator[_Move]:
        """Every move that would help, best first."""
        area, edge = self._area, self._area.edge
        loose = [cube for cube in cubes if cube not in placed.values()]
        sources: dict[Cube, Cube] = {}
        for goal in (goal for goal in goals if goal not in placed):
            copies = [c for c in loose if c.label == goal.label and c not in sources.values()]
            if source := nearest(copies, goal.position, np.inf):
                sources[goal] = source
        free = [cube for cube in loose if not above(cube, cubes, edge)]
        spare = [cube for cube in free if cube not in sources.values()]

        def others(cube: Cube) -> list[Cube]:
            return [other for other in cubes if other is not cube]

        def aside(cube: Cube, spot: Array) -> Iterator[_Move]:
            if cube.distance(spot) > edge / 2:
                yield from (_Move(cube, spot, spin) for spin in SPINS)

        def parking(cube: Cube) -> Iterator[_Move]:
            slots = sorted((area.centre(x, y) for x, y in DEPOT), key=cube.distance)
            slots = [slot for slot in slots if not nearest(others(cube), slot, edge + _SLOT)]
            for slot in slots[:3]:
                yield from aside(cube, slot)

        def in_the_way(goal: Cube) -> list[Cube]:
            gaps = {cube: np.hypot(*(cube.position - goal.position)[:2]) for cube in loose}
            return [c for c in loose if c is not sources[goal] and gaps[c] < edge + _IN_THE_WAY]

        for cube in spare:
            if cube.label and not self._is_parked(cube, goals):
                yield from parking(cube)
        due = [goal for goal in sources if self._is_due(goal, goals, placed)]
        ready = [goal for goal in due if sources[goal] in free and not in_the_way(goal)]
        # A block that has been placed waits: others may be spoiling the camera's view of it.
        for goal in sorted(ready, key=self._tries.__getitem__):
            cube = sources[goal]
            yield _Move(cube, goal.position, self._turn(cube, goal), goal)
        for goal in ready:
            cube, turn = sources[goal], self._turn(sources[goal], goal)
            spot = turning_spot([*others(cube), *placed], area)
            if turn[2, 2] < 1:
                halfway = [flip for flip in _FLIPS if (turn @ flip.T)[2, 2] > turn[2, 2]]
                yield from (_Move(cube, spot, flip) for flip in halfway)
            elif turn[0, 0] < 1:
                yield from (
                    _Move(cube, spot, s) for s in SPINS if np.trace(turn @ s.T) > np.trace(turn)
                )
        hindering = [
            c for goal in due for c in [*in_the_way(goal), *above(sources[goal], cubes, edge)]
        ]
        hindering += [higher for cube in hindering for higher in above(cube, cubes, edge)]
        for cube in (cube for cube in hindering if cube in free):
            yield from aside(cube, free_spot([*others(cube), *goals], cube.position, area, 1))
        for cube in (cube for cube in spare if cube.label is None):
            if len(sources) + len(placed) < len(goals):  # It may be the missing block.
                spot = turning_spot(others(cube), area)
                showing = [f for f in _FLIPS if ((f @ cube.rotations)[:, 2, 1] > -0.5).any()]
                yield from (_Move(cube, spot, flip) for flip in showing)
                yield from aside(cube, spot)
            elif not self._is_parked(cube, goals):
                yield from parking(cube)
        # Nothing plain is left. Each block gets its turn, so that no move is made over and over.
        blocked = [sources[goal] for goal in ready]
        for cube in sorted(free, key=lambda cube: (self._shifts[cube.label], cube not in blocked)):
            if not self._is_parked(cube, goals) or cube in sources.values():
                yield from aside(cube, spot := turning_spot([*others(cube), *placed], area))
                if cube in blocked:  # A flip that the arm cannot make one way, it can another.
                    yield from (_Move(cube, spot, spin) for spin in SPINS[1:])
        for cube in spare:
            if all(cube.distance(area.centre(x, y)) > _SLOT for x, y in DEPOT):
                yield from parking(cube)

    @staticmethod
    def _turn(cube: Cube, goal: Cube) -> Array:
        """The least of the turns that take the cube, once square, to the goal's orientation."""
        turns = (goal.squared().rotations[0] @ cube.squared().rotations.mT).round()
        best: Array = max(turns, key=lambda turn: (turn[2, 2], np.trace(turn)))
        return best
