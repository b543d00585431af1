"""Finding the rigs, scenes, block sets, cards and calibrations that come with the package."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from toyblocks_ros import __version__
from toyblocks_ros.errors import InputError, suggest

PACKAGE = Path(__file__).resolve().parent
# An installed package holds the data folders under `share`; a checkout holds them at its top.
ROOT = PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parent

FOLDERS = {
    "rig": "config/rigs",
    "scenes": "config/scenes",
    "blocks": "config/blocks",
    "policy": "policies",
    "descriptions": "policies/descriptions",
    "calibration": "calibration",
    "board": "calibration/boards",
}


@cache
def code_version() -> str:
    """The release, and a digest of the source, which tells apart the checkouts between releases."""
    source = b"".join(path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    return f"{__version__}+{hashlib.sha256(source).hexdigest()[:12]}"


def shipped_names(kind: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((ROOT / FOLDERS[kind]).glob("*.yaml"))}


def locate(
    kind: str, name_or_file: str | Path, beside: Path = Path(), others: Iterable[str] = ()
) -> Path:
    """The shipped file of that name, or else the user's file at that path from `beside`.

    `others` are further names that a mistyped one may have been meant for.
    """
    shipped = shipped_names(kind)
    if name := shipped.get(str(name_or_file).lower()):
        return name
    path = beside / Path(name_or_file).expanduser()
    if not path.is_file():
        raise InputError(
            f"{kind}: '{name_or_file}' is neither a file nor a shipped name. "
            f"{suggest(str(name_or_file), [*shipped, *others])}"
        )
    return path
