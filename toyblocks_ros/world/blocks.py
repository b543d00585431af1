"""Block sets: which blocks exist, what their faces show, and how each may stand in a word."""

import io
import re
import zipfile
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, get_args

import numpy as np
from PIL import Image
from pydantic import Field

from toyblocks_ros import files
from toyblocks_ros.arrays import Array
from toyblocks_ros.errors import InputError, suggest
from toyblocks_ros.images import read_image
from toyblocks_ros.world.orientations import FACES, ORIENTATIONS, Face, showing

FACE_PIXELS = 128
MAX_BLOCKS = 200
MAX_WORD = 6
MAX_PACKED_BYTES = 64_000_000  # That of `MAX_BLOCKS` whose faces do not compress.

_LABELS = re.compile(r"[^\s,;]+")

Unit = Annotated[float, Field(ge=0, le=1)]
Split = Literal["seen", "held_out"]


class Block(files.Entry):
    label: str = Field(pattern=r"^\w{1,24}$")
    split: Annotated[Split, files.AnyCase] = "seen"
    copies: int = Field(1, ge=1, le=20)
    colour: tuple[Unit, Unit, Unit] | None = None
    faces: dict[Face, str] = {}
    upside_down: bool = False
    lower_case: bool = False

    @property
    def is_letter(self) -> bool:
        return len(self.label) == 1 and self.label.isalpha()

    @cached_property
    def spelling_orientations(self) -> Array:
        """The orientations (n, 3, 3) in which this block counts in a word."""
        if not self.faces:
            return ORIENTATIONS
        faces: list[Face] = ["front", "back"] if self.lower_case else ["front"]
        turns = (0, 2) if self.upside_down else (0,)
        return np.array([showing(face, turn) for face in faces for turn in turns])


class BlockFile(files.Entry):
    version: files.Version
    name: str = ""
    edge: float = Field(0.04, ge=0.03, le=0.05)
    mass: float = Field(0.064, ge=0.005, le=0.3)
    patterned: bool = True
    blocks: list[Block] = Field(min_length=1, max_length=MAX_BLOCKS)


@dataclass(frozen=True, eq=False)
class BlockSet:
    """A block file with its pixels: `images` is uint8 RGB, (block, face, row, column, 3)."""

    file: BlockFile
    images: Array

    @property
    def edge(self) -> float:
        return self.file.edge

    @cached_property
    def by_label(self) -> dict[str, Block]:
        return {block.label: block for block in self.file.blocks}

    def label(self, typed: str) -> str:
        """A label as the set spells it, from any letter case."""
        for label in self.by_label:
            if label.casefold() == typed.casefold():
                return label
        raise InputError(f"the block set has no block '{typed}'. {suggest(typed, self.by_label)}")

    def word(self, typed: str) -> list[str]:
        """The labels, top to bottom, of `CAT` or of `K 3 red`."""
        parts = _LABELS.findall(typed)
        parts = list(parts[0]) if len(parts) == 1 else parts
        if not 2 <= len(parts) <= MAX_WORD:
            raise InputError(f"a word is a tower of 2 to {MAX_WORD} blocks, not {len(parts)}.")
        labels = [self.label(part) for part in parts]
        self.check_copies(labels)
        return labels

    def choose(self, typed: str) -> list[Block]:
        """The blocks of a split, or `all`, or those whose labels are listed."""
        if (name := typed.lower()) in ("all", *get_args(Split)):
            return [block for block in self.file.blocks if name in ("all", block.split)]
        labels = {self.label(part) for part in _LABELS.findall(typed)}
        return [block for block in self.file.blocks if block.label in labels]

    def check_copies(self, labels: list[str]) -> None:
        for label, count in Counter(labels).items():
            if count > (copies := self.by_label[label].copies):
                raise InputError(
                    f"block '{label}' is used {count} times and the block set has {copies}. "
                    "Use another block, or raise its `copies` in the block set."
                )

    @classmethod
    def load(cls, path: Path) -> "BlockSet":
        file = files.load(path, BlockFile)
        file = file.model_copy(update={"name": file.name or path.stem})
        labels = [block.label.casefold() for block in file.blocks]
        images = np.empty((len(labels), 6, FACE_PIXELS, FACE_PIXELS, 3), np.uint8)
        for index, block in enumerate(file.blocks):
            try:
                if labels.index(labels[index]) != index:
                    raise InputError("listed twice. List it once, with `copies: 2`.")
                images[index] = [_face_image(block, face, path.parent) for face in FACES]
            except InputError as error:
                raise InputError(f"{path}, block {index + 1} ({block.label}): {error}") from None
        return cls(file, images)

    def pack(self) -> bytes:
        """The whole set as one zip file, for run folders and logs."""
        sheet, packed = io.BytesIO(), io.BytesIO()
        rows = self.images.transpose(0, 2, 1, 3, 4).reshape(-1, 6 * FACE_PIXELS, 3)
        Image.fromarray(rows).save(sheet, "PNG", compress_level=3)
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr(zipfile.ZipInfo("blocks.json"), self.file.model_dump_json())
            archive.writestr(zipfile.ZipInfo("faces.png"), sheet.getvalue())
        return packed.getvalue()

    @classmethod
    def read_packed(cls, path: Path) -> "BlockSet":
        return cls.unpack(files.read(path, MAX_PACKED_BYTES), path)

    @classmethod
    def unpack(cls, packed: bytes, source: Path | str = "blocks.zip") -> "BlockSet":
        try:
            described = files.unzip(packed, "blocks.json")
            file = files.parse_record(described, BlockFile, source)
            png = io.BytesIO(files.unzip(packed, "faces.png", MAX_PACKED_BYTES))
            sheet = Image.open(png, formats=["PNG"])
            if (sheet.mode, *sheet.size) != (
                "RGB",
                6 * FACE_PIXELS,
                len(file.blocks) * FACE_PIXELS,
            ):
                raise ValueError("its faces are not those of its blocks")
            rows = np.asarray(sheet)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{source} is damaged ({error}). Restore it from a copy.") from None
        images = rows.reshape(-1, FACE_PIXELS, 6, FACE_PIXELS, 3).transpose(0, 2, 1, 3, 4)
        return cls(file, np.ascontiguousarray(images))


def usual_case(label: str) -> str:
    """A letter is a capital, and a name such as `red` has none."""
    return label.upper() if len(label) == 1 else label.lower()


def labels_in(typed: str) -> list[str]:
    return [usual_case(part) for part in _LABELS.findall(typed)]


def _face_image(block: Block, face: Face, folder: Path) -> Array:
    """One face: its image over the block's colour, or the colour alone."""
    if face not in block.faces and block.colour is None:
        raise InputError(f"nothing describes its {face} face. Give it an image, or a `colour`.")
    size = (FACE_PIXELS, FACE_PIXELS)
    colour = tuple(round(255 * part) for part in block.colour or (1, 1, 1))
    image = Image.new("RGBA", size, (*colour, 255))
    if face in block.faces:
        photo = read_image(path := folder / block.faces[face].replace("\\", "/"), "RGBA")
        if not 0.8 <= photo.width / photo.height <= 1.25:
            raise InputError(f"{path} is {photo.width}x{photo.height}. Crop it to the square face.")
        image.alpha_composite(photo.resize(size, Image.Resampling.LANCZOS))
    return np.asarray(image)[..., :3]
