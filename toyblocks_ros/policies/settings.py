"""The sections of a card that say where a learned level runs, and which conventions it follows."""

import re
from pathlib import Path
from string import Template
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from toyblocks_ros import files
from toyblocks_ros.policies.weights import Device, Precision, weights_named

Variant = Literal["plan", "plan_stack", "plan_all", "stack", "all", "target"]
ViewKind = Literal["training", "aligned", "camera"]
_PROMPT_FIELDS = ("instruction", "u", "v", "word")
# In anything looser, libraries disagree on which host is meant, and so on who gets the token.
_HOST_AND_PORT = re.compile(r"([\w.-]+|\[[\da-fA-F:.]+\])(:\d+)?", re.ASCII)


def check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        sound = (
            parts.scheme in ("ws", "wss", "http", "https") and parts.hostname and parts.port != 0
        )
    except ValueError:
        sound = False
    if sound and (parts.username or parts.password or parts.query):
        raise ValueError("a run records its URL. Put any secret in TOYBLOCKS_TOKEN instead.")
    if not (sound and _HOST_AND_PORT.fullmatch(parts.netloc)):
        raise ValueError("write it like ws://127.0.0.1:8000 or http://127.0.0.1:8000/v1.")
    return url


class Model(files.Entry):
    """A model runs here from `weights`, or elsewhere at `url` and answers within `deadline`."""

    default_weights: ClassVar[str]

    weights: Annotated[str | None, files.NotEmpty, files.PathName] = None
    device: Annotated[Device, files.AnyCase] = "auto"
    precision: Annotated[Precision, files.AnyCase] = "auto"
    url: str | None = None
    deadline: float = Field(5, gt=0, le=300)

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        return url if url is None else check_url(url)

    @model_validator(mode="after")
    def _check_one_place(self) -> Self:
        if self.weights and self.url:
            raise ValueError("give either `weights` or `url`, not both.")
        return self

    def beside(self, folder: Path) -> Self:
        """With `weights` as they are meant in a card in that folder."""
        if self.url:
            return self
        return self.model_copy(
            update={"weights": weights_named(self.weights or self.default_weights, folder)}
        )


class MolmoSettings(Model):
    """`variant`, `crop` and `point_offset` are how the checkpoint was trained."""

    default_weights = "~/.cache/toyblocks/Molmo2-4B-tb"

    deadline: float = Field(30, gt=0, le=300)
    model: str | None = None
    asked: Annotated[Literal["every_chunk", "after_skill"], files.AnyCase] = "after_skill"
    retries: int = Field(2, ge=0, le=10)
    variant: Annotated[Variant, files.AnyCase] = "plan"
    crop: tuple[int, int, int, int] | None = None
    point_offset: float | None = Field(5, ge=-50, le=50)

    @field_validator("crop")
    @classmethod
    def _check_crop(cls, crop: tuple[int, ...] | None) -> tuple[int, ...] | None:
        if crop and not (0 <= crop[0] < min(crop[2], 640) and 0 <= crop[1] < min(crop[3], 360)):
            raise ValueError("write [left, top, right, bottom] in pixels of a 640x360 frame.")
        return crop


class Keys(files.Entry):
    """What a request calls each input. The arm's state goes in `state`, or in the two after it."""

    front: str
    wrist: str
    prompt: str
    state: str | None = None
    joints: str | None = None
    gripper: str | None = None
    heatmap: str | None = None
    point: str | None = None

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if (bool(self.joints), bool(self.gripper)) != (not self.state, not self.state):
            raise ValueError("name either `state`, or both `joints` and `gripper`.")
        if len(set(self.names)) < len(self.names):
            raise ValueError("two inputs have the same key. Give each its own.")
        return self

    @property
    def names(self) -> list[str]:
        return [key for _, key in self if key]


class GripperValues(files.Entry):
    """The action values for an open and a closed gripper, and the scale of its state.

    A `gradual` one also takes the widths between the two.
    """

    open: float
    closed: float
    state: Annotated[Literal["angle", "fraction"], files.AnyCase]
    gradual: bool = False

    @model_validator(mode="after")
    def _check_apart(self) -> Self:
        if self.open == self.closed:
            raise ValueError("`open` and `closed` are the same value. Correct one.")
        return self


TOYBLOCKS_KEYS = Keys(
    front="front_rgb",
    wrist="gripper_rgb",
    prompt="task_name",
    state="agent_pos",
    heatmap="target_heatmap",
)
SEED_KEY = "__episode_seed__"  # Upstream's, for the seed of the sampler.


class ActionSettings(Model):
    """A low level that answers with chunks of actions. The defaults are ManiFlow's conventions."""

    default_weights = "allenai/maniflow-tb"
    conventions: ClassVar = ("kind", "rate", "gripper", "play_mode", "images", "keys")

    schedule: Annotated[Literal["overlapped", "blocking"], files.AnyCase] = "overlapped"
    steps: int = Field(25, ge=1, le=400)
    may_be_shorter: bool = False
    latency: float = Field(0.1, ge=0, le=60)

    kind: Annotated[Literal["absolute", "delta", "velocity"], files.AnyCase] = "absolute"
    scale: float = Field(1, gt=0)
    limit: float | None = Field(None, gt=0)
    rate: float = Field(25, ge=1, le=100)
    gripper: GripperValues = GripperValues(open=1, closed=-1, state="angle")
    play_mode: bool = True

    images: Annotated[Literal["batched", "letterboxed", "whole"], files.AnyCase] = "batched"
    crop: float = Field(1, ge=0.5, le=1)
    keys: Keys = TOYBLOCKS_KEYS
    prompt: str = "$instruction"

    @field_validator("prompt")
    @classmethod
    def _check_prompt(cls, prompt: str) -> str:
        template = Template(prompt)
        if not template.is_valid() or set(template.get_identifiers()) - set(_PROMPT_FIELDS):
            raise ValueError(f"it may hold ${', $'.join(_PROMPT_FIELDS)}, and $$ for a dollar.")
        return prompt

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.images != "batched" and (self.crop < 1 or self.keys.heatmap):
            raise ValueError("`crop` and a `heatmap` key need `images: batched`. Remove them.")
        if self.may_be_shorter and self.schedule != "blocking":
            raise ValueError("a chunk of unknown length cannot overlap. Set `schedule: blocking`.")
        if self.kind == "absolute" and (self.scale != 1 or self.limit):
            raise ValueError("absolute actions are radians. Remove `scale` and `limit`.")
        return self
