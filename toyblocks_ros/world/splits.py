"""Regions of the table and heights of stacks, and the scene sets that set one against another."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import product
from typing import Literal

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.errors import InputError
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.drills import NUMBERS, TIME_LIMIT, possible_tasks
from toyblocks_ros.world.generate import generate_many
from toyblocks_ros.world.scenes import Placement, Scene, Side
from toyblocks_ros.world.table import WorkArea
from toyblocks_ros.world.tasks import SKILLS, Skill, Task

Region = Literal["left", "right", "inner", "outer", "low", "high"]

# Each name's region to train in, and its shifted one.
SPLITS: dict[str, tuple[Region, Region]] = {
    "left-to-right": ("left", "right"),
    "inner-to-outer": ("inner", "outer"),
    "outer-to-inner": ("outer", "inner"),
    "low-to-high": ("low", "high"),
}
SCENES = range(1, 101)

_MARGIN = 0.03  # Of table that belongs to neither region.
_MIDDLE, _HALF = np.array([0.55, 0.0]), 0.1  # Upstream's inner square.
_PLACES: dict[Region | None, Callable[[Array], bool]] = {
    "left": lambda spot: spot[1] < -_MARGIN / 2,
    "right": lambda spot: spot[1] > _MARGIN / 2,
    "inner": lambda spot: np.abs(spot - _MIDDLE).max() < _HALF,
    "outer": lambda spot: np.abs(spot - _MIDDLE).max() > _HALF + _MARGIN,
}
_HEIGHTS: dict[Region | None, tuple[int, int]] = {"low": (2, 3), "high": (4, 5)}
_TRIES = 2000


def split_scenes(
    name: str,
    skills: list[Skill],
    numbers: Iterable[int],
    seed: int,
    blocks: BlockSet,
    area: WorkArea,
) -> dict[int, Scene]:
    """Those of `SCENES` for each skill. The odd ones are in-region, and the even ones shifted."""
    scenes = {}
    for number, skill in product(numbers, skills):
        side, index = Side(split=name, shifted=number % 2 == 0), SKILLS.index(skill)
        rng = np.random.default_rng([seed, index, number, 9])
        scene = draw_drill(rng, skill, SPLITS[name][side.shifted], blocks, area)
        scenes[(index + 1) * NUMBERS + number] = scene.model_copy(update={"side": side})
    return scenes


def draw_drill(
    rng: np.random.Generator, skill: Skill, region: Region | None, blocks: BlockSet, area: WorkArea
) -> Scene:
    """A random scene whose task stays in the region. The other blocks stand anywhere."""
    inside = _PLACES.get(region, lambda _: True)
    for _ in range(_TRIES):
        (scene,) = generate_many(1, int(rng.integers(2**63)), blocks, blocks.choose("seen"), area)
        tower: list[str] = []
        if region in _HEIGHTS:
            height = int(rng.choice(_HEIGHTS[region])) - (skill == "stack")
            if len(scene.blocks) <= height:
                continue
            scene, tower = _with_tower(scene, height), [e.block for e in scene.blocks[:height]]
        with suppress(InputError):  # The tower may reach out of the camera's image.
            cubes = scene.lay_out(blocks, area)
            spots = {cube.label: cube.position[:2] for cube in cubes}
            for task in possible_tasks(rng, skill, cubes, blocks, area):
                ends = [spots[task.block], spots.get(task.on, (task.x, task.y))]
                used = [np.array(end) for end in ends if end[0] is not None]
                if all(map(inside, used)) and _uses(task, tower):
                    return Scene(task=task, time_limit=TIME_LIMIT, blocks=scene.blocks)
    raise InputError(
        f"these blocks and this table allow no '{skill}' in the region '{region or 'any'}'. "
        "Use more blocks, or another skill."
    )


def _with_tower(scene: Scene, height: int) -> Scene:
    """Its first blocks as one tower. A block that stood on one of them takes that one's spot."""
    entries: list[Placement] = []
    for index, entry in enumerate(scene.blocks):
        if 0 < index < height:
            entry = entry.model_copy(update={"x": None, "y": None, "on": entries[-1].block})
        elif index == height and entry.on:
            if height == 1:
                continue
            under = scene.blocks[index - 1]
            entry = entry.model_copy(update={"x": under.x, "y": under.y, "on": None})
        entries.append(entry)
    return scene.model_copy(
        update={"word": " ".join(e.block for e in entries[:2]), "blocks": entries}
    )


def _uses(task: Task, tower: list[str]) -> bool:
    """Whether the task builds on the tower, or takes from it. Other skills only work beside it."""
    top = {"stack": task.on, "unstack": task.block, "pick": task.block}.get(task.skill)
    return not tower or top in (None, tower[-1])
