"""Everything that decides a training run. It is stored as `recipe.json`."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from toyblocks_ros import files, outputs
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
        return files.load_json(folder / FILE, cls, of="a training run")

    def check(self, folder: Path) -> None:
        """Refuse a new run in that folder for any fault that can be found without loading torch."""
        outputs.require_new(folder, outputs.OR_RESUME)
        if len(self.shares) not in (0, len(self.data)) or not all(0 < s < 1e9 for s in self.shares):
            raise InputError("give --share once for each data set, above 0, or not at all.")
        if missing := [data for data in self.data if not data.is_dir()]:
            raise InputError(f"{missing[0]}: no such folder. Name a data set's.")
        if self.start:
            from toyblocks_ros.policies.maniflow.folder import find

            find(self.start)
        from toyblocks_ros.learning.dataset import DataSet

        for data in self.data:
            DataSet(data)
