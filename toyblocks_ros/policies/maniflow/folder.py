"""A training folder: which weights it stands for, and which of the two networks they are of."""

import hashlib
import re
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from toyblocks_ros.policies import weights

_SUBFOLDERS = ("checkpoints", "final_model")


class Folder(NamedTuple):
    """`config` is what the `config.yaml` at `config_file` holds."""

    weights_file: Path
    config_file: Path
    config: Any

    @property
    def is_mini(self) -> bool:
        return isinstance(self.config, dict) and "mini" in self.config

    def digests(self, *settings: BaseModel) -> dict[str, str]:
        """Of the weights, and of the settings that they are run with."""
        text = "".join(each.model_dump_json() for each in settings)
        return {
            "maniflow": weights.digest([self.weights_file]),
            "maniflow_settings": hashlib.sha256(text.encode()).hexdigest(),
        }


def find(source: str | Path) -> Folder:
    path = _newest(weights.fetch(source))
    config = path.with_name("config.yaml")
    if path.parent.name in _SUBFOLDERS and not config.exists():
        config = path.parent.with_name("config.yaml")
    return Folder(path, config, weights.read_settings(config))


def _newest(path: Path) -> Path:
    """The file with the highest step, from the folder itself before its usual subfolders."""
    if path.is_file() and path.suffix == ".safetensors":
        return path
    for folder in (path, *(path / name for name in _SUBFOLDERS)):
        if found := sorted(folder.glob("*.safetensors")):
            return max(found, key=lambda each: [int(n) for n in re.findall(r"\d+", each.stem)])
    raise weights.no_weights(path)
