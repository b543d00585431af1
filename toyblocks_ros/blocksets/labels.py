"""Labels at true size: each block unfolded into a cross, so that no face goes on askew."""

from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from toyblocks_ros.calibration.printing import PAPERS, Paper
from toyblocks_ros.errors import InputError
from toyblocks_ros.world.blocks import Block, BlockSet
from toyblocks_ros.world.orientations import FACES

_SIDE = 384  # Pixels along an edge.
_MARGIN = 0.005
_CELLS = {"left": (0, 1), "front": (1, 1), "right": (2, 1), "back": (3, 1)}
_CELLS |= {"top": (1, 0), "bottom": (1, 2)}


def labels_pdf(blocks: BlockSet, chosen: list[Block], paper: Paper) -> bytes:
    metre = _SIDE / blocks.edge
    sheet = (np.array(PAPERS[paper][::-1]) * metre).round().astype(int)
    margin = round(_MARGIN * metre)
    rows = (sheet[1] - margin) // (3 * _SIDE + margin)
    nets = [block for block in chosen if block.faces for _ in range(block.copies)]
    if not nets:
        raise InputError("these are all plain cubes, which need no labels. Name others.")
    pages = []
    for index, block in enumerate(nets):
        if index % rows == 0:
            pages.append(Image.new("RGB", tuple(sheet), "white"))
        top = (sheet[1] - rows * (3 * _SIDE + margin) + margin) // 2
        corner = (sheet[0] - 4 * _SIDE) // 2, top + index % rows * (3 * _SIDE + margin)
        pages[-1].paste(_net(blocks, block), corner)
    file = BytesIO()
    resolution = metre * 0.0254
    pages[0].save(
        file, "PDF", save_all=True, append_images=pages[1:], resolution=resolution, quality=92
    )
    return file.getvalue()


def _net(blocks: BlockSet, block: Block) -> Image.Image:
    net = Image.new("RGB", (4 * _SIDE, 3 * _SIDE), "white")
    pen, images = ImageDraw.Draw(net), blocks.images[blocks.file.blocks.index(block)]
    for face, image in zip(FACES, images, strict=True):
        left, top = (_SIDE * cell for cell in _CELLS[face])
        net.paste(
            Image.fromarray(image).resize((_SIDE, _SIDE), Image.Resampling.LANCZOS), (left, top)
        )
        pen.rectangle((left, top, left + _SIDE - 1, top + _SIDE - 1), outline=(150, 150, 150))
    caption = (
        f"Block {block.label}\nEach face is {1000 * blocks.edge:g} mm, if printed at 100%.\n"
        "Cut out the cross, and fold it round the block."
    )
    pen.text((2.15 * _SIDE, 0.3 * _SIDE), caption, "black", ImageFont.load_default(_SIDE // 13))
    return net
