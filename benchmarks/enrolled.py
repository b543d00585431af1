"""Spelling with blocks in another typeface, which perception knows only from photos.

The twin shows the blocks as drawn. The set that the run is given is enrolled from pictures of their
faces, each askew, grainy and unevenly lit.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageFont

from toyblocks_ros.blocksets.photos import read_photos
from toyblocks_ros.blocksets.saving import save_set
from toyblocks_ros.nodes import wiring
from toyblocks_ros.nodes.in_process import run_in_process
from toyblocks_ros.shipped import ROOT, locate
from toyblocks_ros.trials.prepare import Options, prepare
from toyblocks_ros.trials.summary import summarise
from toyblocks_ros.twin.render import Renderer
from toyblocks_ros.world.blocks import FACE_PIXELS, BlockSet

sys.path += [str(ROOT / "config/blocks"), str(ROOT / "test")]
from draw_toyblocks import INKS, glyph
from test_block_sets import photograph


def in_another_typeface(blocks):
    """Aileron Regular, which comes with Pillow."""
    images, font = blocks.images.copy(), ImageFont.load_default(400)
    for index, block in enumerate(blocks.file.blocks):
        texts = [block.label, block.label.lower()] if block.is_letter else [block.label]
        for face, text in enumerate(texts if block.faces else []):
            image = glyph(text, INKS[index % len(INKS)], font)
            images[index, face] = np.asarray(image.resize((FACE_PIXELS,) * 2, Image.Resampling.BOX))
    return replace(blocks, images=images)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes")
    parser.add_argument("--rig", default="twin")
    parser.add_argument("--only")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    real = in_another_typeface(BlockSet.load(locate("blocks", "toyblocks")))
    wiring.Renderer = lambda rig, _, board: Renderer(rig, real, board)
    with tempfile.TemporaryDirectory() as name:
        photos = Path(name) / "photos"
        photograph(photos, real, [block.label for block in real.file.blocks if block.faces])
        path = save_set(Path(name) / "set", read_photos(photos, cropped=False), upstream=True)
        run = prepare(Options(blocks=str(path), out=Path(name) / "run", **vars(options)))
        run_in_process(run)
        print(summarise(run).model_dump_json())


if __name__ == "__main__":
    main()
