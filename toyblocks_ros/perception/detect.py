"""Finding level cubes in depth: top faces layer by layer, highest first, then what they rest on."""

from collections.abc import Iterator

import cv2
import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.perception.fit import refine, weigh
from toyblocks_ros.perception.raycast import Box
from toyblocks_ros.perception.scan import Scan
from toyblocks_ros.world.blocks import MAX_WORD
from toyblocks_ros.world.orientations import about_z

_CELLS = 14  # Map cells along a cube's edge.
_BAND = 0.22  # How far off its layer a top face may read, in edges.
_MIN_TOP = 0.22  # The share of a top face that has to show.
_YAWS = np.radians([0, 15, -15, 30, -30, 45])


def _squares(size: float) -> Array:
    """Masks of a square of `size` edges at each yaw, in map cells."""
    y, x = np.mgrid[-_CELLS : _CELLS + 1, -_CELLS : _CELLS + 1]
    cos, sin = np.cos(_YAWS)[:, None, None], np.sin(_YAWS)[:, None, None]
    radius = np.maximum(np.abs(cos * x + sin * y), np.abs(cos * y - sin * x))
    return np.clip(size * _CELLS / 2 + 0.5 - radius, 0, 1).astype(np.float32)


_SQUARES = _squares(1.0)
_RINGS = _squares(1.3) - _SQUARES


def detect(scan: Scan, edge: float) -> list[Box]:
    """The cubes of that size which stand level, on the table or on each other."""
    boxes: list[Box] = []
    unexplained = np.ones(len(scan.raised), bool)
    for level in reversed(range(MAX_WORD + 1)):
        top = scan.table.height + (level + 1) * edge
        layer = _fit_layer(scan, list(_top_faces(scan, top, unexplained, edge)), boxes, top, edge)
        _explain(scan, layer, unexplained, edge)
        boxes += layer
    return [box for box in boxes if _grounded(box, boxes, scan, edge)]


def _fit_layer(
    scan: Scan, tops: list[Box], higher: list[Box], top: float, edge: float
) -> list[Box]:
    """The cubes whose tops show, and one under each cube of the layer above that needs it.

    They are fitted together, since a cube fitted alone slides towards a touching neighbour.
    """
    layer = list(tops)

    def fit(box: Box, reach: float) -> None:
        refine(scan, box, [other for other in higher + layer if other is not box], edge, reach)

    def add_supports() -> None:
        known = len(layer)
        for upper in higher:
            support = Box(np.array([*upper.position[:2], top - edge / 2]), upper.yaw)
            if upper.position[2] < top + edge and not _within(0.8 * edge, support, layer):
                layer.append(support)
        for support in layer[known:]:
            fit(support, 0.012)

    for box in tops:
        fit(box, 0.005)
    add_supports()
    for box in layer:
        neighbours = [other for other in layer if other is not box] + (
            higher if box in tops else []
        )
        if _within(1.5 * edge, box, neighbours):
            fit(box, 0.012)
    add_supports()  # A cube that seemed to be a support may have turned out to stand beside one.
    kept: list[Box] = []
    for box in layer:
        evidence = weigh(scan, box, edge)
        if not evidence.absent and not _within(0.65 * edge, box, kept):
            box.visible = evidence.agrees
            kept.append(box)
    return kept


def _within(distance: float, box: Box, others: list[Box]) -> bool:
    return any(np.linalg.norm(box.position - other.position) < distance for other in others)


def _grounded(box: Box, boxes: list[Box], scan: Scan, edge: float) -> bool:
    under = box.position - (0, 0, edge)
    return under[2] < scan.table.height or any(
        np.linalg.norm(other.position - under) < 0.9 * edge and _grounded(other, boxes, scan, edge)
        for other in boxes
    )


def _explain(scan: Scan, boxes: list[Box], unexplained: Array, edge: float) -> None:
    for box in boxes:
        near = np.flatnonzero(np.abs(scan.points[:, 1] - box.position[1]) < edge)
        local = np.abs((scan.points[near] - box.position) @ about_z(box.yaw))
        unexplained[near[local.max(axis=1) < edge / 2 + 0.005]] = False


def _top_faces(scan: Scan, top: float, unexplained: Array, edge: float) -> Iterator[Box]:
    """Slide a square over a map of one layer: reward surface, penalise rays that pass through."""
    level = unexplained & (np.abs(scan.points[:, 2] - top) < _BAND * edge)
    if level.sum() < 20:
        return
    votes = -(scan.height < top - _BAND * edge).astype(np.float32)
    votes.flat[scan.raised[~unexplained]] = 0
    votes.flat[scan.raised[level]] = 1

    cell, view = edge / _CELLS, scan.view
    corner = np.array([*(scan.points[level, :2].min(axis=0) - 1.5 * edge), top])
    size = np.ceil((scan.points[level, :2].max(axis=0) + 1.5 * edge - corner[:2]) / cell)
    plane = np.column_stack([(cell, 0, 0), (0, cell, 0), corner - view.origin])
    to_pixels = view.intrinsics.matrix @ view.pose[:3, :3].T @ plane
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    layer = cv2.warpPerspective(votes, to_pixels, (int(size[0]), int(size[1])), flags=flags)

    regions = cv2.connectedComponentsWithStats((layer > 0.4).astype(np.uint8))[2][1:]
    for left, upper, width, height, area in regions:
        if area >= _MIN_TOP * _CELLS**2:
            x, y = max(left - _CELLS, 0), max(upper - _CELLS, 0)
            patch = layer[y : upper + height + _CELLS, x : left + width + _CELLS]
            for column, row, yaw in _fit_squares(patch):
                centre = corner + np.array([(x + column) * cell, (y + row) * cell, -edge / 2])
                yield Box(centre, yaw)


def _fit_squares(patch: Array) -> Iterator[tuple[int, int, float]]:
    """The best square again and again, each struck out of `patch`. Free space around a square
    counts a little in its favour, so that a row of touching cubes is taken from its ends."""
    while (patch > 0.4).sum() >= _MIN_TOP * _CELLS**2:
        padded = np.pad(patch, _CELLS)
        surface, free = padded.clip(min=0), (-padded).clip(min=0)
        scores = np.array([
            cv2.matchTemplate(surface, square - 0.25 * ring, cv2.TM_CCORR)
            + cv2.matchTemplate(free, 0.25 * ring - 1.5 * square, cv2.TM_CCORR)
            for square, ring in zip(_SQUARES, _RINGS, strict=True)
        ])  # fmt: skip
        scores[:, : _CELLS // 2] = scores[:, -_CELLS // 2 :] = -np.inf
        scores[..., : _CELLS // 2] = scores[..., -_CELLS // 2 :] = -np.inf
        turn, row, column = map(int, np.unravel_index(scores.argmax(), scores.shape))
        window = padded[row : row + 2 * _CELLS + 1, column : column + 2 * _CELLS + 1]
        if (window * _SQUARES[turn]).sum() < _MIN_TOP * _CELLS**2:
            return
        window[_SQUARES[turn] > 0.3] = -1
        patch[:] = padded[_CELLS:-_CELLS, _CELLS:-_CELLS]
        yield column, row, float(_YAWS[turn])
