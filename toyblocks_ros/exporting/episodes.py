"""One log as an episode, in upstream's columns: a row and a frame for each tick of the policy's."""

import io
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice

import cv2
import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.exporting.dialogue import exchanges
from toyblocks_ros.exporting.setups import pddl_goal, prompt
from toyblocks_ros.policies.pictures import FRAME
from toyblocks_ros.replay.film import each_tick, pictures, write_film
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.source import UnusableLog
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.rig import CAMERAS, CameraName


@dataclass(frozen=True)
class Episode:
    """`films` are MP4 files, and `pixels` a sample of each. `cameras` is JSON."""

    task: str
    columns: dict[str, Array]
    films: dict[CameraName, bytes]
    pixels: dict[CameraName, Array]
    cameras: str


def episode_of(log: Logged) -> Episode:
    log.require_full_speed()
    if len(log.driven) < 2:
        raise UnusableLog(f"{log.path} ends before its policy had the arm.")
    films, pixels, fresh = {}, {}, set(log.driven)
    for camera in CAMERAS:
        film, ticks, sample = io.BytesIO(), set[int](), list[Array]()
        frames = each_tick(_noted(log, camera, ticks, sample), len(log.motion))
        if write_film(film, islice(frames, log.driven.start, log.driven.stop), quick=True):
            films[camera], pixels[camera] = film.getvalue(), np.vstack(sample)
            fresh &= ticks
    columns = _columns(log) | {"observation.is_fresh": np.isin(log.driven, list(fresh))}
    return Episode(prompt(log), columns, films, pixels, _cameras(log))


def _noted(
    log: Logged, camera: CameraName, ticks: set[int], sample: list[Array]
) -> Iterator[tuple[int, Array]]:
    for tick, image in pictures(log, camera, log.motion):
        if len(ticks) % 10 == 0:
            sample.append(image[::40, ::40].reshape(-1, 3).copy())
        ticks.add(tick)
        yield tick, cv2.resize(image, FRAME, interpolation=cv2.INTER_AREA)


def _cameras(log: Logged) -> str:
    """Each camera's pose in its parent frame and its lens, at the size of the films."""
    return json.dumps(
        {
            camera: {"pose": log.setup.calibration.mount(camera).pose.tolist()}
            | asdict(lens.scaled(*FRAME))
            for camera, lens in log.lenses.items()
        }
    )


def _columns(log: Logged) -> dict[str, Array]:
    """A row has a state and the action that follows it. The last has no action."""
    motion, ticks = log.motion, np.array(log.driven)
    measured, commanded, last = motion.measured[ticks], motion.commanded[ticks], ticks == ticks[-1]
    angle = np.array([max(fr3.finger_angle(width), 0) for width in measured[:, 7]])
    targets = commanded[:, :7] * ~last[:, None]
    relative = (commanded - measured)[:, :7] * ~last[:, None]
    closed, valid = (commanded[:, 7] < fr3.SHUT) & ~last, ~last
    for detour in log.detours:
        valid &= (ticks < motion.tick(detour.began)) | (ticks >= motion.tick(detour.stamp))
    current = np.searchsorted([motion.tick(step.stamp) for step in log.steps], ticks, "right")
    pixels = np.array([step.pixel or (np.nan,) * 2 for step in log.steps]).reshape(-1, 2)
    lens = log.area.front.intrinsics
    points = (pixels + 0.5) * np.divide(FRAME, (lens.width, lens.height)) - 0.5
    questions, replies = np.array([("", ""), *exchanges(log, points)]).T
    numbers = {
        "observation.state": np.column_stack([measured[:, :7], angle]),
        "observation.state.joint_position": measured[:, :7],
        "observation.state.joint_velocity": motion.velocity[ticks, :7],
        "observation.state.gripper_position": angle,
        "action": np.column_stack([relative, closed, np.zeros(len(ticks))]),
        "action.joint_target": targets,
        "action.relative_joint_target": relative,
        "action.gripper_position": closed,
        "action.gripper_width": commanded[:, 7],
        "goal.position": np.vstack([(np.nan,) * 2, points])[current],
    }
    return {name: column.astype(np.float32) for name, column in numbers.items()} | {
        "action.is_valid": valid,
        "is_first": ticks == ticks[0],
        "is_last": last,
        "is_episode_successful": last & bool(log.verdict and log.verdict.success),
        "pddl_goal": np.full(len(ticks), pddl_goal(log)),
        "goal.hl_prompt": np.full(len(ticks), prompt(log)),
        "goal.action": np.array(["", *(step.instruction for step in log.steps)])[current],
        "goal.hl_question": questions[current],
        "goal.hl_reply": replies[current],
    }
