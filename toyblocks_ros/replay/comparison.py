"""How far a track is from the log that it replays."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from toyblocks_ros.arrays import Array
from toyblocks_ros.perception.faces import look_alike
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.motion import pinch_points
from toyblocks_ros.replay.playback import Track
from toyblocks_ros.replay.start import match
from toyblocks_ros.robot import fr3

MOVED = 0.01


class Sighting(NamedTuple):
    tick: int
    block: int
    position: Array
    error: float
    turned: bool


class Errors(BaseModel):
    """Radians and metres. `blocks` has each block that moved, and `block_error` their median.

    `turned` are those that show other faces than on the twin.
    """

    seconds: float
    joint_rms: float
    gripper_error: float
    width_error: float
    block_error: float | None
    blocks: list[tuple[str, float]]
    turned: list[str]


class Comparison:
    """Of the ticks from `first` to `last`. The arrays begin at `first`."""

    def __init__(self, log: Logged, track: Track, first: int = 0, last: int | None = None) -> None:
        self.log, self.track, self.first = log, track, first
        self.ticks = ticks = slice(first, len(log.motion) if last is None else last + 1)
        self.joints = track.joints[ticks] - log.motion.measured[ticks]
        pinch = pinch_points(track.joints[ticks])
        self.gripper = np.linalg.norm(pinch - log.motion.pinch[ticks], axis=1)

    @cached_property
    def sightings(self) -> list[Sighting]:
        found = []
        for look in self.log.looks:
            if self.first <= (tick := self.log.motion.tick(look.stamp)) < self.ticks.stop:
                cubes = self.track.cubes(tick)
                for index, seen in match(cubes, look.cubes).items():
                    error = cubes[index].distance(seen.position)
                    turned = not look_alike(self.log.blocks, cubes[index], seen)
                    found.append(Sighting(tick, index, seen.position, error, turned))
        return found

    def label(self, block: int) -> str:
        return self.track.layout.blocks[block].label or "unread"

    @property
    def last_sightings(self) -> list[Sighting]:
        """Of each block that had moved by then, on either side."""
        centres, moved = self.track.centres[self.ticks], []
        for each in {each.block: each for each in self.sightings}.values():
            places = np.vstack([centres[: each.tick - self.first + 1, each.block], each.position])
            if np.linalg.norm(places - places[0], axis=1).max() > MOVED or each.turned:
                moved.append(each)
        return moved

    def errors(self) -> Errors:
        blocks = [(self.label(each.block), each.error) for each in self.last_sightings]
        return Errors(
            seconds=round(len(self.joints) * fr3.DT, 2),
            joint_rms=np.sqrt(np.mean(self.joints[:, :7] ** 2)),
            gripper_error=self.gripper.mean(),
            width_error=np.abs(self.joints[:, 7]).mean(),
            block_error=median([error for _, error in blocks]),
            blocks=blocks,
            turned=[self.label(each.block) for each in self.last_sightings if each.turned],
        )


def median(values: list[float]) -> float | None:
    return float(np.median(values)) if values else None
