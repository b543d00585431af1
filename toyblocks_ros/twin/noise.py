"""What a stereo RGB-D camera does to a perfect image."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from toyblocks_ros.arrays import Array

_SUBPIXEL = 0.08
_GRAIN = 3.0  # Standard deviation of colour noise, in levels of 255.


@dataclass(frozen=True)
class Stereo:
    """A depth sensor: baseline, focal length in pixels when 640 wide, and the range it reads."""

    baseline: float
    focal: float
    nearest: float
    furthest: float


SENSORS = {"front": Stereo(0.05, 320, 0.17, 4.0), "wrist": Stereo(0.018, 325, 0.07, 1.0)}


@cache
def _grain(size: int) -> Array:
    """Twice `size` noise values. A frame takes a slice, which is far cheaper than drawing anew."""
    values = np.random.default_rng(0).standard_normal(2 * size, np.float32)
    return (values * _GRAIN).round().astype(np.int8)


def noisy_colour(colour: Array, rng: np.random.Generator, scale: float) -> Array:
    """Lens blur, a flickering exposure and grain."""
    if not scale:
        return np.ascontiguousarray(colour)
    blurred = cv2.GaussianBlur(colour, (0, 0) if scale > 1 else (3, 3), 0.6 * scale)
    start = rng.integers(colour.size)
    grain = _grain(colour.size)[start : start + colour.size].reshape(colour.shape)
    return cv2.addWeighted(
        blurred, 1 + scale * rng.normal(0, 0.015), grain, scale, 0, dtype=cv2.CV_8U
    )


def noisy_depth(depth: Array, rng: np.random.Generator, sensor: Stereo, scale: float) -> Array:
    """Millimetres, with correlated noise that grows with distance, flying pixels and holes."""
    height, width = depth.shape

    def patches(pixels: int) -> Array:
        """Unit noise, correlated over that many pixels of a 640 wide image."""
        coarse = rng.standard_normal((360 // pixels, 640 // pixels), np.float32)
        return cv2.resize(coarse * 1.5, (width, height))  # Interpolating leaves 2/3 of the spread.

    if scale:
        square = np.ones((3, 3), np.uint8)
        edges = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, square) > 0.015
        chance = patches(3)
        holes = (chance > 2.6 - 0.3 * scale) | (edges & (chance > 1.2 - 0.5 * scale))
        np.copyto(depth, cv2.blur(depth, (3, 3)), where=edges)
        depth += depth * depth * patches(3) * (scale * _SUBPIXEL / (sensor.focal * sensor.baseline))
        depth[holes] = 0
    depth[(depth < sensor.nearest) | (depth > sensor.furthest)] = 0
    return (depth * 1000 + 0.5).astype(np.uint16)
