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
USUAL = {"rig": "twin", "scenes": "thirty", "blocks": "toyblocks", "policy": "builtin"}


@cache
def code_version() -> str:
    """The release, and a digest of the source, which tells apart the checkouts between releases."""
    source = b"".join(path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    return f"{__version__}+{hashlib.sha256(source).hexdigest()[:12]}"


def shipped_names(kind: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((ROOT / FOLDERS[kind]).glob("*.yaml"))}


def place_of(kind: str, name_or_file: str | Path, beside: Path = Path()) -> Path:
    """The shipped file of that name, or else that path from `beside`, which need not exist yet."""
    shipped = shipped_names(kind).get(str(name_or_file).lower())
    return shipped or beside / Path(name_or_file).expanduser()


def locate(
    kind: str,
    name_or_file: str | Path | None = None,
    beside: Path = Path(),
    others: Iterable[str] = (),
) -> Path:
    """The same, if it exists. `others` are further names that a mistyped one may be meant for."""
    name_or_file = USUAL[kind] if name_or_file is None else name_or_file
    if not (path := place_of(kind, name_or_file, beside)).is_file():
        raise InputError(
            f"{kind}: '{name_or_file}' is neither a file nor a shipped name. "
            f"{suggest(str(name_or_file), [*shipped_names(kind), *others])}"
        )
    return path
