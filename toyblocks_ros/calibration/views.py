"""What a calibration is fitted to: for each view, the robot's pose and what the camera saw."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.calibration.boards import Board, Corners
from toyblocks_ros.calibration.lens import Lens

Mounting = Literal["fixed", "wrist"]

_STRAY = 1.5  # Pixels. Beyond this and five times the view's median, a corner was found wrongly.


@dataclass(frozen=True, eq=False)
class Seen:
    """The corners of each view. Every array has an entry for each of the board's corners.

    `lift` takes their errors on the plane at depth 1 to the twist of the board that explains them.
    `spread` is that twist's covariance, were each corner a pixel off.
    """

    found: Array
    pixels: Array
    straight: Array
    lift: Array
    spread: Array


@dataclass(frozen=True, eq=False)
class Views:
    """`hands` is the end effector in the base, and `boards` the board in the camera.

    `rows` numbers the views as their file does, from 0. `joints` (n, 7) and their `axes` (n, 7, 6),
    a point and a direction in the base, are known together or not at all. They tell the `effector`,
    which is the end effector in the gripper base, and which views are `sound`: those whose joints
    agree with their pose.
    """

    mount: Mounting
    rows: Array
    hands: Array
    boards: Array
    joints: Array | None = None
    axes: Array | None = None
    seen: Seen | None = None
    board: Board | None = None
    lens: Lens | None = None
    effector: Array | None = None
    sound: Array | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Array | slice | list[int]) -> Self:
        def part(value: object) -> Any:
            if isinstance(value, Seen):
                return Seen(*(each[chosen] for each in vars(value).values()))
            return value[chosen] if isinstance(value, np.ndarray) else value

        return replace(
            self,
            **{
                each.name: part(getattr(self, each.name))
                for each in fields(self)
                if each.name != "effector"
            },
        )

    @property
    def middle(self) -> Array:
        """The point of the board whose shift a twist gives."""
        return self.board.points.mean(axis=0) if self.board else np.zeros(3)

    def links(self, hands: Array | None = None) -> Array:
        """The frame that holds the board, in the frame that holds the camera."""
        hands = self.hands if hands is None else hands
        return hands if self.mount == "fixed" else poses.inverse(hands)

    def errors(self, predicted: Array) -> Array:
        """The twists (n, 6) from predicted board poses to what was seen."""
        if self.seen is None or self.board is None:
            turn = poses.turns(self.boards @ predicted.mT)
            return np.hstack([self.boards[:, :3, 3] - predicted[:, :3, 3], turn])
        points = poses.applied(predicted, self.board.points)
        missed = self.seen.straight - points[..., :2] / points[..., 2:].clip(0.01)
        return (self.seen.lift @ missed.reshape(len(self), -1, 1))[..., 0]

    def pixel_errors(self, predicted: Array) -> Array:
        """From each found corner to its prediction (n, corners, 2), and NaN for the others."""
        assert self.seen and self.board and self.lens
        pixels = self.lens.project(poses.applied(predicted, self.board.points).reshape(-1, 3))
        return pixels.reshape(self.seen.pixels.shape) - self.seen.pixels


def sighted(board: Board, lens: Lens, each: list[Corners]) -> tuple[Array, Seen]:
    """The board's pose in each view by that view alone, and the corners that agree with it."""
    pixels = np.full((len(each), len(board.points), 2), np.nan)
    straight, boards = np.zeros(pixels.shape), np.empty((len(each), 4, 4))
    for index, (ids, found) in enumerate(each):
        pose = lens.locate(board.points[ids], found)
        missed = np.linalg.norm(
            lens.project(poses.applied(pose, board.points[ids])) - found, axis=1
        )
        if not (kept := missed < max(_STRAY, 5 * np.median(missed))).all() and kept.sum() >= 4:
            ids, found = ids[kept], found[kept]
            pose = lens.locate(board.points[ids], found)
        boards[index], pixels[index, ids], straight[index, ids] = (
            pose,
            found,
            lens.straightened(found),
        )
    is_found = ~np.isnan(pixels[..., 0])
    slopes = corner_slopes(board, boards) * is_found.repeat(2, axis=1)[..., None]
    spread = np.linalg.inv(slopes.mT @ slopes)
    return boards, Seen(
        is_found, pixels, straight, spread @ slopes.mT, spread / lens.matrix[0, 0] ** 2
    )


def corner_slopes(board: Board, boards: Array) -> Array:
    """How each corner moves at depth 1 with a twist of the board: (n, 2 corners, 6)."""
    points = poses.applied(boards, board.points)
    arms = points - points.mean(axis=1, keepdims=True)
    moving = np.concatenate([np.broadcast_to(np.eye(3), (*arms.shape, 3)), -poses.cross(arms)], -1)
    depth = points[..., 2:, None]
    slopes = (moving[..., :2, :] - points[..., :2, None] / depth * moving[..., 2:, :]) / depth
    return slopes.reshape(len(boards), 2 * len(board.points), 6)
