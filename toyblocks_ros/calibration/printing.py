"""A board as a PDF at its true size."""

from io import BytesIO
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from toyblocks_ros.calibration.boards import Board
from toyblocks_ros.errors import InputError

Paper = Literal["a4", "letter", "a3"]

PAPERS = {"a4": (0.297, 0.21), "letter": (0.2794, 0.2159), "a3": (0.42, 0.297)}
_MARGINS = np.array([0.008, 0.016])  # What a printer cannot reach, and below that the caption.
_PIXELS = 24_000  # To a metre, roughly. A square is a whole number of them.
_RULE = 0.1


def board_pdf(board: Board, paper: Paper) -> bytes:
    sheet = np.array(PAPERS[paper])
    sheet = sheet if board.size[0] >= board.size[1] else sheet[::-1]
    if (board.size + 2 * _MARGINS > sheet).any():
        width, height = (1000 * board.size).round()
        raise InputError(
            f"a board of {width:.0f} by {height:.0f} mm does not fit on {paper.title()} with its "
            "margins. Choose a larger --paper, or a smaller board."
        )
    square = round(board.square_m * _PIXELS)
    metre = square / board.square_m
    page = Image.new("L", tuple((sheet * metre).round().astype(int)), 255)
    left, top = ((sheet - board.size) / 2 * metre).round().astype(int).tolist()
    page.paste(Image.fromarray(board.picture(square)), (left, top))

    draw, low = ImageDraw.Draw(page), top + round((board.size[1] + 0.008) * metre)
    tick = round(0.001 * metre)
    right = left + round(_RULE * metre)
    draw.line([(left, low), (right, low)], 0, tick // 4)
    for end in (left, right):
        draw.line([(end, low - tick), (end, low + tick)], 0, tick // 4)
    caption = (
        f"100 mm if printed at 100%. {board.squares[0]} x {board.squares[1]} squares of "
        f"{1000 * board.square_m:g} mm."
    )
    draw.text((right + 3 * tick, low), caption, 0, ImageFont.load_default(3 * tick), "lm")
    file = BytesIO()
    page.convert("1", dither=Image.Dither.NONE).save(file, "PDF", resolution=metre * 0.0254)
    return file.getvalue()
