"""Reading which block a cube is, and which way up, by comparing its faces with the set's images."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.perception.fit import TOLERANCE
from toyblocks_ros.perception.raycast import Box, first_hit
from toyblocks_ros.perception.scan import Scan
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.optics import View
from toyblocks_ros.world.orientations import FACE_AXES, ORIENTATIONS, about_z, angles_between

_SIZE = 40  # A face is rectified to this many cells a side,
_SAMPLES = np.arange(4, 37, 2)  # and compared at these, which leave out its rim.
_ROWS, _COLUMNS = np.array(list(product(_SAMPLES, repeat=2))).T
_SHIFTS = np.array(list(product(range(-2, 3), repeat=2)))
_SHIFTED = (_ROWS + _SHIFTS[:, :1]) * _SIZE + _COLUMNS + _SHIFTS[:, 1:]

_BLURS = (1.3, 2.4)  # In cells. The second is tried on a face that the first fits poorly.
_SHARP_ENOUGH = 0.015
_FRONT_AND_TOP, _ALIKE = [2, 4], 6  # The sides at +x and +z; a difference in levels of 255.
_WHITE = np.ones(3, np.float32)
_FLOOR = 0.002  # The misfit that noise alone gives.
_MAX_MISFIT = 0.03
_MARGIN = 0.35  # The lead, in weighted log misfit, that rules a rival out.
_SHADE = 0.25  # How far, as a log ratio, a face may be lit unlike others that face the same way.


def _image_shown(side: Array, orientation: Array) -> int:
    """Which face a side of the cube shows, times 4, plus its anticlockwise quarter turns."""
    normal, _, up = side @ orientation
    face = int(np.argmax(FACE_AXES[:, 0] @ normal))
    _, own_right, own_up = FACE_AXES[face]
    return 4 * face + int(np.argmax(np.array([own_up, own_right, -own_up, -own_right]) @ up))


_SHOWN = np.array([[_image_shown(side, each) for each in ORIENTATIONS] for side in FACE_AXES])


def look_alike(blocks: BlockSet, first: Cube, second: Cube) -> bool:
    """Whether two poses of a block could be taken for each other, by its front or by its top."""
    if not first.label or first.label != second.label:
        return True
    square = about_z(-first.yaw) @ np.array([first.rotations[0], second.rotations[0]])
    if angles_between(square[:1], square[1:])[0, 0] < np.pi / 4:
        return True
    images = blocks.images[list(blocks.by_label).index(first.label)]
    shown = _SHOWN[np.ix_(_FRONT_AND_TOP, angles_between(square, ORIENTATIONS).argmin(axis=1))]
    pairs = ([np.rot90(images[each // 4], each % 4).astype(int) for each in side] for side in shown)
    return any(np.abs(one - other).mean() < _ALIKE for one, other in pairs)


def _sampled(blocks: BlockSet, blur: float) -> Array:
    """Every face at every quarter turn, as a camera of that blur sees it: (3, samples, images)."""
    images = []
    for image in blocks.images.reshape(-1, *blocks.images.shape[2:]):
        small = cv2.resize(image, (_SIZE, _SIZE), interpolation=cv2.INTER_AREA)
        blurred = cv2.GaussianBlur(small.astype(np.float32) / 255, (0, 0), blur)
        images += [np.rot90(blurred, turns)[_ROWS, _COLUMNS] for turns in range(4)]
    return np.ascontiguousarray(np.transpose(images))


@dataclass
class _Side:
    """One side of one cube against every image, as sums over its visible samples by channel."""

    index: int
    normal: Array
    weight: float
    seen_seen: Array  # (3, shifts)
    seen_image: Array  # (3, shifts, images)
    image_image: Array  # (3, images)

    def fit(self, light: Array) -> tuple[Array, Array]:
        """For each image under this colour of light: the share of the side's energy that the best
        brightness and shift leave unexplained, and that brightness."""
        across = np.tensordot(light, self.seen_image, 1)
        own = light**2 @ self.image_image + 1e-6
        explained = across**2 / (self.seen_seen.sum(axis=0)[:, None] + 1e-6)
        return (1 - explained.max(axis=0) / own).clip(min=0), across[len(_SHIFTS) // 2] / own


class Reading(NamedTuple):
    """A cube, the labels that its faces leave possible, and how badly the best of them fits."""

    cube: Cube
    possible: list[str]
    misfit: float


class FaceReader:
    def __init__(self, blocks: BlockSet) -> None:
        self._blocks = blocks
        banks = [_sampled(blocks, blur) for blur in _BLURS]
        self._banks = [(images, images**2) for images in banks]
        self._patterned = banks[0].std(axis=1).max(axis=0) > 0.03

    def read(self, scan: Scan, colour: Array, boxes: list[Box]) -> list[Reading]:
        """A cube for each box. One whose faces do not settle its identity has no label."""
        sides = [self._sides(scan, colour, box, boxes) for box in boxes]
        light, lit = self._lighting([side for each in sides for side in each])
        readings = []
        for box, visible in zip(boxes, sides, strict=True):
            scores = np.zeros((len(self._blocks.images), len(ORIENTATIONS)))
            for side in visible:
                misfit, brightness = side.fit(light)
                if alike := [value for normal, value in lit if normal @ side.normal > 0.8]:
                    off = np.abs(np.log(brightness.clip(1e-3) / np.median(alike)))
                    misfit += 0.05 * (off - _SHADE).clip(0, 1) ** 2
                scores += (
                    side.weight * np.log(misfit + _FLOOR).reshape(-1, 24)[:, _SHOWN[side.index]]
                )
            weight = sum(side.weight for side in visible)
            best = float(np.exp(scores.min() / weight) - _FLOOR) if weight else 1.0
            readings.append(self._decide(box, scores, best))
        return self._without_repeats(readings)

    def _decide(self, box: Box, scores: Array, misfit: float) -> Reading:
        rotations, labels = about_z(box.yaw) @ ORIENTATIONS, list(self._blocks.by_label)
        fits = scores < scores.min() + _MARGIN
        blocks = np.flatnonzero(fits.any(axis=1))
        possible = labels if misfit > _MAX_MISFIT else [labels[block] for block in blocks]
        if misfit > _MAX_MISFIT:
            return Reading(Cube(box.position, rotations, None), possible, misfit)
        if len(blocks) > 1:
            return Reading(Cube(box.position, rotations[fits.any(axis=0)], None), possible, misfit)
        order = np.argsort(scores[blocks[0]], kind="stable")[: fits.sum()]
        return Reading(Cube(box.position, rotations[order], possible[0]), possible, misfit)

    def _without_repeats(self, readings: list[Reading]) -> list[Reading]:
        """Where more cubes read as a block than the set has, the worst fits are in doubt."""
        left = {block.label: block.copies for block in self._blocks.file.blocks}
        for index in np.argsort([reading.misfit for reading in readings]):
            cube, _, misfit = readings[index]
            if cube.label is not None:
                left[cube.label] -= 1
                if left[cube.label] < 0:
                    unread = Cube(cube.position, about_z(cube.yaw) @ ORIENTATIONS, None)
                    readings[index] = Reading(unread, list(left), misfit)
        return readings

    def _lighting(self, sides: list[_Side]) -> tuple[Array, list[tuple[Array, float]]]:
        """The light's colour, and its brightness by direction, from clearly matched pictures.

        This is what tells a white cube from a grey one.
        """
        gains = []
        for side in sides:
            misfit, _ = side.fit(_WHITE)
            best = misfit.argmin()
            if self._patterned[best] and misfit[best] < _MAX_MISFIT and side.weight > 0.5:
                seen = side.seen_image[:, len(_SHIFTS) // 2, best]
                gains.append((side.normal, seen / (side.image_image[:, best] + 1e-6)))
        if not gains:
            return _WHITE, []
        light = np.median([gain / gain.mean() for _, gain in gains], axis=0)
        return light, [(normal, float(gain.mean())) for normal, gain in gains]

    def _sides(self, scan: Scan, colour: Array, box: Box, boxes: list[Box]) -> list[_Side]:
        view, edge = scan.colour_view, self._blocks.edge
        others = [other for other in boxes if other is not box]
        sides = []
        for index, axes in enumerate(FACE_AXES @ about_z(box.yaw).T):
            normal = axes[0]
            centre = box.position + normal * edge / 2
            distance = np.linalg.norm(view.origin - centre)
            facing = normal @ (view.origin - centre) / distance
            narrowest = view.intrinsics.fx * edge / distance * facing  # In pixels.
            if narrowest < 8 or facing < 0.2:
                continue
            across, down, first = _cells(box.position, axes, edge, _SIZE)
            points = first + _COLUMNS[:, None] * across + _ROWS[:, None] * down
            mask = _unhidden(scan, points, others, edge).astype(np.float32)
            if mask.mean() < 0.2:
                continue
            face = rectified(colour, view, box.position, axes, edge, _SIZE)
            face = cv2.GaussianBlur(face.astype(np.float32) / 255, (0, 0), 1.0)
            seen = face.reshape(-1, 3).T[:, _SHIFTED] * mask
            weight = float(mask.mean() ** 1.5 * min(1.0, narrowest / 20))
            seen, tried = np.ascontiguousarray(seen), []
            for images, squares in self._banks:
                side = _Side(
                    index, normal, weight, (seen**2).sum(axis=2), seen @ images, mask @ squares
                )
                tried.append((side.fit(_WHITE)[0].min(), side))
                if tried[-1][0] < _SHARP_ENOUGH:
                    break
            sides.append(min(tried, key=lambda each: each[0])[1])
        return sides


def rectified(
    colour: Array, view: View, centre: Array, axes: Array, edge: float, size: int
) -> Array:
    """A cube's face as if head-on. `axes` are its normal, its right and its up."""
    across, down, first = _cells(centre, axes, edge, size)
    plane = np.column_stack([across, down, first - view.origin])
    to_pixels = view.intrinsics.matrix @ view.pose[:3, :3].T @ plane
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(colour, to_pixels, (size, size), flags=flags)


def _cells(centre: Array, axes: Array, edge: float, size: int) -> tuple[Array, Array, Array]:
    """The steps across and down a face's grid, and the middle of its first cell."""
    across, down = axes[1] * edge / size, -axes[2] * edge / size
    return across, down, centre + axes[0] * edge / 2 - (across + down) * (size - 1) / 2


def _unhidden(scan: Scan, points: Array, others: list[Box], edge: float) -> Array:
    """Which points the camera sees, past the other cubes and whatever else the depth shows."""
    view = scan.view
    offsets = points - view.origin
    visible = view.contains(points) & (first_hit(view.origin, offsets, others, 0.54 * edge) > 0.999)
    columns, rows = view.project(points[visible]).round().astype(int).T
    hidden = scan.depth[rows, columns] < offsets[visible] @ view.pose[:3, 2] - 2 * TOLERANCE
    visible[visible] = ~hidden
    return visible
