"""The image that an agent is given: the whole frame or a part, with or without marks."""

from itertools import count

import cv2
import numpy as np
import simplejpeg

from toyblocks_ros.arrays import Array
from toyblocks_ros.policies.pictures import FRAME
from toyblocks_ros.world.layout import Cube, nearest
from toyblocks_ros.world.table import WorkArea

_FONT = cv2.FONT_HERSHEY_SIMPLEX


def jpeg(image: Array) -> bytes:
    return simplejpeg.encode_jpeg(np.ascontiguousarray(image), 92, colorsubsampling="444")


def whole(colour: Array) -> Array:
    return cv2.resize(colour, FRAME, interpolation=cv2.INTER_AREA)


def zoomed(colour: Array, point: Array, zoom: float) -> Array:
    """Around a point of the frame, from the camera's own pixels. The window stays in the image."""
    size = np.array(colour.shape[1::-1])
    width, height = window = np.maximum((size / zoom).round().astype(int), 1)
    left, top = (
        ((point + 0.5) * size / FRAME - window / 2).round().astype(int).clip(0, size - window)
    )
    part = colour[top : top + height, left : left + width]
    return cv2.resize(
        part, FRAME, interpolation=cv2.INTER_AREA if width > FRAME[0] else cv2.INTER_CUBIC
    )


class Marks:
    """A block keeps its number for as long as it can be told from the others."""

    def __init__(self, area: WorkArea, labelled: bool) -> None:
        self._area, self._labelled, self._next = area, labelled, count(1)
        self._last: dict[int, Cube] = {}
        self.shown: dict[int, Cube] = {}

    def update(self, cubes: list[Cube]) -> None:
        old, self.shown, strangers = dict(self._last), {}, []
        for cube in sorted(cubes, key=lambda cube: cube.position[1]):
            alike = [
                each
                for each in old.values()
                if cube.label is None or each.label in (None, cube.label)
            ]
            if same := nearest(alike, cube.position, self._area.edge / 2):
                self._take(old, same, cube)
            else:
                strangers.append(cube)
        for cube in strangers:
            if same := next((c for c in old.values() if c.label and c.label == cube.label), None):
                self._take(old, same, cube)
            else:
                self.shown[next(self._next)] = cube
        self._last = {number: cube for number, cube in old.items() if cube.label} | self.shown

    def _take(self, old: dict[int, Cube], before: Cube, now: Cube) -> None:
        number = next(number for number, cube in old.items() if cube is before)
        del old[number]
        self.shown[number] = now

    def draw(self, frame: Array) -> Array:
        """To the right of the side that faces the camera, which a block on top does not hide."""
        front, edge = self._area.front, self._area.edge
        scale = np.divide(FRAME, (front.intrinsics.width, front.intrinsics.height))
        for number, cube in self.shown.items():
            text = f"#{number}" + f": {cube.label or '?'}" * self._labelled
            places = cube.position + edge * np.array([(0.4, 0.48, -0.1), (0.4, 1.0, -0.1)])
            (near, row), (left, _) = (front.project(places) * scale).round().astype(int).tolist()
            (width, height), _ = cv2.getTextSize(text, _FONT, 0.42, 1)
            left = min(left, FRAME[0] - width - 5)
            cv2.line(frame, (near, row), (left, row), (0, 0, 0), 2)
            cv2.rectangle(
                frame,
                (left, row - height // 2 - 3),
                (left + width + 4, row + height // 2 + 3),
                (0, 0, 0),
                -1,
            )
            cv2.putText(
                frame,
                text,
                (left + 2, row + height // 2),
                _FONT,
                0.42,
                (255, 255, 0),
                1,
                cv2.LINE_AA,
            )
        return frame
