"""Frames and points as learned policies take them. Points are pixels of a 640x360 frame."""

import cv2
import numpy as np
from PIL import Image, ImageOps

from toyblocks_ros.arrays import Array

FRAME = (640, 360)
SIDE = 224
SIGMA = 0.8  # The heatmap's spread, in patches of 16 pixels.


def squash(frame: Array) -> Array:
    """The whole frame in a square, by the filter that ManiFlow's training used."""
    return np.asarray(Image.fromarray(frame).resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def letterbox(frame: Array) -> Array:
    """The whole frame in a square, between black bars, as openpi's policies take it."""
    return np.asarray(ImageOps.pad(Image.fromarray(frame), (SIDE, SIDE), Image.Resampling.BILINEAR))


def planes(image: Array) -> Array:
    """A uint8 image as float32 (3, height, width) from 0 to 1."""
    return image.transpose(2, 0, 1).astype(np.float32, order="C") / np.float32(255)


def heatmap(point: Array | None, sigma: float = SIGMA) -> Array:
    """Three equal planes with a Gaussian at the point, or zeros without one."""
    if point is None or np.isnan(point).any():
        return np.zeros((3, SIDE, SIDE), np.float32)
    x, y = np.asarray(point, float) * SIDE / FRAME
    across, down = (
        np.exp(-((np.arange(SIDE) - at) ** 2) / (2 * (16 * sigma) ** 2)) for at in (x, y)
    )
    return np.tile(np.outer(down, across).astype(np.float32), (3, 1, 1))


def zoom(image: Array, share: float, smooth: bool) -> Array:
    """The middle `share` of square planes at their full size. Upstream smooths no heatmap."""
    side = image.shape[-1]
    kept = int(side * share)
    start = round((side - kept) / 2)
    middle = image[:, start : start + kept, start : start + kept]
    method = cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST
    return np.stack([cv2.resize(plane, (side, side), interpolation=method) for plane in middle])
