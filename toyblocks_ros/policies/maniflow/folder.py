"""A training folder: which weights it stands for, and which of the two networks they are of."""

import re
from pathlib import Path

from toyblocks_ros.policies import weights

_SUBFOLDERS = ("checkpoints", "final_model")


def find(source: str | Path) -> tuple[Path, Path]:
    """The weights, and their `config.yaml`."""
    path = _newest(weights.fetch(source))
    folder = path.parent
    if folder.name in _SUBFOLDERS and not (folder / "config.yaml").exists():
        folder = folder.parent
    return path, folder / "config.yaml"


def is_mini(source: str | Path) -> bool:
    settings = weights.read_settings(find(source)[1])
    return isinstance(settings, dict) and "mini" in settings


def _newest(path: Path) -> Path:
    """The file with the highest step, from the folder itself before its usual subfolders."""
    if path.is_file() and path.suffix == ".safetensors":
        return path
    for folder in (path, *(path / name for name in _SUBFOLDERS)):
        if found := sorted(folder.glob("*.safetensors")):
            return max(found, key=lambda each: [int(n) for n in re.findall(r"\d+", each.stem)])
    raise weights.no_weights(path)
