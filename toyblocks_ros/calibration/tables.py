"""Tables of poses, as programs write them and as spreadsheets save them."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from toyblocks_ros import files
from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.errors import InputError

POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
JOINTS = tuple(f"q_{number}" for number in range(1, 8))
TARGETS = tuple(f"target_{number}" for number in range(1, 8))
MAX_BYTES = 20_000_000

_FURTHEST = 5.0


class Table:
    """Columns are found by name. One with no header is taken to have just the `wanted` ones.

    A header may also name the columns `instead`, which then are the `wanted`.
    """

    def __init__(self, path: Path, wanted: Sequence[str], *instead: Sequence[str]) -> None:
        files.check_size(path, MAX_BYTES)
        self.path = path
        try:
            lines = path.read_text(encoding="utf-8-sig").splitlines()
            tables = [_rows(lines, separator) for separator in ",;\t"]
        except (UnicodeError, csv.Error):
            raise InputError(f"{path}: not readable as text. Save it as CSV in UTF-8.") from None
        for rows in tables:
            for place, (_, cells) in enumerate(rows[:20]):
                self._names = [cell.lower() for cell in cells]
                for self.wanted in (wanted, *instead):
                    if set(self.wanted) <= set(self._names):
                        self._rows = [row for row in rows[place + 1 :] if row[1] != cells]
                        return
        self.wanted, self._names = wanted, list(wanted)
        for self._rows in tables if "t" in wanted else ():
            if self._rows and [_is_number(cell) for cell in self._rows[0][1]] == [True] * len(
                wanted
            ):
                return
        raise InputError(f"{path}: no header names the columns {','.join(wanted)}. Add it.")

    def __len__(self) -> int:
        return len(self._rows)

    def has(self, names: Sequence[str]) -> bool:
        found = [name in self._names for name in names]
        if any(found) and not all(found):
            raise InputError(
                f"{self.path}: the column {names[found.index(False)]} is missing. Add it."
            )
        return all(found)

    def text(self, name: str) -> list[str]:
        if self._names.count(name) > 1:
            raise InputError(f"{self.path}: two columns are called {name}. Remove one.")
        place = self._names.index(name)
        for line, cells in self._rows:
            if any(cells[len(self._names) :]):
                raise InputError(
                    f"{self.path}, line {line}: more values than columns. "
                    "Write numbers with a decimal point, or separate them with semicolons."
                )
        return [cells[place] if place < len(cells) else "" for _, cells in self._rows]

    def numbers(self, names: Sequence[str]) -> Array:
        columns = [self.text(name) for name in names]
        for name, column in zip(names, columns, strict=True):
            for (line, _), cell in zip(self._rows, column, strict=True):
                if not _is_number(cell):
                    raise InputError(
                        f"{self.path}, line {line}, {name}: {cell[:40]!r} is not a number. "
                        "Write it like 0.45, with no unit."
                    )
        return np.array([[float(cell.replace(",", ".")) for cell in each] for each in columns]).T

    def poses(self, names: Sequence[str] = POSE) -> Array:
        rows = self.numbers(names)
        for (line, _), row in zip(self._rows, rows, strict=True):
            if abs(np.linalg.norm(row[3:]) - 1) > 0.01:
                raise InputError(
                    f"{self.path}, line {line}: {','.join(names[3:])} is not of length 1. "
                    "Give a quaternion, not angles."
                )
            if (distance := np.linalg.norm(row[:3])) > _FURTHEST:
                raise InputError(
                    f"{self.path}, line {line}: {','.join(names[:3])} is {distance:.0f} m away, "
                    "and so probably in millimetres. Give it in metres."
                )
        return poses.from_rows(rows) if len(rows) else np.zeros((0, 4, 4))


def _rows(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """The rows that hold anything, each with its line's number."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [(line, cells) for line, cells in rows if any(cells)]


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[+-]?(\d{1,30}[.,]?\d*|[.,]\d+)([eE][+-]?\d\d?)?", cell))
