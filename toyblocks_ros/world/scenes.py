"""Scene files: a word to spell and where each block starts."""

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
from toyblocks_ros.world.table import WorkArea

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


class Scene(files.Entry):
    word: str
    time_limit: float = Field(120, gt=0, le=3600)
    blocks: list[Placement] = Field(min_length=1, max_length=MAX_SCENE_BLOCKS)

    def lay_out(self, blocks: BlockSet, area: WorkArea) -> list[Cube]:
        """The starting poses, in the file's order. Refuses a layout that cannot be built."""
        labels = [blocks.label(entry.block) for entry in self.blocks]
        blocks.check_copies(labels)
        for label in (word := blocks.word(self.word)):
            if labels.count(label) < word.count(label):
                raise InputError(f"the word needs block '{label}'. Add it to the scene's blocks.")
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
            raise InputError(f"{source}, scene {number} ({scene.word}): {error}") from None


def dump_scenes(scenes: list[Scene]) -> str:
    """The text of a scene file, with one line for each block."""
    data = SceneFile(version=1, scenes=scenes).model_dump(exclude_defaults=True)
    return yaml.dump(
        data, Dumper=yaml.CSafeDumper, sort_keys=False, default_flow_style=None, width=100
    ).replace("'on':", "on:")
