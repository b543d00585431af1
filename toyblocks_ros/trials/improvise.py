"""A trial that the console asks for, among the blocks as they stand. It is never counted."""

from itertools import count
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from toyblocks_ros.arrays import Array
from toyblocks_ros.errors import InputError
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import IMPROVISED, Trial
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.scene_files import as_measured
from toyblocks_ros.world.table import WorkArea
from toyblocks_ros.world.tasks import Skill

_Share = Annotated[float, Field(ge=0, le=1)]


class Wish(BaseModel):
    """A word, or a skill with its block and any destination, as shares of the front image."""

    word: str = Field("", max_length=200)
    skill: Skill | None = None
    points: list[tuple[_Share, _Share]] = Field([], max_length=2)


def improvise(run: Run, wish: Wish, cubes: list[Cube]) -> int:
    """Add the scene to the run as this process has it, and return its number."""
    read = [cube for cube in cubes if cube.label and not run.area.parked(cube.position)]
    if not wish.skill and any(each.card.high_level == "scripted" for each in run.setup.policies):
        raise InputError("A run of skills has no high level to spell with. Choose a skill.")
    goal = {"task": _task(wish, read, run.area)} if wish.skill else {"word": wish.word}
    scene = as_measured(goal, read, run.blocks, run.area)
    names = ((number, Trial(number, 1).name) for number in count(IMPROVISED))
    number = next(number for number, name in names if not any(run.folder.glob(f"{name}_*")))
    run.setup.scenes[number] = scene
    return number


def _task(wish: Wish, cubes: list[Cube], area: WorkArea) -> dict[str, Any]:
    lens = area.front.intrinsics
    pixels = np.reshape(wish.points, (-1, 2)) * (lens.width, lens.height)
    if len(pixels) < (2 if wish.skill in ("stack", "place", "unstack") else 1):
        raise InputError("Click the block, and for a stack or a placing where it is to go.")
    task: dict[str, Any] = {"skill": wish.skill, "block": _clicked(pixels[0], cubes, area)}
    if wish.skill == "stack":
        task["on"] = _clicked(pixels[1], cubes, area)
    elif wish.skill in ("place", "unstack"):
        task["x"], task["y"], _ = area.front.on_plane(pixels[1], area.table.height).tolist()
    return task


def _clicked(pixel: Array, cubes: list[Cube], area: WorkArea) -> str | None:
    misses = {cube: area.front.miss(pixel, cube.position) for cube in cubes}
    if min(misses.values(), default=np.inf) > 0.75 * area.edge:
        raise InputError("The camera reads no block there. Click on one.")
    return min(misses, key=misses.__getitem__).label
