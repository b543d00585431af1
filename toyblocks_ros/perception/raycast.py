"""Rays against level cubes."""

from dataclasses import dataclass

import numpy as np

from toyblocks_ros.arrays import Array


@dataclass(eq=False)
class Box:
    """A level cube as depth shows it. `visible` is the share of its outline that the frame saw."""

    position: Array
    yaw: float
    visible: float = 1.0


def entry(origin: Array, rays: Array, centres: Array, yaws: Array, half: float) -> Array:
    """How far along each ray (n, 3) it enters each cube, or infinity.

    The result is (yaws, centres, n): a cube at every one of `centres` with every one of `yaws`.
    """
    cos, sin = np.cos(yaws)[:, None], np.sin(yaws)[:, None]

    def turned(vectors: Array) -> list[Array]:
        x, y, z = vectors.T
        return [axis.astype(np.float32) for axis in (cos * x + sin * y, cos * y - sin * x, z[None])]

    near: Array = np.zeros(1, np.float32)
    far: Array = np.full(1, np.inf, np.float32)
    for offset, direction in zip(turned(centres - origin), turned(rays), strict=True):
        inverse = 1 / np.copysign(np.maximum(np.abs(direction), 1e-9), direction)[:, None]
        middle, reach = offset[:, :, None] * inverse, np.abs(inverse) * np.float32(half)
        near, far = np.maximum(near, middle - reach), np.minimum(far, middle + reach)
    return np.where(near <= far, near, np.float32(np.inf))


def first_hit(origin: Array, rays: Array, boxes: list[Box], half: float) -> Array:
    """How far along each ray it meets the first of the boxes, or infinity."""
    nearest = np.full(len(rays), np.inf, np.float32)
    if not len(rays):
        return nearest
    # Only boxes inside the cone around the rays can be hit.
    units = rays / np.linalg.norm(rays, axis=1, keepdims=True)
    axis = units.mean(axis=0) / np.linalg.norm(units.mean(axis=0))
    cone = np.arccos(min((units @ axis).min(), 1.0))
    for box in boxes:
        offset = box.position - origin
        distance = np.linalg.norm(offset)
        if np.arccos(min(offset @ axis / distance, 1.0)) < cone + 2 * half / distance:
            hits = entry(origin, rays, box.position[None], np.array([box.yaw]), half)
            np.minimum(nearest, hits[0, 0], out=nearest)
    return nearest
