"""The `agent` section of a card, and the file of descriptions that it names."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

import yaml
from pydantic import Field, field_validator

from toyblocks_ros import files, outputs
from toyblocks_ros.errors import InputError, suggest
from toyblocks_ros.policies.settings import check_url
from toyblocks_ros.shipped import locate

Api = Literal["openai", "anthropic", "mcp"]
Description = Annotated[str, Field(min_length=1, max_length=4000)]

LEARNED = "descriptions.yaml"  # In the folder of a practice run.
BLOCK_SETS = {"patterned": "toyblocks", "unpatterned": "unpatterned"}


class Descriptions(files.Entry):
    version: files.Version
    tools: dict[str, Description]

    @classmethod
    def read(cls, path: Path) -> dict[str, str]:
        """The shipped ones stand in for any that it leaves out."""
        usual, own = (files.load(p, cls).tools for p in (locate("descriptions", "default"), path))
        for name in own.keys() - usual.keys():
            raise InputError(f"{path}: no tool is called '{name}'. {suggest(name, usual)}")
        return usual | own

    def save(self, path: Path) -> None:
        text = yaml.safe_dump(self.model_dump(), sort_keys=False, allow_unicode=True, width=100)
        outputs.put(path, text.encode())


class AgentSettings(files.Entry):
    """`calls`, `seconds` and `tokens` are one trial's budgets. A request has `deadline` seconds.

    `retries` is how often a failed request is repeated, and how many malformed calls may follow one
    another. Once the card is read, `descriptions` holds the texts themselves.
    """

    api: Annotated[Api | None, files.AnyCase] = None
    model: Annotated[str | None, files.NotEmpty] = None
    url: str | None = None
    deadline: float = Field(120, gt=0, le=600)
    retries: int = Field(4, ge=0, le=10)
    calls: int = Field(120, ge=1, le=10_000)
    seconds: float = Field(1800, gt=0, le=14_400)
    tokens: int = Field(1_000_000, ge=1)
    marks: Annotated[Literal["none", "numbers", "labels"], files.AnyCase] = "none"
    thoughts: bool = False
    blocks: Annotated[Literal["patterned", "unpatterned"] | None, files.AnyCase] = None
    descriptions: Annotated[str | dict[str, Description], files.PathName] = "default"
    practice: bool = False

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is not None and not check_url(url).startswith("http"):
            raise ValueError("write it like http://127.0.0.1:8000/v1.")
        return url

    @property
    def over_mcp(self) -> bool:
        return self.api == "mcp"

    @property
    def alone(self) -> bool:
        """Whether its trials have to follow one another in one process."""
        return self.over_mcp or self.practice

    def beside(self, folder: Path) -> Self:
        """With the descriptions that a card in that folder means."""
        named = self.descriptions
        path = locate("descriptions", named if isinstance(named, str) else "default", folder)
        texts = Descriptions.read(path) | ({} if isinstance(named, str) else named)
        return self.model_copy(update={"descriptions": texts})

    def texts(self, run: Path | None) -> dict[str, str]:
        """The descriptions as they stand, which practice rewrites."""
        if self.practice and run and (run / LEARNED).exists():
            return Descriptions.read(run / LEARNED)
        return dict(self.beside(Path()).descriptions)  # type: ignore[arg-type]

    def completed(self) -> Self:
        """With what the card leaves to the environment, so that the run records it."""
        if self.over_mcp:
            return self
        if not (model := self.model or os.environ.get("TOYBLOCKS_AGENT_MODEL", "").strip()):
            raise InputError(
                "agent, model: none is named. Set TOYBLOCKS_AGENT_MODEL, or `model` in the card."
            )
        api = self.api or ("anthropic" if model.startswith("claude") else "openai")
        found = {"model": model, "api": api, "url": self.url or vendors_url(api)}
        return files.validate(self.model_dump() | found, type(self), f"{api.upper()}_BASE_URL")


def vendors_url(api: str) -> str | None:
    return os.environ.get(f"{api.upper()}_BASE_URL", "").strip() or None
