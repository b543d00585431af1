"""A data set's samples, drawn once from its videos and kept on the disk while training lasts."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from rich.console import Console
from rich.progress import track
from torch import Tensor

from toyblocks_ros.arrays import Array
from toyblocks_ros.errors import InputError
from toyblocks_ros.learning.dataset import DataSet, Shown
from toyblocks_ros.policies.maniflow.network import Network
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.world.optics import View

Fields = dict[str, Array]

_APART = 4  # Ticks between two samples. Any closer, they are all but the same.
_HELD_OUT = 25  # One episode in this many.


class Examples(NamedTuple):
    """What goes into the network, and the chunks that should come out."""

    images: Tensor
    state: Tensor
    skills: Tensor
    chunks: Tensor


class Course(Protocol):
    """How one kind of network is taught. `emphasis` weighs each row of a chunk."""

    network: Network
    emphasis: Tensor

    def labels(self, shown: Shown) -> Iterator[tuple[int, Fields]]:
        """The rows to learn from, each with what can be had without its frames."""

    def seen(self, frames: list[Array], views: list[View], label: Fields) -> Fields:
        """The rest of a sample. Its `images` are uint8."""

    def examples(self, samples: Fields, rng: np.random.Generator | None) -> list[Examples]:
        """In groups that go through the network together, and varied if there is an `rng`."""

    def errors(self, differences: Tensor) -> Tensor:
        """The cost of each difference between two velocities."""

    def save(self, network: Network, folder: Path, weights: Path) -> None:
        """Write the weights, and in the folder whatever else loading them takes."""


def thinned(rows: Array) -> list[int]:
    kept: list[int] = []
    for row in rows.tolist():
        kept += [row] * (not kept or row >= kept[-1] + _APART)
    return kept


class Samples:
    """`trained` and `held_out` number them. No episode is in both."""

    def __init__(self, data: DataSet, course: Course, stem: Path) -> None:
        pixels, rest = stem.with_suffix(".pixels"), stem.with_suffix(".npz")
        if not rest.exists():
            _draw(data, course, pixels, rest)
        with np.load(rest, allow_pickle=False) as file:
            self._fields = dict(file)
        shape, episodes = self._fields.pop("shape"), self._fields.pop("episode")
        self._fields["images"] = np.memmap(pixels, np.uint8, "r", shape=(len(episodes), *shape))
        aside = episodes % _HELD_OUT == _HELD_OUT - 1
        self.trained, self.held_out = np.flatnonzero(~aside), np.flatnonzero(aside)

    def __getitem__(self, numbers: Array) -> Fields:
        return {name: np.asarray(field[numbers]) for name, field in self._fields.items()}


def joined(parts: list[Fields]) -> Fields:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _draw(data: DataSet, course: Course, pixels: Path, rest: Path) -> None:
    fields: dict[str, Any] = defaultdict(list)
    kinematics, used = Kinematics(), 0
    with pixels.open("wb") as file:
        for episode in track(
            data.episodes,
            f"Reading {data.folder.name}",
            console=Console(file=sys.stderr, markup=False),
        ):
            rows = {
                shown.first + row: (shown, row, label)
                for shown in data.skills(episode)
                for row, label in course.labels(shown)
            }
            order = sorted(rows)
            for number, frames in zip(order, episode.frames(order) if rows else (), strict=True):
                shown, row, label = rows[number]
                views = episode.views(kinematics.forward(shown.measured[row]))
                sample = course.seen(list(frames), views, label)
                file.write((images := sample.pop("images")).tobytes())
                for name, value in (sample | {"episode": np.array(used)}).items():
                    fields[name].append(value)
            used += bool(rows)
    if not used:
        raise InputError(
            f"{data.folder} has no successful episode with a pointed skill. Name another data set."
        )
    np.savez(draft := rest.with_name("draft.npz"), shape=images.shape, **fields)
    draft.replace(rest)
