"""Skill trials made from spelling scenes: the same layouts, each with one skill to show."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from toyblocks_ros.errors import InputError
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.generate import draw_spot
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.scenes import Scene
from toyblocks_ros.world.table import WorkArea
from toyblocks_ros.world.tasks import SKILLS, Skill, Task

TIME_LIMIT = 60
NUMBERS = 10_000  # A drill's number is this times the skill's, plus its scene's.


def drills(
    scenes: dict[int, Scene], skills: list[Skill], seed: int, blocks: BlockSet, area: WorkArea
) -> dict[int, Scene]:
    """Each skill in each scene that allows it. A scene with a task of its own keeps that."""
    found: dict[int, Scene] = {}
    for (number, scene), skill in product(scenes.items(), skills):
        if scene.task:
            found |= {number: scene} if scene.task.skill == skill else {}
            continue
        rng = np.random.default_rng([seed, number, index := SKILLS.index(skill)])
        cubes = scene.lay_out(blocks, area)
        if task := next(possible_tasks(rng, skill, cubes, blocks, area), None):
            drill = Scene(task=task, time_limit=TIME_LIMIT, blocks=scene.blocks)
            found[(index + 1) * NUMBERS + number] = drill
    if not found:
        raise InputError(
            f"none of these scenes allows {skills[0]}. A turn needs a lone block with faces, "
            "and `unstack` a stack."
        )
    return found


def possible_tasks(
    rng: np.random.Generator, skill: Skill, cubes: list[Cube], blocks: BlockSet, area: WorkArea
) -> Iterator[Task]:
    """In random order."""
    tasks = _tasks(rng, skill, cubes, area)
    return (task for task in tasks if task.problem(cubes, blocks, area) is None)


def _tasks(
    rng: np.random.Generator, skill: Skill, cubes: list[Cube], area: WorkArea
) -> Iterator[Task]:
    labels = [str(label) for label in rng.permutation([cube.label or "" for cube in cubes])]
    x, y = draw_spot(rng, area, [cube.position[:2] for cube in cubes]).tolist()
    for label in labels:
        if skill == "stack":
            yield from (Task(skill=skill, block=label, on=on) for on in labels if on != label)
        elif skill in ("place", "unstack"):
            yield Task(skill=skill, block=label, x=x, y=y)
        else:
            yield Task(skill=skill, block=label)
