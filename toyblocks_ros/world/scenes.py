"""Scenes: a word to spell or a skill to show, and where each block starts."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import yaml
from pydantic import Field, model_validator

from toyblocks_ros import files
from toyblocks_ros.errors import InputError
from toyblocks_ros.world.blocks import MAX_WORD, BlockSet
from toyblocks_ros.world.layout import Cube, overlap
from toyblocks_ros.world.orientations import Face, about_z, showing
from toyblocks_ros.world.rules import Rules
from toyblocks_ros.world.skill_rules import SkillRules
from toyblocks_ros.world.table import WorkArea
from toyblocks_ros.world.tasks import Task

MAX_SCENES = 2000
MAX_SCENE_BLOCKS = 24
_TOUCHING = 1e-4


class Placement(files.Entry):
    block: str
    x: float | None = None
    y: float | None = None
    on: str | None = None
    yaw_deg: float = Field(0, ge=-180, le=180)
    shows: Annotated[Face, files.AnyCase] = "front"
    turns: int = Field(0, ge=0, le=3)

    @model_validator(mode="after")
    def _check_one_place(self) -> Self:
        given = (self.x is not None, self.y is not None, self.on is not None)
        if given not in ((True, True, False), (False, False, True)):
            raise ValueError("give either both `x` and `y`, or `on` with the block under it.")
        return self


class Side(files.Entry):
    """Which side of a generalisation split a scene is on."""

    split: str
    shifted: bool

    @property
    def title(self) -> str:
        return "shifted" if self.shifted else "in region"


class Scene(files.Entry):
    """An `impossible` scene lacks a block of its word, and the right answer is to say so."""

    word: str = ""
    task: Task | None = None
    impossible: bool = False
    side: Side | None = None
    time_limit: float = Field(120, gt=0, le=3600)
    blocks: list[Placement] = Field(min_length=1, max_length=MAX_SCENE_BLOCKS)

    @model_validator(mode="after")
    def _check_one_goal(self) -> Self:
        if bool(self.word) == bool(self.task):
            raise ValueError("give either a `word` to spell, or a skill's `task`.")
        if self.task and self.impossible:
            raise ValueError("only a word can be `impossible`. Remove that key.")
        return self

    @property
    def title(self) -> str:
        return self.task.title if self.task else self.word

    def rules(self, blocks: BlockSet, area: WorkArea) -> Rules:
        """On unpatterned blocks a letter has to be searched for, so no block is a bystander."""
        height, task = area.table.height, self.task
        if task is None:
            return Rules(blocks.word(self.word), blocks, height, 0, not blocks.file.patterned)
        labels = [blocks.label(name) for name in (task.block, task.on) if name]
        return SkillRules(labels, blocks, height, task=task)

    def lay_out(self, blocks: BlockSet, area: WorkArea) -> list[Cube]:
        """The starting poses, in the file's order. Refuses a layout that cannot be built."""
        labels = [blocks.label(entry.block) for entry in self.blocks]
        blocks.check_copies(labels)
        lacking = Counter(self.rules(blocks, area).word) - Counter(labels)
        if lacking and not self.impossible:
            raise InputError(
                f"the {'task' if self.task else 'word'} needs block '{next(iter(lacking))}'. "
                "Add it to the scene's blocks."
            )
        if self.impossible and not lacking:
            raise InputError("it is marked `impossible`, but has every block. Remove the mark.")
        cubes: list[Cube] = []
        for index, (label, entry) in enumerate(zip(labels, self.blocks, strict=True)):
            name = f"block {index + 1} ({label})"
            position = self._position(index, labels, blocks, area)
            rotation = about_z(np.radians(entry.yaw_deg)) @ showing(entry.shows, entry.turns)
            cube = Cube(position, rotation[None], label)
            if problem := area.problem(position):
                raise InputError(f"{name} {problem}")
            for number, other in enumerate(cubes, 1):
                close = other.distance(position) < 2 * area.edge
                if close and overlap(cube, other, area.edge) > _TOUCHING:
                    raise InputError(
                        f"{name} overlaps block {number} ({other.label}). "
                        "Move them apart, or stack them with `on`."
                    )
            cubes.append(cube)
        if self.task and (problem := self.task.problem(cubes, blocks, area)):
            raise InputError(problem)
        return cubes

    def centres(self, blocks: BlockSet, area: WorkArea) -> list[np.ndarray]:
        """Where the blocks start, whether or not the rig can reach and see them."""
        labels = [blocks.label(entry.block) for entry in self.blocks]
        return [self._position(index, labels, blocks, area) for index in range(len(labels))]

    def _position(
        self, index: int, labels: list[str], blocks: BlockSet, area: WorkArea
    ) -> np.ndarray:
        """Follow `on` down to the table. Among copies it means the nearest entry before."""
        name = f"block {index + 1} ({labels[index]})"
        for level in range(MAX_WORD):
            entry = self.blocks[index]
            if entry.x is not None and entry.y is not None:
                return area.centre(entry.x, entry.y, level)
            support = blocks.label(entry.on or "")
            others = [*reversed(range(index)), *range(index + 1, len(labels))]
            index = next((other for other in others if labels[other] == support), -1)
            if index < 0:
                raise InputError(f"{name} is on '{support}', which the scene lacks. Add it.")
        raise InputError(
            f"{name} does not reach the table within {MAX_WORD} blocks. "
            "Give the lowest block of its stack `x` and `y`."
        )


class SceneFile(files.Entry):
    version: files.Version
    scenes: list[Scene] = Field(min_length=1, max_length=MAX_SCENES)


def check_scenes(scenes: dict[int, Scene], source: Path, blocks: BlockSet, area: WorkArea) -> None:
    """Refuse the first of the numbered scenes that this set and rig cannot lay out."""
    for number, scene in scenes.items():
        try:
            scene.lay_out(blocks, area)
        except InputError as error:
            aim = ""
            with suppress(InputError):
                aim = area.aim(np.vstack([each.centres(blocks, area) for each in scenes.values()]))
            problem = f"{source}, scene {number} ({scene.title}): {error} {aim}"
            raise InputError(problem.strip()) from None


def dump_scenes(scenes: list[Scene]) -> str:
    """The text of a scene file, with one line for each block."""
    data = SceneFile(version=1, scenes=scenes).model_dump(exclude_defaults=True)
    return yaml.dump(
        data, Dumper=yaml.CSafeDumper, sort_keys=False, default_flow_style=None, width=100
    )
