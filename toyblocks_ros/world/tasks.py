"""What a skill trial asks for, and which skills there are."""

from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from toyblocks_ros import files
from toyblocks_ros.errors import InputError, suggest
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.layout import Cube, above, nearest
from toyblocks_ros.world.orientations import QUARTER_TURNS, QuarterTurn
from toyblocks_ros.world.table import WorkArea

Skill = Literal["pick", "place", "stack", "unstack", QuarterTurn]
SKILLS: tuple[Skill, ...] = get_args(Skill)


def skill_name(typed: object) -> str:
    """`Flip-Left` and `flip_left` are `flip left`."""
    return " ".join(str(typed).lower().replace("-", " ").replace("_", " ").split())


def skills_named(typed: str) -> list[Skill]:
    """One skill, or those of `flip`, `rotate` or `all`."""
    name = skill_name(typed)
    if chosen := [skill for skill in SKILLS if name in ("all", skill, skill.split()[0])]:
        return chosen
    names = [skill.replace(" ", "-") for skill in (*SKILLS, "all")]
    raise InputError(f"no skill is called '{typed}'. {suggest(typed, names)}")


class Task(files.Entry):
    """`place` and `unstack` end at `x` and `y`, and `stack` ends `on` another block."""

    skill: Annotated[Skill, BeforeValidator(skill_name)]
    block: str = Field(min_length=1)
    on: str | None = Field(None, min_length=1)
    x: float | None = None
    y: float | None = None

    @model_validator(mode="after")
    def _check_destination(self) -> Self:
        wanted = {"place": ["x", "y"], "unstack": ["x", "y"], "stack": ["on"]}.get(self.skill, [])
        if [key for key in ("on", "x", "y") if getattr(self, key) is not None] != wanted:
            keys = ", ".join(f"`{key}`" for key in ["block", *wanted])
            raise ValueError(f"`{self.skill}` takes {keys} and nothing else.")
        return self

    @property
    def title(self) -> str:
        return f"{self.skill} {self.block}" + (f" on {self.on}" if self.on else "")

    def problem(self, cubes: list[Cube], blocks: BlockSet, area: WorkArea) -> str | None:
        """Why the task cannot be set among these cubes, with the fix."""
        named = []
        for label in (blocks.label(name) for name in (self.block, self.on) if name):
            cube, *copies = [cube for cube in cubes if cube.label == label]
            if copies or above(cube, cubes, area.edge):
                return f"block '{label}' is covered, or is not the only one. Choose another."
            named.append(cube)
        stacked = area.level(named[0].position) > 0
        if self.skill in QUARTER_TURNS and (stacked or not blocks.by_label[label].faces):
            return "a block to turn has to be on the table, and to have faces. Choose another."
        if self.skill == "unstack" and not stacked:
            return f"block '{label}' is not on another. Stack it."
        if self.x is None or self.y is None:
            return None
        spot = area.centre(self.x, self.y)
        if nearest(cubes, spot, 1.5 * area.edge):
            return "the task's `x` and `y` are taken by a block. Choose a free spot."
        return (problem := area.problem(spot)) and f"the task's spot {problem}"
