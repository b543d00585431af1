"""The tools, under upstream's names: their arguments, and the words that set an agent its task."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from toyblocks_ros.errors import suggest
from toyblocks_ros.graph.messages import Instruction
from toyblocks_ros.policies.agent.settings import AgentSettings, Description
from toyblocks_ros.policies.pictures import FRAME
from toyblocks_ros.world.blocks import BlockSet

# Each skill's tool, and its direction. Upstream's tools and instructions name a flip oppositely.
SKILLS: dict[tuple[str, str | None], Instruction] = {
    ("pick", None): "pick",
    ("stack", None): "place",
    ("place_on_table", None): "place on table",
    ("rotate", "cw"): "rotate cw",
    ("rotate", "ccw"): "rotate ccw",
    ("flip", "front"): "flip backward",
    ("flip", "back"): "flip forward",
    ("flip", "left"): "flip left",
    ("flip", "right"): "flip right",
}
LOOKS = ("get_task", "get_image_observation", "get_zoomed_image")
REWRITE = "update_tool_docstring"

_STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)


class Refused(Exception):
    """A call that was not carried out. The message tells the agent what to do instead."""


class Pixel(BaseModel):
    model_config = _STRICT

    u: int = Field(ge=0, lt=FRAME[0], description="From the left")
    v: int = Field(ge=0, lt=FRAME[1], description="From the top")


class Tool(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]


@cache
def _models(marked: bool, thoughts: bool) -> dict[str, type[BaseModel]]:
    pixel: dict[str, Any] = {"pixel": Pixel}
    number = Annotated[int, Field(ge=1, description="The number that the image has for the block")]
    block: dict[str, Any] = {"block": number} if marked else pixel
    why = Annotated[str, Field(min_length=1, description="What you see, and why you do this next")]
    thought: dict[str, Any] = {"thought": why} if thoughts else {}
    arguments: dict[str, dict[str, Any]] = {
        "get_task": {},
        "get_image_observation": {},
        "get_zoomed_image": pixel | {"zoom": Annotated[float, Field(ge=1, le=20)]},
        "pick": thought | block,
        "stack": thought | block,
        "place_on_table": thought | pixel,
        "rotate": thought | block | {"direction": Literal["cw", "ccw"]},
        "flip": thought | block | {"direction": Literal["front", "back", "left", "right"]},
        "return_home": thought,
        "open_gripper": thought,
        "close_gripper": thought,
        "finish": thought | {"result": Literal["done", "impossible"]},
        REWRITE: {"tool": str, "description": Description},
    }
    return {name: create_model(name, __config__=_STRICT, **own) for name, own in arguments.items()}


def _offered(settings: AgentSettings) -> dict[str, type[BaseModel]]:
    unused = {"get_task": not settings.over_mcp, REWRITE: not settings.practice}
    models = _models(settings.marks != "none", settings.thoughts)
    return {name: model for name, model in models.items() if not unused.get(name)}


def tools(settings: AgentSettings, texts: dict[str, str]) -> list[Tool]:
    return [Tool(name, texts[name], _schema(model)) for name, model in _offered(settings).items()]


@cache
def _schema(model: type[BaseModel]) -> dict[str, Any]:
    """With no reference in it, which many servers do not follow."""
    schema = model.model_json_schema()
    if defined := schema.pop("$defs", None):
        schema["properties"]["pixel"] = defined[Pixel.__name__]
    return schema


def checked(settings: AgentSettings, tool: str, arguments: object) -> dict[str, Any]:
    offered = _offered(settings)
    if tool not in offered:
        raise Refused(f"No tool is called '{tool[:40]}'. {suggest(tool[:40], offered)}")
    try:
        return offered[tool].model_validate(arguments).model_dump()
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, each['loc'])) or 'The arguments':.40}: {each['msg']}."
            for each in error.errors()[:4]
        ]
        raise Refused(" ".join([*problems, "Correct the call."])) from None


def briefing(settings: AgentSettings) -> str:
    lines = [
        "You work a robot arm that builds towers of blocks, through tools. Call one at a time.",
        "A tool does not tell you whether it worked. Check that in the image that it returns.",
        "Write nothing but the calls." * (not settings.thoughts and not settings.over_mcp),
        "Each block has its number drawn to its right, on a line." * (settings.marks != "none"),
        "Its name follows, if the camera could read it." * (settings.marks == "labels"),
        "This is practice, and nothing is scored. Try the tools out, and rewrite their "
        f"descriptions with {REWRITE} before you finish." * settings.practice,
    ]
    return " ".join(filter(None, lines))


def task(word: Sequence[str], blocks: BlockSet) -> str:
    """All that a trial is judged by."""
    faces = (
        "Every block has its capital on one face, its small letter opposite, and pictures on the "
        "rest. Move only the word's blocks, and any that stand on them."
        if blocks.file.patterned
        else "A block's other faces say nothing of its letter, and you may move any block."
    )
    return (
        f"Build one tower of these blocks, from top to bottom: {' '.join(word)}. "
        f"Each letter or digit has to face the camera, upright. {faces} "
        "A block may be missing, and then the task is impossible. End with finish."
    )
