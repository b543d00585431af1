"""One camera's captures, each on the disk before the arm moves on."""

import csv
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import yaml

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.calibration.boards import Board
from toyblocks_ros.calibration.lens import Lens
from toyblocks_ros.calibration.tables import JOINTS, POSE
from toyblocks_ros.robot.devices import Joints
from toyblocks_ros.robot.fr3 import SECOND


class Album:
    def __init__(self, folder: Path, board: Board, lens: Lens) -> None:
        self._folder, self._counts = folder, Counter[str]()
        (folder / "images").mkdir(parents=True)
        for name, entry in (("board.yaml", board), ("camera.yaml", lens)):
            data = entry.model_dump(mode="json", exclude_none=True)
            (folder / name).write_text(
                yaml.safe_dump(data, sort_keys=False, default_flow_style=None)
            )

    def add_view(self, jpeg: bytes, hand: Array, joints: Array) -> None:
        row = [self._save("view", jpeg), *poses.to_rows(hand).round(9), *joints[:7].round(9)]
        self._append("views.csv", ("image", *POSE, *JOINTS), [row])

    def add_film(self, frames: list[tuple[int, bytes]], track: list[Joints]) -> None:
        """Frames that were taken on the move, and the joints around that time."""
        rows = [[self._save("moving", jpeg), f"{stamp / SECOND:.6f}"] for stamp, jpeg in frames]
        self._append("moving.csv", ("image", "t"), rows)
        states = ([f"{each.stamp / SECOND:.6f}", *each.position[:7].round(9)] for each in track)
        self._append("track.csv", ("t", *JOINTS), states)

    def _save(self, kind: str, jpeg: bytes) -> str:
        name = f"images/{kind}_{self._counts[kind]:03}.jpg"
        self._counts[kind] += 1
        with (self._folder / name).open("xb") as file:
            file.write(jpeg)
            file.flush()
            os.fsync(file.fileno())
        return name

    def _append(self, name: str, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
        with (self._folder / name).open("a", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([*[header] * (not file.tell()), *rows])
            file.flush()
            os.fsync(file.fileno())
