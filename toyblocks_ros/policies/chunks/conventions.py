"""The one place where the rig's values become a policy's, and its actions become joint targets."""

from string import Template
from typing import NamedTuple

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.policies import pictures
from toyblocks_ros.policies.settings import ActionSettings
from toyblocks_ros.policies.wire.endpoint import Message
from toyblocks_ros.robot import fr3

PLAY, FINISHED = 1, -1
_MOST_HASTE = 3  # Times a joint's top speed. The guard slows anything less.


class Observation(NamedTuple):
    """Frames and point are 640x360, `joints` is the rig's eight, and `mode` the play mode."""

    front: Array
    wrist: Array
    joints: Array
    mode: float
    instruction: str
    point: Array | None
    word: list[str]


class BadActions(ValueError):
    """A reply that cannot be what the card declares."""


def request_for(seen: Observation, settings: ActionSettings, metadata: Message) -> Message:
    keys, width = settings.keys, float(np.clip(seen.joints[7], 0, fr3.OPEN))
    by_angle = settings.gripper.state == "angle"
    gripper = max(fr3.finger_angle(width), 0) if by_angle else 1 - width / fr3.OPEN
    state = np.array([*seen.joints[:7], gripper, *[seen.mode] * settings.play_mode], np.float32)
    u, v = ("", "") if seen.point is None else seen.point.round().astype(int)
    prompt = Template(settings.prompt).substitute(
        instruction=seen.instruction, u=u, v=v, word=" ".join(seen.word)
    )
    values = {keys.state: state, keys.joints: state[:7], keys.gripper: state[7:]}
    for key, frame in ((keys.front, seen.front), (keys.wrist, seen.wrist)):
        values[key] = _image(frame, settings)
    values[keys.point] = np.full(2, np.nan) if seen.point is None else seen.point
    if keys.heatmap:
        heatmap = pictures.heatmap(seen.point, metadata.get("target_sigma", pictures.SIGMA))
        values[keys.heatmap] = pictures.zoom(heatmap, settings.crop, smooth=False)
    request: Message = {key: value for key, value in values.items() if key}
    if settings.images != "batched":
        return request | {keys.prompt: prompt.rstrip(" ,")}
    batch = {key: value[None, None] for key, value in request.items()}
    return batch | {keys.prompt: [prompt.rstrip(" ,")], "steps": settings.steps}


def _image(frame: Array, settings: ActionSettings) -> Array:
    if settings.images == "batched":
        return pictures.zoom(pictures.planes(pictures.squash(frame)), settings.crop, smooth=True)
    return pictures.letterbox(frame) if settings.images == "letterboxed" else frame


def targets_from(reply: Message, joints: Array, settings: ActionSettings) -> Array:
    """Rows of the rig's eight joints and the play mode, for actions that began at `joints`."""
    actions = _actions(reply, settings)
    if settings.kind == "absolute":
        arm = _absolute(actions[:, :7], joints[:7])
    else:
        arm = _summed(actions[:, :7], joints[:7], settings)
    closedness = _closedness(actions, settings)
    if np.abs(closedness - 0.5).max() > 1.5:
        raise BadActions("the gripper's actions lie far outside the card's `open` and `closed`")
    width = fr3.OPEN * (
        1 - closedness.clip(0, 1) if settings.gripper.gradual else closedness <= 0.5
    )
    mode = actions[:, 8].clip(-1, 1).round() if settings.play_mode else np.full(len(arm), PLAY)
    return np.column_stack([arm, width, mode])


def gripper_is_undecided(reply: Message, settings: ActionSettings) -> bool:
    """As when a server says 0 for open, and the card has -1 and 1."""
    closedness = _closedness(_actions(reply, settings), settings)
    return not settings.gripper.gradual and bool(np.abs(closedness - 0.5).max() < 0.05)


def _closedness(actions: Array, settings: ActionSettings) -> Array:
    opened, closed = settings.gripper.open, settings.gripper.closed
    return (actions[:, 7] - opened) / (closed - opened)


def _absolute(targets: Array, start: Array) -> Array:
    if np.abs(targets).max() > 2 * np.pi:
        raise BadActions(f"joint targets reach {np.abs(targets).max():.0f}, and so are not radians")
    if np.linalg.norm(targets[0]) < np.linalg.norm(targets[0] - start):  # No pose is near zero.
        raise BadActions("the card has `kind: absolute`, but they look like deltas or velocities")
    return targets


def _summed(actions: Array, start: Array, settings: ActionSettings) -> Array:
    if np.linalg.norm(actions[0] - start) < 0.2 * np.linalg.norm(start):
        raise BadActions(f"the card has `kind: {settings.kind}`, but they look like joint angles")
    limit, seconds = settings.limit or np.inf, 1 / settings.rate
    steps = actions.clip(-limit, limit) * settings.scale
    steps *= seconds if settings.kind == "velocity" else 1
    if (haste := np.abs(steps / seconds / fr3.MAX_SPEED).max()) > _MOST_HASTE:
        raise BadActions(f"they ask for {haste:.0f} times the arm's top speed, so `scale` is wrong")
    return start + np.cumsum(steps, axis=0)


def _actions(reply: Message, settings: ActionSettings) -> Array:
    try:
        actions = np.asarray(reply["actions"], float)
    except (KeyError, TypeError, ValueError):
        raise BadActions("the reply has no array of numbers called `actions`") from None
    given, columns = actions.shape, 8 + settings.play_mode
    if actions.ndim == 3 and actions.shape[1] == 1:
        actions = actions[:, 0]
    least = 1 if settings.may_be_shorter else settings.steps
    if actions.ndim != 2 or actions.shape[1] != columns or len(actions) < least:
        raise BadActions(
            f"the actions have shape {given}, but by `steps` and `play_mode` the card expects "
            f"{settings.steps} rows of {columns}"
        )
    if not np.isfinite(actions := actions[: settings.steps]).all():
        raise BadActions("the actions hold a value that is not finite")
    return actions
