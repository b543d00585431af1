"""Finding the rigs, scenes, block sets, cards and calibrations that come with the package."""

from pathlib import Path

from toyblocks_ros.errors import InputError, suggest

PACKAGE = Path(__file__).resolve().parent
# An installed package holds the data folders under `share`; a checkout holds them at its top.
ROOT = PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parent

FOLDERS = {
    "rig": "config/rigs",
    "scenes": "config/scenes",
    "blocks": "config/blocks",
    "policy": "policies",
    "calibration": "calibration",
    "board": "calibration/boards",
}


def shipped_names(kind: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((ROOT / FOLDERS[kind]).glob("*.yaml"))}


def locate(kind: str, name_or_file: str | Path, beside: Path = Path()) -> Path:
    """The shipped file of that name, or else the user's file at that path from `beside`."""
    shipped = shipped_names(kind)
    if name := shipped.get(str(name_or_file).lower()):
        return name
    path = beside / Path(name_or_file).expanduser()
    if not path.is_file():
        raise InputError(
            f"{kind}: '{name_or_file}' is neither a file nor a shipped name. "
            f"{suggest(str(name_or_file), shipped)}"
        )
    return path
