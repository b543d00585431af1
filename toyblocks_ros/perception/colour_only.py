"""Finding known blocks in a colour image that has no depth, such as a video model's.

A block rests level, at a whole number of edges above the table, so its pose is x, y, a level and a
turn. Each is tried by comparing the side that faces the camera, and the top, with the set's images.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import minimize

from toyblocks_ros.arrays import Array
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.layout import Cube, above
from toyblocks_ros.world.orientations import FACE_AXES, ORIENTATIONS, about_z
from toyblocks_ros.world.table import REACH, WorkArea

_ROUGH, _FINE = 8, 16  # Samples along a face.
_BLUR = {_ROUGH: 0.06, _FINE: 0.025}  # In edges.
_INNER, _CELLS = 0.8, 48  # The rim is left out, since the table bleeds into it.
_GRID, _YAWS, _LEVELS = 0.004, np.radians(np.arange(-60, 61, 15)), 3
_BUSY = 6  # The least spread of brightness around a place that shows a block.
_CANDIDATES = 8
_CLAIMED = 16  # Pixels around a block that has been found.
_SURE, _FOUND, _STAYING = 0.9, 0.8, 0.05  # Correlations, and the credit for not having moved.
_COVERED = 0.6  # What a top counts for at least, since another block may stand on it.
# Rows of normal, right and up: of the side towards +x, and of the top.
_SIDES = np.array([np.eye(3), [[0, 0, 1], [0, 1, 0], [-1, 0, 0]]])


class _Place(NamedTuple):
    """`pose` is x, y and yaw. `orientation` indexes `ORIENTATIONS`."""

    score: float
    pose: Array
    level: int
    orientation: int


@cache
def _offsets(size: int) -> Array:
    """Sample points (side, sample, 3) on a unit cube."""
    down, right = _INNER * ((np.indices((size, size)).reshape(2, -1) + 0.5) / size - 0.5)
    return np.column_stack([np.full(size**2, 0.5), right, -down]) @ _SIDES


def _unit(samples: Array) -> Array:
    """Rows of RGB samples (..., n, 3) as vectors whose products are correlations."""
    rows = (samples - samples.mean(axis=-2, keepdims=True)).reshape(*samples.shape[:-2], -1)
    return rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 0.5 * rows.shape[-1] ** 0.5)


class ColourReader:
    def __init__(self, blocks: BlockSet, area: WorkArea) -> None:
        self._blocks, self._area = blocks, area
        self._templates = cache(self._draw_templates)
        (near, far), (left, right) = area.table.x, area.table.y
        spots = np.mgrid[near:far:_GRID, left:right:_GRID].reshape(2, -1).T
        self._spots = spots[np.linalg.norm(spots, axis=1) < REACH[1] + area.edge]

    def read(self, image: Array, before: Sequence[Cube]) -> list[Cube]:
        """Where the blocks are that stood as `before`. One that is not found is left out."""
        face = self._area.edge * self._area.front.intrinsics.fx / 0.65  # In pixels, in mid-table.
        fine, rough = (
            cv2.GaussianBlur(image.astype(np.float32), (0, 0), _BLUR[size] * face)
            for size in (_FINE, _ROUGH)
        )
        places: dict[str, _Place] = {}
        for cube in before:
            turn = (cube.squared().rotations[0] * ORIENTATIONS).sum(axis=(1, 2)).argmax()
            old = _Place(0, np.append(cube.position[:2], cube.yaw), self._level(cube), int(turn))
            places[cube.label or ""] = self._refined(fine, cube.label or "", old)
        lost = [label for label, place in places.items() if place.score < _SURE]
        sure = [self._cube(label, place) for label, place in places.items() if label not in lost]
        claims = [(place.score + _STAYING, label, place) for label, place in places.items()]
        for label, candidates in self._candidates(rough, lost, sure).items():
            tried = (self._refined(fine, label, each) for each in candidates)
            claims += [(place.score, label, place) for place in tried]
        found: dict[str, _Place] = {}
        taken: list[Array] = []
        for score, label, place in sorted(claims, key=lambda claim: -claim[0]):
            pixel = self._area.front.project(self._cube(label, place).position)
            free = all(np.linalg.norm(pixel - other) > 0.6 * face for other in taken)
            if score >= _FOUND and free and label not in found:
                found[label] = place
                taken.append(pixel)
        return self._stacked(fine, found, before)

    def _level(self, cube: Cube) -> int:
        return max(self._area.level(cube.position), 0)

    def _cube(self, label: str, place: _Place) -> Cube:
        x, y, yaw = place.pose
        turn = about_z(yaw) @ ORIENTATIONS[place.orientation]
        return Cube(self._area.centre(x, y, place.level), turn[None], label)

    def _stacked(
        self, image: Array, places: dict[str, _Place], before: Sequence[Cube]
    ) -> list[Cube]:
        """Size alone barely tells the levels along a line of sight apart. What is below helps."""
        area, view = self._area, self._area.front
        hidden = [cube for cube in before if cube.label not in places]
        found = {label: self._cube(label, place) for label, place in places.items()}
        cubes: list[Cube] = []
        for label in sorted(found, key=lambda label: -view.project(found[label].position)[1]):
            pixel, place = view.project(found[label].position), places[label]
            options = []
            for level in range(_LEVELS + 1):
                centre = view.on_plane(pixel, area.centre(0, 0, level)[2])
                cube = Cube(centre, found[label].rotations, label)
                if not level or any(above(each, [cube], area.edge) for each in cubes + hidden):
                    moved = place._replace(pose=np.append(centre[:2], place.pose[2]), level=level)
                    options.append(self._refined(image, label, moved))
            cubes.append(self._cube(label, max(options, key=lambda o: o.score + 0.005 * o.level)))
        return cubes

    def _draw_templates(self, label: str, size: int) -> Array:
        """(orientation, side, vector)."""
        images = self._blocks.images[list(self._blocks.by_label).index(label)]
        small = np.array(
            [cv2.resize(i, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA) for i in images]
        )
        small = gaussian_filter(small.astype(np.float32), _BLUR[size] * _CELLS, axes=(1, 2))
        points = _offsets(size) @ ORIENTATIONS[:, None]
        faces = (_SIDES[:, 0] @ ORIENTATIONS @ FACE_AXES[:, 0].T).argmax(axis=2)
        _, right, up = np.moveaxis(points @ FACE_AXES[faces].mT, -1, 0)
        rows, columns = (((each + 0.5) * _CELLS).astype(int) for each in (-up, right))
        return _unit(small[faces[..., None], rows, columns])

    def _sampled(self, image: Array, centres: Array, yaw: float, size: int) -> Array:
        """(centre, side, vector)."""
        points = centres[:, None, None] + self._area.edge * _offsets(size) @ about_z(yaw).T
        pixels = self._area.front.project(points).astype(np.float32).reshape(len(centres), -1, 2)
        samples = cv2.remap(image, pixels[..., 0], pixels[..., 1], cv2.INTER_LINEAR)
        return _unit(samples.reshape(len(centres), 2, -1, 3))

    def _candidates(
        self, image: Array, labels: list[str], sure: list[Cube]
    ) -> dict[str, list[_Place]]:
        templates = {label: self._templates(label, _ROUGH) for label in labels}
        found: dict[str, list[_Place]] = {label: [] for label in labels}
        grey = image.mean(axis=2)
        busy = cv2.blur(grey**2, (21, 21)) - cv2.blur(grey, (21, 21)) ** 2 > _BUSY**2
        for cube in sure:
            u, v = self._area.front.project(cube.position).astype(int).clip(_CLAIMED)
            busy[v - _CLAIMED : v + _CLAIMED, u - _CLAIMED : u + _CLAIMED] = False
        for level, yaw in product(range(_LEVELS), _YAWS) if labels else ():
            if not len(centres := self._centres(busy, level)):
                continue
            front, top = self._sampled(image, centres, yaw, _ROUGH).transpose(1, 0, 2)
            for label, theirs in templates.items():
                scores = _joint(front @ theirs[:, 0].T, top @ theirs[:, 1].T)
                for turn, spot in enumerate(scores.argmax(axis=0)):
                    pose = np.append(centres[spot, :2], yaw)
                    found[label].append(_Place(scores[spot, turn], pose, level, turn))
        return {
            label: sorted(each, key=lambda place: -place.score)[:_CANDIDATES]
            for label, each in found.items()
        }

    def _centres(self, busy: Array, level: int) -> Array:
        view, height = self._area.front, self._area.centre(0, 0, level)[2]
        centres = np.pad(self._spots, ((0, 0), (0, 1)), constant_values=height)
        centres = centres[view.contains(centres)]
        columns, rows = view.project(centres).round().astype(int).T
        return centres[busy[rows, columns]]

    def _refined(self, image: Array, label: str, place: _Place) -> _Place:
        template, units = self._templates(label, _FINE)[place.orientation], (0.003, 0.003, 0.15)

        def misfit(step: Array) -> float:
            x, y, yaw = place.pose + step * units
            seen = self._sampled(image, self._area.centre(x, y, place.level)[None], yaw, _FINE)[0]
            return -float(_joint(*(seen * template).sum(axis=1)))

        options = {"initial_simplex": np.eye(4, 3, -1), "xatol": 0.1, "fatol": 0.002, "maxfev": 80}
        best = minimize(misfit, np.zeros(3), method="Nelder-Mead", options=options)
        return place._replace(score=-best.fun, pose=place.pose + best.x * units)


def _joint(front: Array, top: Array) -> Array:
    """Either side may be hidden, but not both."""
    best, other = np.maximum(front, top), np.minimum(front, top)
    return 0.7 * best + 0.3 * np.maximum(other, _COVERED)
