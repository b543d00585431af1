"""Everything that decides a training run. It is stored as `recipe.json`."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from toyblocks_ros import files
from toyblocks_ros.errors import InputError

FILE = "recipe.json"


class Recipe(BaseModel):
    """`shares` are the data sets' parts of a batch. With none, each sample counts alike."""

    version: files.Version = 1
    data: list[Path]
    shares: list[float] = []
    start: str | None = None
    actions: Literal["point", "delta", "absolute"] | None = None
    mirror: bool = False
    steps: int = 10_000
    batch: int = 128
    rate: float | None = None
    seed: int = 0

    @classmethod
    def of(cls, folder: Path) -> "Recipe":
        if not (folder / FILE).is_file():
            raise InputError(f"{folder} holds no {FILE}. Name the folder of a training run.")
        return files.load_json(folder / FILE, cls)
