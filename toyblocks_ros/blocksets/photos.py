"""From photos of faces, each against a plain background, to square images."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unicodedata import normalize

import cv2
import numpy as np
from PIL import Image

from toyblocks_ros.blocksets.saving import SHEET, Faces
from toyblocks_ros.errors import InputError
from toyblocks_ros.images import read_image
from toyblocks_ros.workers import CORES
from toyblocks_ros.world.blocks import FACE_PIXELS, MAX_BLOCKS, usual_case
from toyblocks_ros.world.orientations import FACES

_NAME = re.compile(rf"(\w{{1,24}}?)[-_ ]+({'|'.join(FACES)})", re.IGNORECASE)
_LEAST, _WORKING = 16, 768
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


def read_photos(folder: Path, cropped: bool) -> Faces:
    """The photos are named like `A-front.jpg`. If `cropped`, each shows its face and no more."""
    found: dict[str, dict[str, Path]] = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if (
            path.suffix.lower() in (".jpg", ".jpeg", ".png", ".heic")
            and path.name[0] != "."
            and path.name != SHEET
        ):
            if not (match := _NAME.fullmatch(normalize("NFC", path.stem).strip())):
                raise InputError(f"{path}: name it by its block and face, such as A-front.jpg.")
            label = usual_case(match[1])
            if found.setdefault(label, {}).setdefault(match[2].lower(), path) != path:
                raise InputError(f"{path}: that face has two photos. Remove one.")
    if not 0 < len(found) <= MAX_BLOCKS:
        raise InputError(
            f"{folder} has photos of {len(found)} blocks. Name a folder with those of 1 to "
            f"{MAX_BLOCKS}, such as A-front.jpg."
        )
    if absent := [
        f"{label}-{face}" for label in found for face in FACES if face not in found[label]
    ]:
        raise InputError(f"{folder} lacks {', '.join(absent[:12])}. Photograph all six faces.")
    with ThreadPoolExecutor(CORES) as pool:
        work = partial(_face, cropped=cropped)
        taken = {
            label: pool.map(work, map(paths.__getitem__, FACES)) for label, paths in found.items()
        }
        return {label: dict(zip(FACES, faces, strict=True)) for label, faces in taken.items()}


def _face(path: Path, cropped: bool) -> Image.Image:
    photo = read_image(path, "RGB", _WORKING)
    if min(photo.size) < _LEAST:
        raise InputError(f"{path} is too small or too narrow. Photograph the whole face.")
    if not cropped:
        corners, side = _corners(np.asarray(photo), path), 3 * FACE_PIXELS
        warp = cv2.getPerspectiveTransform(corners, _SQUARE * side - np.float32(0.5))
        photo = Image.fromarray(cv2.warpPerspective(np.asarray(photo), warp, (side, side)))
    elif not 0.8 <= photo.width / photo.height <= 1.25:
        raise InputError(f"{path} is not square. Crop it to the face, or leave out --cropped.")
    return photo.resize((FACE_PIXELS, FACE_PIXELS), Image.Resampling.LANCZOS)


def _corners(photo: np.ndarray, path: Path) -> np.ndarray:
    """Of the one thing that is unlike the photo's rim, clockwise from the top left."""
    colours = cv2.cvtColor(cv2.GaussianBlur(photo, (3, 3), 0), cv2.COLOR_RGB2LAB).astype(np.float32)
    colours[..., 0] *= 0.4  # Shadows change lightness.
    rim = np.vstack([colours[0], colours[-1], colours[:, 0], colours[:, -1]])
    usual = np.median(rim, axis=0)
    threshold = max(12, 2 * np.percentile(np.linalg.norm(rim - usual, axis=1), 95))
    unlike = (np.linalg.norm(colours - usual, axis=2) > threshold).astype(np.uint8)
    outlines, _ = cv2.findContours(unlike, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if outlines and len(hull := cv2.convexHull(max(outlines, key=cv2.contourArea))) >= 4:
        corners = cv2.approxPolyN(hull, 4).reshape(4, 2).astype(np.float32)
        area, sides = (
            cv2.contourArea(corners),
            np.linalg.norm(corners - np.roll(corners, 1, 0), axis=1),
        )
        fills = cv2.contourArea(hull) > 0.93 * area and 0.03 < area / unlike.size < 0.75
        if fills and sides.min() > 0.75 * sides.max():
            across, down = (corners - corners.mean(axis=0)).T
            return corners[np.argsort(np.arctan2(down, across))]
    raise InputError(
        f"{path}: no square face stands out. Photograph it head-on against a plain background of "
        "another colour, with room around it. Or crop every photo, and add --cropped."
    )
