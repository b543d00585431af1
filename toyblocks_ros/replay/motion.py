"""A log's joints, measured and commanded, with a row for every tick."""

from array import array
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph import topics
from toyblocks_ros.replay.source import UnusableLog, messages
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Joints
from toyblocks_ros.robot.kinematics import Kinematics

STREAMS = (topics.JOINT_STATES, topics.JOINT_COMMANDS)
MAX_HOURS = 4


@dataclass(frozen=True, eq=False)
class Motion:
    """Rows of eight joints. A command follows its tick's measurement. `filled` ticks had none."""

    start: int
    measured: Array
    velocity: Array
    commanded: Array
    filled: int

    def __len__(self) -> int:
        return len(self.measured)

    def tick(self, stamp: int) -> int:
        return min(max(round((stamp - self.start) / fr3.TICK), 0), len(self) - 1)

    @cached_property
    def pinch(self) -> Array:
        return pinch_points(self.measured)


def pinch_points(joints: Array) -> Array:
    kinematics = Kinematics()
    return np.array([kinematics.along(row, fr3.PINCH) for row in joints])


class MotionReader:
    """Collects the two streams from a log as it is read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stamps = {topic: array("q") for topic in STREAMS}
        self._values = {topic: array("d") for topic in STREAMS}

    def add(self, topic: topics.Topic[Any], joints: Joints) -> None:
        if (len(joints.position), len(joints.velocity)) != (8, 8):
            raise UnusableLog(f"{self._path}: {topic.name} is not of eight joints. Name another.")
        if np.isfinite(row := np.append(joints.position, joints.velocity)).all():
            self._stamps[topic].append(joints.stamp)
            self._values[topic].frombytes(row.tobytes())

    def motion(self) -> Motion:
        for topic, stamps in self._stamps.items():
            if len(stamps) < 2:
                raise UnusableLog(f"{self._path} has no {topic.name}, and so no motion to play.")
        times, sent = (np.array(self._stamps[topic]) for topic in STREAMS)
        states, commands = (np.reshape(self._values[topic], (-1, 16)) for topic in STREAMS)
        start, end = max(times[0], sent[0]), min(times[-1], sent[-1])
        if not 0 < end - start <= MAX_HOURS * 3600 * fr3.SECOND:
            raise UnusableLog(f"{self._path}: its joints span no time, or over {MAX_HOURS} hours.")
        grid = np.arange(0, end - start + 1, fr3.TICK)
        rows = np.transpose([np.interp(grid, times - start, column) for column in states.T])
        held = commands[np.searchsorted(sent - start, grid, "right") - 1, :8]
        filled = len(grid) - np.isin(grid, np.intersect1d(times, sent) - start).sum()
        return Motion(int(start), rows[:, :8], rows[:, 8:], held, int(filled))


def read_motion(path: Path) -> Motion:
    reader = MotionReader(path)
    for topic, joints in messages(path, STREAMS):
        reader.add(topic, joints)
    return reader.motion()
