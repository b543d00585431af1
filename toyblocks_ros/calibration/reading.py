"""Views from a folder of images, or from a file of pose pairs."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from toyblocks_ros import files
from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.calibration.boards import Board, Corners
from toyblocks_ros.calibration.lens import Lens
from toyblocks_ros.calibration.tables import JOINTS, POSE, Table
from toyblocks_ros.calibration.views import Mounting, Views, sighted
from toyblocks_ros.errors import InputError
from toyblocks_ros.images import opened_image

MAX_VIEWS = 500
_SAME_POSE = 0.01


@dataclass(frozen=True, eq=False)
class Folder:
    """`images` has a path for every row of `views.csv`, whether or not the board was found."""

    path: Path
    board: Board
    lens: Lens
    images: list[Path]
    table: Table

    @classmethod
    def open(
        cls, path: Path, listing: str = "views.csv", columns: tuple[str, ...] = POSE
    ) -> "Folder":
        for name in (listing, "camera.yaml", "board.yaml"):
            if not (path / name).is_file():
                raise InputError(
                    f"{path} has no {name}. A folder needs views.csv, camera.yaml and board.yaml."
                )
        table = Table(path / listing, ("image", *columns))
        check_count(len(table), table.path)
        images = [path / name.replace("\\", "/") for name in table.text("image")]
        board, lens = files.load(path / "board.yaml", Board), files.load(path / "camera.yaml", Lens)
        return cls(path, board, lens, images, table)

    def image(self, row: int, colour: bool = False) -> Array:
        path, lens = self.images[row], self.lens
        flags = cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE
        with opened_image(path) as file:
            file.verify()
        if (image := cv2.imread(str(path), flags)) is None:
            raise InputError(f"cannot read {path}. Save it as PNG or JPEG.")
        if image.shape[:2] != (lens.image_height, lens.image_width):
            raise InputError(
                f"{path} is {image.shape[1]}x{image.shape[0]}, but camera.yaml is for "
                f"{lens.image_width}x{lens.image_height}. Give the intrinsics of that size."
            )
        return np.ascontiguousarray(image[..., ::-1]) if colour else image

    def corners(self, board: Board | None = None) -> dict[int, Corners]:
        """By row, for the images that show the board."""
        with ThreadPoolExecutor() as pool:
            found = pool.map((board or self.board).find, map(self.image, range(len(self.images))))
            return {row: each for row, each in enumerate(found) if each is not None}

    def checked_corners(self) -> dict[int, Corners]:
        """The same, unless another description of the board suits the images far better."""
        found, board = self.corners(), self.board
        count = sum(len(each.ids) for each in found.values())
        if count > len(self.images) * len(board.points) / 3:
            return found
        columns, rows = board.squares
        others: dict[str, dict[str, object]] = {
            f"the other layout. Set `legacy: {str(not board.legacy).lower()}`": {
                "legacy": not board.legacy
            },
            f"{rows} squares across. Set `squares: [{rows}, {columns}]`": {
                "squares": (rows, columns)
            },
        }
        for fix, change in others.items() if board.kind == "charuco" else ():
            other = self.corners(Board(**board.model_dump() | change))
            if sum(len(each.ids) for each in other.values()) > 2 * count:
                raise InputError(f"{self.path / 'board.yaml'}: the board in the images has {fix}.")
        if self.images and not found:
            raise InputError(
                f"{self.path}: no image shows the board of board.yaml. "
                "Check its `dictionary`, and that `squares` counts squares, not corners."
            )
        return found

    def views(self, mount: Mounting) -> Views:
        hands = self.table.poses()
        joints = self.table.numbers(JOINTS) if self.table.has(JOINTS) else None
        found = self.checked_corners()
        rows = np.array(list(found), int)
        boards, seen = sighted(self.board, self.lens, list(found.values()))
        views = Views(mount, rows, hands[rows], boards, seen=seen, board=self.board, lens=self.lens)
        return _with_joints(views, joints[rows]) if joints is not None and found else views


def check_count(count: int, path: Path) -> None:
    if count > MAX_VIEWS:
        raise InputError(f"{path}: over the limit of {MAX_VIEWS} views. Keep every few rows.")


def read_pairs(path: Path, mount: Mounting) -> Views:
    seen = tuple(f"b{name}" for name in POSE)
    table = Table(path, POSE + seen)
    check_count(len(table), path)
    return Views(mount, np.arange(len(table)), table.poses(), table.poses(seen))


def _with_joints(views: Views, joints: Array) -> Views:
    from toyblocks_ros.robot.kinematics import Kinematics

    arm = Kinematics()
    if np.abs(joints).max() > 2 * np.pi:
        raise InputError("q_1 to q_7 are not in radians. Convert them, or remove those columns.")
    tools = poses.inverse(np.array([arm.forward(q) for q in joints])) @ views.hands
    gaps = np.linalg.norm(tools[:, None] - tools, axis=(2, 3))
    usual = np.median(gaps, axis=1).argmin()
    axes, sound = np.array([arm.axes(q) for q in joints]), gaps[usual] < _SAME_POSE
    return replace(views, joints=joints, axes=axes, effector=tools[usual], sound=sound)
