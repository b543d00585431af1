"""From a word, a skill, `--scenes` and `--only` to the numbered scenes of a run."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from toyblocks_ros.errors import InputError
from toyblocks_ros.shipped import locate
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.drills import NUMBERS, drills
from toyblocks_ros.world.generate import generate
from toyblocks_ros.world.scene_files import read_scenes
from toyblocks_ros.world.scenes import Scene, check_scenes
from toyblocks_ros.world.splits import SCENES, SPLITS, split_scenes
from toyblocks_ros.world.table import WorkArea
from toyblocks_ros.world.tasks import Skill, skills_named

T = TypeVar("T")
Scenes = dict[int, Scene]


@dataclass(frozen=True)
class SceneChoice:
    """`area` may have to open a camera, so it is asked for once what was typed has been read."""

    word: str | None
    skill: str | None
    source: str | None
    only: str | None
    seed: int
    blocks: BlockSet
    area: Callable[[], WorkArea]

    def scenes(self, before: Scenes | None) -> Scenes:
        """`before` are those of the run that is being resumed."""
        skills = skills_named(self.skill) if self.skill is not None else []
        if (split := str(self.source).lower()) in SPLITS:
            return self._split(split, skills, before)
        if skills:
            return self._drills(skills, before)
        return self._listed(before) if self.word is None else self._of_word(self.word)

    def _split(self, split: str, skills: list[Skill], before: Scenes | None) -> Scenes:
        if not skills:
            raise InputError(f"'{split}' has skills. Run: toyblocks skill stack --scenes {split}")
        numbers = {number % NUMBERS for number in before} if before and not self.only else SCENES
        chosen = only_these(dict.fromkeys(sorted(numbers)), self.only)
        return split_scenes(split, skills, chosen, self.seed, self.blocks, self.area())

    def _drills(self, skills: list[Skill], before: Scenes | None) -> Scenes:
        if before and not (self.source or self.only):
            if not all(each.task and each.task.skill in skills for each in before.values()):
                raise InputError(
                    "the run began with other skills, or none. Name what it began with."
                )
            return before
        # A resumed run's layouts, under the numbers that they have in their file.
        sources = before and {number % NUMBERS: each for number, each in before.items()}
        layouts = self._listed(sources if self.source else None)
        return drills(layouts, skills, self.seed, self.blocks, self.area())

    def _of_word(self, word: str) -> Scenes:
        if self.source is not None:
            raise InputError("a word makes its own scene. Give either a word or --scenes.")
        blocks, rng = self.blocks, np.random.default_rng(self.seed)
        try:
            blocks.word(word)
        except InputError as error:
            raise InputError(f"word '{word}', blocks '{blocks.file.name}': {error}") from None
        scene = generate(rng, word, blocks, blocks.choose("seen"), self.area())
        return only_these({1: scene}, self.only)

    def _listed(self, before: Scenes | None) -> Scenes:
        if before is not None and self.source is None:
            return only_these(before, self.only)
        path = locate("scenes", self.source, others=SPLITS)
        scenes = dict(enumerate(read_scenes(path, self.blocks), 1))
        if before is not None and self.only is None:
            scenes = {number: scenes[number] for number in before if number in scenes}
        scenes = only_these(scenes, self.only)
        check_scenes(scenes, path, self.blocks, self.area())
        return scenes


def only_these(scenes: dict[int, T], only: str | None) -> dict[int, T]:
    if only is None:
        return scenes
    numbers: set[int] = set()
    for part in re.split(r"[,;\s]+", re.sub(r"\s*-\s*", "-", only).strip(",; ")):
        match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if first > last or first not in scenes or last not in scenes:
            raise InputError(
                f"--only: '{part}' is not among scenes {min(scenes)} to {max(scenes)}. "
                "Write numbers and rising ranges, such as 1-5,9."
            )
        numbers.update(range(first, last + 1))
    return {number: scene for number, scene in scenes.items() if number in numbers}
