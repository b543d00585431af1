"""Draw the shipped block sets, `toyblocks` and `unpatterned`: their YAML files and face images.

As on upstream's patterned blocks, the capital is on the front, the lower case on the back and a
picture on each other face. An unpatterned block has its capital, and on every other face the same
ornament, which looks alike any way up.

The typeface is Roboto Bold (Apache-2.0), from `font-roboto`.
"""

import string
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from toyblocks_ros.blocksets.saving import COLOURS, HELD_OUT, LOWER_CASE, UPSIDE_DOWN
from toyblocks_ros.world.orientations import FACES

HERE = Path(__file__).parent
SIZE = 512
ROBOTO = ImageFont.truetype(str(files("font_roboto") / "files/Roboto-Bold.ttf"), 400)
ORNAMENT = "toyblocks/ornament.png"
WOOD = (226, 196, 148)
INKS = [(190, 35, 35), (30, 75, 170), (25, 115, 60), (105, 45, 140), (45, 40, 40)]


def framed(ink):
    image = Image.new("RGB", (SIZE, SIZE), WOOD)
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle((20, 20, SIZE - 21, SIZE - 21), 30, outline=ink, width=22)
    return image, pen


def glyph(text, ink, font=ROBOTO):
    image, pen = framed(ink)
    left, top, right, bottom = pen.textbbox((0, 0), text, font)
    pen.text(((SIZE - left - right) / 2, (SIZE - top - bottom) / 2), text, ink, font)
    return image


def picture(rng, ink):
    """A large and a small shape, at opposite sides."""
    image, pen = framed(ink)
    angle = rng.uniform(0, 2 * np.pi)
    direction = np.array([np.cos(angle), np.sin(angle)])
    for radius, offset in ((135, -55), (68, 130)):
        corners, waist = [(3, 0.5), (4, 0.7), (5, 0.45), (4, 0.35), (24, 1)][rng.integers(5)]
        turns = np.arange(2 * corners) * np.pi / corners + rng.uniform(0, np.pi)
        radii = radius * np.tile([1, waist], corners)
        points = SIZE / 2 + offset * direction + (radii * [np.cos(turns), np.sin(turns)]).T
        pen.polygon([tuple(point) for point in points], ink)
    return image


def ornament():
    image, pen = framed(INKS[2])
    pen.regular_polygon((SIZE // 2, SIZE // 2, 170), 4, 45, INKS[2])
    pen.circle((SIZE // 2, SIZE // 2), 60, WOOD)
    return image


def save(image, name):
    image.reduce(4).quantize(16).save(HERE / name, optimize=True)


def draw(patterned):
    rng = np.random.default_rng(0)
    lines = [
        "# Written by draw_toyblocks.py.",
        "version: 1",
        "edge: 0.04",
        "mass: 0.064",
        *([] if patterned else ["patterned: false"]),
        "blocks:",
    ]
    for index, label in enumerate([*string.ascii_uppercase, *"12345", *COLOURS]):
        lines.append(f"  - label: {label}")
        if label in HELD_OUT:
            lines.append("    split: held_out")
        if label in COLOURS:
            lines.append(f"    colour: {COLOURS[label]}")
            continue
        if label in UPSIDE_DOWN:
            lines.append("    upside_down: true")
        if not patterned:
            lines += ["    faces:", f"      front: toyblocks/{label}-front.png"]
            lines += [f"      {face}: {ORNAMENT}" for face in FACES[1:]]
            continue
        if label in LOWER_CASE:
            lines.append("    lower_case: true")
        ink = INKS[index % len(INKS)]
        faces = {"front": glyph(label, ink)}
        faces["back"] = glyph(label.lower(), ink) if label.isalpha() else picture(rng, ink)
        faces |= {face: picture(rng, ink) for face in ("left", "right", "top", "bottom")}
        lines.append("    faces:")
        for face, image in faces.items():
            name = f"toyblocks/{label}-{face}.png"
            save(image, name)
            lines.append(f"      {face}: {name}")
    (HERE / ("toyblocks.yaml" if patterned else "unpatterned.yaml")).write_text(
        "\n".join(lines) + "\n"
    )


if __name__ == "__main__":
    draw(patterned=True)
    draw(patterned=False)
    save(ornament(), ORNAMENT)
