"""Calibration boards: their description, their picture, and finding their corners in an image."""

from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

import cv2
import numpy as np
from pydantic import Field, field_validator, model_validator

from toyblocks_ros import files
from toyblocks_ros.arrays import Array
from toyblocks_ros.errors import suggest

MIN_CORNERS = 6
_DICTIONARIES = [name for name in dir(cv2.aruco) if name.startswith("DICT_") and name.isupper()]


class Corners(NamedTuple):
    """Which of a board's inner corners were found, and their pixels (n, 2)."""

    ids: Array
    pixels: Array


class Board(files.Entry):
    """Its frame is OpenCV's: from the print's top left corner, x across, y down and z into it.

    `legacy` is the layout that OpenCV drew before 4.6. It differs only for an even number of rows.
    """

    version: files.Version = 1
    kind: Annotated[Literal["charuco", "chessboard"], files.AnyCase]
    squares: tuple[Annotated[int, Field(ge=3, le=50)], Annotated[int, Field(ge=3, le=50)]]
    square_m: float = Field(gt=0)
    marker_m: float | None = Field(None, gt=0)
    dictionary: str | None = None
    legacy: bool = False
    thickness_m: float = Field(0, ge=0, le=0.3)

    @field_validator("dictionary")
    @classmethod
    def _check_dictionary(cls, name: str | None) -> str | None:
        if name and (name := f"DICT_{name.upper().removeprefix('DICT_')}") not in _DICTIONARIES:
            raise ValueError(f"OpenCV has no {name}. {suggest(name, _DICTIONARIES)}")
        return name

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if not 0.003 <= self.square_m <= 0.3:
            raise ValueError(f"`square_m` is {self.square_m}. Give it in metres, such as 0.025.")
        if self.kind == "chessboard":
            if min(self.squares) < 4 or sum(self.squares) % 2 == 0:
                raise ValueError(
                    "a chessboard needs an odd and an even count of 4 or more squares, or it looks "
                    "the same turned round. Count squares, not inner corners."
                )
        elif not (self.dictionary and self.marker_m and self.marker_m < self.square_m):
            raise ValueError("ChArUco needs a `dictionary`, and a `marker_m` under `square_m`.")
        elif np.prod(self.squares) // 2 > len(self._markers().bytesList):
            raise ValueError(f"{self.dictionary} has too few markers for so many squares.")
        return self

    @property
    def size(self) -> Array:
        return np.multiply(self.squares, self.square_m)

    @cached_property
    def points(self) -> Array:
        """The inner corners (n, 3), row by row."""
        across, down = np.meshgrid(*(np.arange(1, count) for count in self.squares))
        return np.column_stack([across.ravel(), down.ravel(), 0 * down.ravel()]) * self.square_m

    @property
    def outline(self) -> Array:
        return np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]) * [*self.size, 0]

    def picture(self, pixels_a_square: int) -> Array:
        """Grey, with no margin."""
        columns, rows = self.squares
        if self.kind == "charuco":
            return self._charuco().generateImage(
                (columns * pixels_a_square, rows * pixels_a_square)
            )
        squares = (np.indices((rows, columns)).sum(axis=0) % 2 * 255).astype(np.uint8)
        return np.kron(squares, np.ones((pixels_a_square,) * 2, np.uint8))

    def find(self, grey: Array) -> Corners | None:
        """The corners in an image, if they are enough for a pose."""
        corners = self._find_charuco(grey) if self.kind == "charuco" else self._find_chess(grey)
        if corners is None or len(corners.ids) < MIN_CORNERS:
            return None
        places = self.points[corners.ids]
        # One corner off a line of others leaves the pose to that corner alone.
        spread = np.linalg.svd(places - places.mean(axis=0), compute_uv=False)[1]
        return corners if spread > self.square_m else None

    def _find_charuco(self, grey: Array) -> Corners | None:
        pixels, ids, _, _ = cv2.aruco.CharucoDetector(self._charuco()).detectBoard(grey)
        return None if ids is None else Corners(ids.ravel(), pixels.reshape(-1, 2).astype(float))

    def _find_chess(self, grey: Array) -> Corners | None:
        columns, rows = np.subtract(self.squares, 1).tolist()
        found, pixels = cv2.findChessboardCornersSB(grey, (columns, rows))
        if not found:
            return None
        grid = pixels.reshape(rows, columns, 2)
        pitch = min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1))
        reach = max(2, int(0.4 * pitch))
        until = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 40, 1e-3)
        pixels = cv2.cornerSubPix(grey, pixels, (reach, reach), (-1, -1), until)
        grid = pixels.reshape(rows, columns, 2).astype(float)
        # OpenCV may start at any corner. Ours has z into the print, and a dark first square.
        if np.linalg.det([grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]]) < 0:
            grid = grid[:, ::-1]
        u, v = ((grid[:-1, :-1] + grid[1:, 1:]) / 2).round().astype(int).transpose(2, 0, 1)
        odd = np.indices(u.shape).sum(axis=0) % 2 == 1
        if grey[v, u][odd].mean() < grey[v, u][~odd].mean():
            grid = grid[::-1, ::-1]
        return Corners(np.arange(rows * columns), grid.reshape(-1, 2))

    def _markers(self) -> Any:
        return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, self.dictionary or ""))

    def _charuco(self) -> Any:
        board = cv2.aruco.CharucoBoard(
            self.squares, self.square_m, self.marker_m or 0, self._markers()
        )
        board.setLegacyPattern(self.legacy)
        return board
