"""Writing a block set's folder."""

from pathlib import Path
from typing import Any

import yaml
from PIL import Image

from toyblocks_ros import files, outputs
from toyblocks_ros.world.blocks import BlockFile
from toyblocks_ros.world.orientations import Face

# Upstream's rules and split.
UPSIDE_DOWN, LOWER_CASE = list("HINOSXZ"), list("COPSUVWXZ")
HELD_OUT = [*"ABIORT24", "yellow", "pink", "gray", "purple"]
COLOURS = {
    "red": [1, 0, 0],
    "blue": [0, 0, 1],
    "green": [0, 1, 0],
    "white": [1, 1, 1],
    "yellow": [1, 1, 0],
    "pink": [1, 0.4, 0.7],
    "gray": [0.5, 0.5, 0.5],
    "purple": [0.5, 0, 1],
}

SHEET = "sheet.png"

Faces = dict[str, dict[Face, Image.Image]]


def save_set(
    folder: Path, faces: Faces, upstream: bool = False, begun: bool = False, **settings: Any
) -> Path:
    """A set like `upstream`'s has its split, its colour cubes, and lower case on each back.

    The folder has to be new, unless the robot has `begun` the set there.
    """
    entries: list[dict[str, Any]] = [
        {
            "label": label,
            "faces": {face: f"{label}-{face}.png" for face in images},
            "upside_down": label in UPSIDE_DOWN,
            "lower_case": upstream and label in LOWER_CASE,
        }
        for label, images in faces.items()
    ]
    if upstream:
        entries += [{"label": label, "colour": colour} for label, colour in COLOURS.items()]
        entries = [
            each | {"split": "held_out"} if each["label"] in HELD_OUT else each for each in entries
        ]
    file = files.validate({"version": 1, **settings, "blocks": entries}, BlockFile, "the block set")
    if not begun:
        outputs.new_folder(folder)
    for label, images in faces.items():
        for face, image in images.items():
            image.save(folder / f"{label}-{face}.png")
    data = file.model_dump(mode="json", exclude_defaults=True)
    (path := folder / "blocks.yaml").write_text(yaml.safe_dump(data, sort_keys=False), "utf-8")
    return path


def contact_sheet(faces: Faces, path: Path) -> None:
    """Every face, a block to a row, for a person to check."""
    size = 96
    sheet = Image.new("RGB", (6 * size, len(faces) * size), "white")
    for row, images in enumerate(faces.values()):
        for column, image in enumerate(images.values()):
            sheet.paste(image.resize((size - 4, size - 4)), (column * size + 2, row * size + 2))
    sheet.save(path)
