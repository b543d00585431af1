"""Finding logs, and opening one: what is attached to it, and its messages."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from toyblocks_ros import files
from toyblocks_ros.errors import InputError, ToyblocksError
from toyblocks_ros.graph.topics import Topic
from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.trials import regrades
from toyblocks_ros.trials.log import read_attachments, read_log
from toyblocks_ros.trials.setup import Setup
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.table import WorkArea

T = TypeVar("T")

_unpacked = lru_cache(1)(BlockSet.unpack)


class Skipped(BaseModel):
    log: str
    reason: str


def find_logs(paths: Iterable[Path], suffixes: Sequence[str] = (".mcap",)) -> list[Path]:
    """A folder stands for the logs in it."""
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder. Name a log or a run.")
        inside = sorted(each for each in path.glob("*") if each.suffix.lower() in suffixes)
        if not (logs := inside if path.is_dir() else [path]):
            raise InputError(f"{path} holds no {' or '.join(suffixes)} file. Name a log or a run.")
        found += logs
    return list({path.resolve(): path for path in found}.values())


def each_usable(logs: list[Path], work: Callable[[Path], T], skipped: list[Skipped]) -> Iterator[T]:
    """The work's result for each log. One that cannot be used is noted, unless none can be."""
    return usable(((path, attempt(work, path)) for path in logs), len(logs), skipped)


def attempt(work: Callable[[Path], T], path: Path) -> T | Skipped:
    try:
        return work(path)
    except UnusableLog as error:
        return Skipped(log=str(path), reason=str(error))


def usable(
    results: Iterable[tuple[Path, T | Skipped]], count: int, skipped: list[Skipped]
) -> Iterator[T]:
    before = len(skipped)
    for number, (path, result) in enumerate(results, 1):
        print(f"[{number}/{count}] {path}", file=sys.stderr)
        if isinstance(result, Skipped):
            skipped.append(result)
        else:
            yield result
    if len(skipped) - before == count:
        raise InputError("\n".join(each.reason for each in skipped[before:][:5]))


class UnusableLog(InputError):
    """This log cannot serve, though others may."""


@contextmanager
def _or_unusable(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except ToyblocksError as error:
        raise UnusableLog(f"{prefix}{error}") from None


def messages(path: Path, wanted: Sequence[Topic[Any]]) -> Iterator[tuple[Topic[Any], Any]]:
    with _or_unusable():
        yield from read_log(path, wanted)


def attachments(path: Path) -> dict[str, bytes]:
    with _or_unusable():
        return read_attachments(path)


class Source:
    """One trial's log. It needs nothing beside it."""

    def __init__(self, path: Path) -> None:
        self.path, self._attached = path, attachments(path)
        if not {"run.json", "blocks.zip"} <= self._attached.keys():
            raise UnusableLog(
                f"{path} is not a trial's log, or was cut before its scene. Name another."
            )
        with _or_unusable(f"{path}, "):
            self.setup = files.parse_record(self._attached["run.json"], Setup, "run.json")
        if len(self.setup.scenes) != 1:
            raise UnusableLog(f"{path} is not the log of one scene. Name another.")
        if self.setup.dry_run:
            raise UnusableLog(f"{path} is of a dry run, in which the arm did not move.")
        ((self.number, self.scene),) = self.setup.scenes.items()

    @property
    def packed_blocks(self) -> bytes:
        return self._attached["blocks.zip"]

    @property
    def blocks(self) -> BlockSet:
        with _or_unusable(f"{self.path}, "):
            return _unpacked(self.packed_blocks)

    @cached_property
    def area(self) -> WorkArea:
        return self.setup.area(self.blocks.edge)

    def regraded(self, verdict: Verdict) -> Verdict:
        """With a person's last grade, if the log is still in its run."""
        return regrades.applied(self.path.parent, [verdict])[0]


def names_of(logs: list[Path]) -> dict[Path, str]:
    """A name for each log's files. Those of several runs are told apart by a number."""
    clash = len({path.stem for path in logs}) < len(logs)
    return {path: f"{n:04}_{path.stem}" if clash else path.stem for n, path in enumerate(logs, 1)}
