"""Tables of poses, as programs write them and as spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from toyblocks_ros import files
from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.errors import InputError

POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
JOINTS = tuple(f"q_{number}" for number in range(1, 8))
TARGETS = tuple(f"target_{number}" for number in range(1, 8))
MAX_BYTES, MAX_LINES, MAX_COLUMNS = 20_000_000, 500_000, 1000

_FURTHEST = 5.0
_SEPARATORS = ",;\t"
_NUMBER = re.compile(r"[+-]?(\d{1,30}([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,3})?")

_Row = tuple[int, list[str]]


class Table:
    """Columns are found by name. One with no header is taken to have just the `wanted` ones.

    A header may also name the columns `instead`, which then are the `wanted`.
    """

    def __init__(self, path: Path, wanted: Sequence[str], *instead: Sequence[str]) -> None:
        files.check_size(path, MAX_BYTES)
        self.path = path
        try:
            text = path.read_text(encoding="utf-8-sig")
            if text.count("\n") > MAX_LINES:
                raise InputError(f"{path}: over the limit of {MAX_LINES} lines. Keep fewer rows.")
            self.wanted, self._names, self._rows = _find(text.split("\n"), path, wanted, instead)
        except UnicodeError:
            raise InputError(f"{path}: not readable as text. Save it as CSV in UTF-8.") from None
        except csv.Error as error:
            raise InputError(f"{path}: not CSV ({error}). Close each quotation mark.") from None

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


def _find(
    lines: list[str], path: Path, wanted: Sequence[str], instead: Sequence[Sequence[str]]
) -> tuple[Sequence[str], list[str], list[_Row]]:
    """Which of the choices of columns the table has, all its names, and its rows."""
    for separator in _SEPARATORS:
        rows = _rows(lines, separator, path)
        for _, cells in islice(rows, 20):
            names = [cell.lower() for cell in cells]
            for choice in (wanted, *instead):
                if set(choice) <= set(names):
                    return choice, names, [row for row in rows if row[1] != cells]
    for separator in _SEPARATORS if "t" in wanted else ():
        _, cells = next(_rows(lines, separator, path), (0, []))
        if not any(cells[len(wanted) :]) and sum(map(_is_number, cells)) >= len(wanted) - 1:
            return wanted, list(wanted), list(_rows(lines, separator, path))
    raise InputError(f"{path}: no header names the columns {','.join(wanted)}. Add it.")


def _rows(lines: list[str], separator: str, path: Path) -> Iterator[_Row]:
    """The rows that hold anything, each with its line's number."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if len(cells) > MAX_COLUMNS:
            raise InputError(
                f"{path}, line {reader.line_num}: over the limit of {MAX_COLUMNS} columns. "
                "Remove those that are not needed."
            )
        if any(cells := [cell.strip() for cell in cells]):
            yield reader.line_num, cells


def _is_number(cell: str) -> bool:
    """Its square is finite too."""
    return bool(_NUMBER.fullmatch(cell)) and abs(float(cell.replace(",", "."))) < 1e100
