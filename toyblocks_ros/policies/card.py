"""The policy card: which high level runs with which low level."""

import hashlib
import inspect
import pkgutil
import sys
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from toyblocks_ros import files
from toyblocks_ros.errors import InputError, suggest
from toyblocks_ros.policies.agent.settings import AgentSettings
from toyblocks_ros.policies.settings import ActionSettings, MolmoSettings, ViewKind

BUILT_IN = {
    "high_level": {
        "planner": "toyblocks_ros.policies.planner:Planner",
        "oracle": "toyblocks_ros.policies.oracle:Oracle",
        "molmo": "toyblocks_ros.policies.molmo.level:Molmo",
        "agent": "toyblocks_ros.policies.agent.level:Agent",
        "scripted": "toyblocks_ros.policies.levels:Scripted",
        "none": "toyblocks_ros.policies.levels:WholeTask",
    },
    "low_level": {
        "skills": "toyblocks_ros.policies.skills:Skills",
        "demonstrator": "toyblocks_ros.policies.demonstrator:Demonstrator",
        "maniflow": "toyblocks_ros.policies.chunks.level:Chunks",
        "remote": "toyblocks_ros.policies.chunks.level:Chunks",
    },
}
_SECTIONS = {
    "agent": ("high_level", ("agent",)),
    "molmo": ("high_level", ("molmo",)),
    "actions": ("low_level", ("maniflow", "remote")),
}


class Card(files.Entry):
    """Each level is a built-in name or `module:Class`. A decision takes `latency` seconds.

    `trained_on` is the name of the block set that it learned from, and `table_height` the one
    height at which it works. One that `presses` on blocks gets the guard's higher force limit.
    `relay` is the URL of a `toyblocks serve` that runs the whole card in place of this machine.
    """

    version: files.Version
    high_level: str
    low_level: str
    latency: float = Field(0.2, ge=0, le=60)
    trained_on: str | None = None
    table_height: float | None = None
    presses: bool = False
    view: Annotated[ViewKind, files.AnyCase] = "training"
    molmo: MolmoSettings | None = None
    agent: AgentSettings | None = None
    actions: ActionSettings | None = None
    relay: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _add_sections(cls, data: Any) -> Any:
        for section, (level, names) in _SECTIONS.items() if isinstance(data, dict) else ():
            if str(data.get(level)).strip().lower() in names:
                data = data | {section: data.get(section) or {}}
            elif data.get(section):
                raise ValueError(
                    f"`{section}` is for a {level} of {' or '.join(names)}. Remove it."
                )
        return data

    @model_validator(mode="after")
    def _check_pair(self) -> Self:
        actions = self.actions
        if actions and self.low_level == "remote":
            needed = ("url", *actions.conventions)
            if missing := [key for key in needed if key not in actions.model_fields_set]:
                raise ValueError(
                    f"a remote policy's conventions are never guessed. Under `actions`, "
                    f"add {', '.join(missing)}."
                )
        if actions and bool(actions.url) != (self.low_level == "remote"):
            raise ValueError("`maniflow` takes `weights`, and `remote` a `url`. Use the other.")
        if self.high_level == "none" and self.low_level in ("skills", "demonstrator", "maniflow"):
            raise ValueError(f"`{self.low_level}` does one skill at a time. Name a high level.")
        if self.asks_every_chunk and not actions:
            raise ValueError(f"`{self.low_level}` has no chunks. Set `asked: after_skill`.")
        if self.asks_every_chunk and actions and actions.schedule != "blocking":
            raise ValueError(
                "Molmo is too slow to be asked while a chunk plays. "
                "Set `asked: after_skill` or `schedule: blocking`."
            )
        return self

    @field_validator("high_level", "low_level")
    @classmethod
    def _check_name(cls, name: str, info: ValidationInfo) -> str:
        known = BUILT_IN[str(info.field_name)]
        if ":" not in name and name.lower() not in known:
            raise ValueError(f"no level is called '{name}'. {suggest(name, known)}")
        return name if ":" in name else name.lower()

    @property
    def sees_truth(self) -> bool:
        return self.high_level == "oracle" or self.low_level == "demonstrator"

    @property
    def asks_every_chunk(self) -> bool:
        return self.molmo is not None and self.molmo.asked == "every_chunk"

    @property
    def needs_training_view(self) -> bool:
        return self.view != "camera" and bool(self.molmo or self.actions)

    def for_skills(self) -> Self:
        """The low level alone. A server that runs the whole card leaves out the other itself."""
        alone = {"high_level": "scripted", "molmo": None, "agent": None}
        return self if self.relay else self.model_copy(update=alone)

    def with_agent(self, **changes: object) -> Self:
        """The same low level under an agent: its own, or one with the usual settings."""
        agent = (self.agent or AgentSettings().beside(Path())).model_copy(update=changes)
        own = {"high_level": "agent", "agent": agent, "molmo": None, "latency": 0}
        return self.model_copy(update=own)

    def levels(self) -> tuple[type, type]:
        """The high level's class and the low level's. This imports their modules."""
        return _resolve("high_level", self.high_level), _resolve("low_level", self.low_level)

    def digest(self) -> str:
        """Changes when the source file of either level does."""
        return hashlib.sha256(b"".join(map(_source, self.levels()))).hexdigest()


@cache
def _source(level: type) -> bytes:
    """As it was when first asked for, since a process goes on running the code that it loaded."""
    return Path(inspect.getfile(level)).read_bytes()


def _resolve(level: str, name: str) -> type:
    try:
        with redirect_stdout(sys.stderr):
            found: type = pkgutil.resolve_name(BUILT_IN[level].get(name, name))
    except Exception as error:
        raise InputError(
            f"{level}: cannot load '{name}' ({type(error).__name__}: {error}). "
            "Its module has to be installed or on PYTHONPATH, and to import cleanly."
        ) from None
    method = {"high_level": "decide", "low_level": "perform"}[level]
    if not inspect.iscoroutinefunction(getattr(found, method, None)):
        raise InputError(f"{level}: '{name}' has no `async def {method}`. Add it.")
    return found
