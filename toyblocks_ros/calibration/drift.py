"""Noticing, with no board, that a camera has moved.

Its landmarks are points on edges that never move in its image: the robot's base and the table's rim
for the front camera, and the open fingers for the wrist's. Edges keep their place in any light.
"""

from typing import NamedTuple

import cv2
import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.calibration.outlines import outlines, painted
from toyblocks_ros.robot.model import GRIPPER
from toyblocks_ros.world.optics import Intrinsics, View
from toyblocks_ros.world.table import Table

_BUMP = np.array([0.005] * 3 + [np.radians(0.5)] * 3)
_ALARM = 0.4  # In bumps. On the twin, a still camera reads up to 0.3, and a bumped one from 0.49.
_MOST, _FEWEST = 250, 30  # Landmarks.
_RIM = 0.02
_REACH, _MATCH = 40, 1.0  # Pixels of a 1280 wide image: for the search, and for a match.
_EDGE = 2.5  # Levels a pixel.
_NO_EDGE = 1e3
_RECOGNISED = 0.3  # The share of the landmarks that has to be found again.


class Movement(NamedTuple):
    """`twist` is the least movement that explains the image, and `found` the share it explains."""

    twist: Array
    found: float
    recognised: bool

    @property
    def problem(self) -> str | None:
        if not self.recognised:
            return "has moved far, or is covered or in the dark"
        if np.linalg.norm(self.twist / _BUMP) < _ALARM:
            return None
        shift, turn = np.linalg.norm(self.twist.reshape(2, 3), axis=1)
        return f"has moved, by about {1000 * shift:.0f} mm and {np.degrees(turn):.1f} degrees"


def find_landmarks(
    camera: str, images: list[Array], view: View, joints: Array, table: Table
) -> Array:
    """Rows of x, y, z in the camera and the edge's normal, or none if there are too few.

    They come from the first image, of that view and those joints, and must be in most others.
    """
    lens, depths = view.intrinsics, _still_depths(camera, view, joints, table)
    smooth = cv2.GaussianBlur(images[0], (0, 0), 1.2)
    rows, columns = np.nonzero((cv2.Canny(smooth, 25, 50, L2gradient=True) > 0) & (depths > 0))
    # One for each cell of a grid, so that no dense patch outvotes the rest.
    cell = lens.width // 128
    _, first = np.unique(rows // cell * lens.width + columns // cell, return_index=True)
    rows, columns = rows[first], columns[first]
    if len(rows) < _FEWEST:
        return np.zeros((0, 4))
    across, down = (
        cv2.Sobel(smooth, cv2.CV_32F, *axis)[rows, columns] for axis in ((1, 0), (0, 1))
    )
    angles = np.arctan2(2 * (across * down).sum(axis=1), (across**2 - down**2).sum(axis=1)) / 2
    pixels = np.column_stack([columns, rows]).astype(float)

    offsets = np.array([_nearest(_edges(image, pixels, angles), 0) for image in images])
    usual = np.median(offsets, axis=0)
    steady = np.abs(offsets - usual) < _MATCH / 2
    kept = np.flatnonzero((steady.mean(axis=0) > 0.6) & (np.abs(usual) < 1.5))
    if len(kept) < _FEWEST:
        return np.zeros((0, 4))
    kept = kept[np.linspace(0, len(kept) - 1, min(len(kept), _MOST)).astype(int)]
    pixels = pixels[kept] + usual[kept, None] * _normals(angles[kept])
    points = View(lens, np.eye(4)).rays(pixels) * depths[rows, columns][kept, None]
    return np.column_stack([points, angles[kept]]).round(6)


def movement(landmarks: Array, image: Array, lens: Intrinsics) -> Movement:
    points, angles, scale = landmarks[:, :3], landmarks[:, 3], lens.width / 1280
    normals, pixels = _normals(angles), View(lens, np.eye(4)).project(points)
    edges = _edges(image, pixels, angles)
    # How far each landmark slides along its normal with a twist of the camera, in bumps.
    across = np.column_stack([normals * (lens.fx, lens.fy), np.zeros(len(points))])
    across[:, 2] = -(across * points).sum(axis=1) / points[:, 2]
    across /= points[:, 2:]
    slopes = -np.hstack([across, (poses.cross(points) @ across[..., None])[..., 0]]) * _BUMP

    def settled(expected: Array) -> Movement:
        for width in np.array([3, 3, 2, 1, 1, 0.5, 0.5]) * scale:
            seen = _nearest(edges, expected)
            weights = (1 - ((seen - expected) / (3 * width)) ** 2).clip(min=0) ** 2
            # Neighbours err together, so all the landmarks count as a few of half a pixel each.
            weighted = slopes.T * weights * (4 * _FEWEST / len(points))
            twist = np.linalg.solve(weighted @ slopes + np.eye(6), weighted @ seen)
            expected = slopes @ twist
        found = np.abs(_nearest(edges, expected) - expected) < _MATCH * scale
        return Movement(twist * _BUMP, float(found.mean()), _recognised(found, edges, angles))

    # The image may have shifted further than the next edge, so that is tried too, as are zooms.
    shifts = np.mgrid[-_REACH : _REACH + 1 : 2, -_REACH : _REACH + 1 : 2].reshape(2, -1).T * scale
    reach = edges.shape[1] // 2
    near = cv2.blur(
        cv2.dilate((np.abs(edges) <= reach).astype(np.float32), np.ones((1, 3))), (3, 1)
    )
    places = (shifts @ normals.T + reach).round().astype(int).clip(0, 2 * reach)
    likeliest = shifts[near[np.arange(len(points)), places].sum(axis=1).argmax()]
    starts = [normals @ likeliest, *(size * slopes[:, 2] for size in (-2, -1, 1, 2))]
    still, moved = (
        settled(np.zeros(len(points))),
        max(map(settled, starts), key=lambda each: each.found),
    )
    return moved if moved.found > 1.1 * still.found else still


def _recognised(found: Array, edges: Array, angles: Array) -> bool:
    """Whether both upright and level edges are found again, as either could slide along itself.

    An edge fades where the colours on its two sides meet, so only those that show are counted.
    """
    upright, showing = np.abs(np.cos(angles)) > 0.5, edges.min(axis=1) < _NO_EDGE
    return all(
        found[kind].sum() >= _RECOGNISED * max(showing[kind].sum(), kind.sum() / 4)
        for kind in (upright, ~upright)
    )


def _still_depths(camera: str, view: View, joints: Array, table: Table) -> Array:
    """For each pixel that shows something still, roughly its depth. Otherwise 0 or less."""
    lens, shapes = view.intrinsics, outlines(view, joints)
    still = "fr3_link0" if camera == "front" else GRIPPER
    values = [shape.depth if shape.body.startswith(still) else -1 for shape in shapes]
    depths = painted(shapes, values, (lens.width, lens.height), grow=lens.width // 400)
    if camera == "front":
        rays = view.rays(np.mgrid[: lens.width, : lens.height].T)
        along = (table.height - view.origin[2]) / rays[..., 2].clip(max=-1e-3)
        x, y = (view.origin[axis] + along * rays[..., axis] for axis in (0, 1))
        rim = table.holds(x, y, -_RIM) & ~table.holds(x, y, _RIM)
        depths = np.where(rim & (depths == 0), along, depths)
    border = np.ones(depths.shape, bool)
    border[8:-8, 8:-8] = False
    return np.where(border, 0, depths)


def _normals(angles: Array) -> Array:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _edges(image: Array, pixels: Array, angles: Array) -> Array:
    """For each pixel, the distances along its normal at which an edge crosses. Far ones fill up."""
    reach, normals = round(_REACH * image.shape[1] / 1280), _normals(angles)
    steps = np.arange(-reach - 2, reach + 3)
    lines = pixels[:, None] + steps[:, None] * normals[:, None]
    sideways = normals[:, None, ::-1] * (1, -1)
    smooth = cv2.GaussianBlur(image, (0, 0), 1.0)
    profiles = np.mean(
        [
            cv2.remap(
                smooth,
                (lines + side * sideways).astype(np.float32),
                None,
                cv2.INTER_LINEAR,
                borderMode=cv2.BORDER_REPLICATE,
            )
            for side in range(-3, 4)
        ],
        axis=0,
    )
    strength = np.abs(profiles[:, 2:] - profiles[:, :-2]).max(axis=2) / 2
    before, here, after = strength[:, :-2], strength[:, 1:-1], strength[:, 2:]
    peaks = (here > _EDGE) & (here >= before) & (here > after)
    between = (before - after) / (2 * (before - 2 * here + after).clip(max=-1e-6))
    return np.where(peaks, steps[2:-2] + between, _NO_EDGE)


def _nearest(edges: Array, expected: Array | float) -> Array:
    closest = np.abs(edges - np.reshape(expected, (-1, 1))).argmin(axis=1)
    return edges[np.arange(len(edges)), closest]
