"""Playing a logged trial on the twin: whole, and each skill from its own logged start."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph.messages import StepReport
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.playback import Playback, Track, layout_of, steady_twin
from toyblocks_ros.replay.start import match, moved_to, start_of
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import is_holding
from toyblocks_ros.robot.dynamics import Dynamics
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.trials.audit import audit
from toyblocks_ros.twin.hidden import true_offsets
from toyblocks_ros.twin.room import ROBOT_POSITIONS
from toyblocks_ros.world.layout import Cube, nearest
from toyblocks_ros.world.rules import Miss


class Played(NamedTuple):
    track: Track
    miss: Miss | None


class Span(NamedTuple):
    """A step and its ticks. It is `seen` if a look has shown the table since the step before."""

    step: StepReport
    first: int
    last: int
    seen: bool


def play_whole(log: Logged, dynamics: Dynamics | None, start: list[Cube] | None = None) -> Played:
    playback = (
        from_truth(log, log.motion.commanded)
        if log.exact
        else _from_looks(log, dynamics, start or start_of(log))
    )
    first = playback.physics.truth(0)
    playback.play_to(log.judged)
    miss = audit(log.scene.rules(log.blocks, log.area), log.area, first, playback.physics.truth(0))
    playback.play_to(len(log.motion) - 1)
    return Played(playback.track, miss)


def _from_looks(log: Logged, dynamics: Dynamics | None, start: list[Cube]) -> Playback:
    motion, rig = log.motion, steady_twin(log.setup.rig, log.area.table, dynamics)
    playback = Playback(rig, log.blocks, layout_of(start), motion.commanded)
    playback.set_arm(motion.measured[0], motion.velocity[0])
    playback.set_fingers(motion.measured[0, 7])
    return playback


def from_truth(log: Logged, commands: Array) -> Playback:
    """A trial that the robot laid out has no fresh world, and begins at its first true state."""
    rig, motion, truth = log.setup.rig, log.motion, log.first_truth
    assert truth is not None
    offsets = log.setup.calibration.joint_offsets - (
        true_offsets(rig.hidden) if rig.hidden else np.zeros(7)
    )
    layout = log.layout or layout_of([block.cube() for block in truth.blocks], truth.seed)
    playback = Playback(rig, log.blocks, layout, commands, offsets)
    if log.layout:
        playback.pass_first_tick()
    else:
        playback.physics.data.qpos[:ROBOT_POSITIONS] = truth.robot
        playback.set_arm(motion.measured[0], motion.velocity[0])
    return playback


def play_skills(log: Logged, dynamics: Dynamics | None) -> Iterator[tuple[Span, Track]]:
    """The track is whole for a span until the next is asked for."""
    playback, motion, since = _from_looks(log, dynamics, start_of(log)), log.motion, -1
    steps = [step for step in log.steps if step.instruction != "done"]
    ticks = [motion.tick(step.stamp) for step in steps]
    for step, (first, last) in zip(steps, pairwise([*ticks, len(motion) - 1]), strict=True):
        playback.play_to(first)
        looks = [look for look in log.looks if since < motion.tick(look.stamp) <= first]
        _restart(playback, log, [look.cubes for look in looks])
        playback.play_to(last)
        yield Span(step, first, last, bool(looks)), playback.track
        since = first


def _restart(playback: Playback, log: Logged, looks: list[list[Cube]]) -> None:
    """Put the arm as it was logged, and the blocks as they were seen."""
    motion, tick, kinematics = log.motion, playback.tick, Kinematics()
    cubes, joints = playback.track.cubes(tick), playback.track.joints[tick].copy()
    pinch, commanded = kinematics.along(joints, fr3.PINCH), motion.commanded[tick]
    held = nearest(cubes, pinch, log.area.edge) if is_holding(joints, commanded) else None
    seen = {index: cube for look in looks for index, cube in match(cubes, look).items()}
    for index, cube in seen.items():
        playback.set_block(index, moved_to(cubes[index], cube, log))
    playback.set_arm(motion.measured[tick], motion.velocity[tick])
    hand = kinematics.forward(motion.measured[tick])
    if not is_holding(motion.measured[tick], commanded):
        playback.set_fingers(motion.measured[tick, 7])
    elif held:  # No camera says how it lies in the fingers, so it lies as in the twin's.
        move = hand @ np.linalg.inv(kinematics.forward(joints))
        position, turns = move[:3, :3] @ held.position + move[:3, 3], move[:3, :3] @ held.rotations
        playback.set_block(cubes.index(held), Cube(position, turns, held.label))
    else:
        closed = np.flatnonzero(motion.commanded[:tick, 7] > commanded[7] + 0.01).max(initial=0)
        if lost := nearest(cubes, motion.pinch[closed], np.inf):
            playback.set_fingers(motion.measured[tick, 7])
            in_hand = Cube(motion.pinch[tick], hand[None, :3, :3], lost.label)
            playback.set_block(cubes.index(lost), in_hand)
