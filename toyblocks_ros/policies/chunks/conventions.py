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
    return pictures.letterbox(frame, pictures.SIDE) if settings.images == "letterboxed" else frame


def targets_from(reply: Message, joints: Array, settings: ActionSettings) -> Array:
    """Rows of the rig's eight joints and the play mode, for actions that began at `joints`."""
    actions = _actions(reply, settings)
    arm = actions[:, :7]
    # No pose of the FR3 is near zero, and no step is near a pose.
    is_pose = np.linalg.norm(arm[0] - joints[:7]) < np.linalg.norm(arm[0])
    if settings.kind == "absolute" and np.abs(arm).max() > 2 * np.pi:
        raise BadActions(f"joint targets reach {np.abs(arm).max():.0f}, and so are not radians")
    if is_pose != (settings.kind == "absolute"):
        found = "joint angles" if is_pose else "deltas or velocities"
        raise BadActions(f"the card has `kind: {settings.kind}`, but the actions look like {found}")
    if settings.kind != "absolute":
        limit = settings.limit or np.inf
        step = settings.scale / (settings.rate if settings.kind == "velocity" else 1)
        arm = joints[:7] + np.cumsum(arm.clip(-limit, limit) * step, axis=0)
    opened, closed = settings.gripper.open, settings.gripper.closed
    width = np.where((actions[:, 7] - opened) / (closed - opened) > 0.5, 0, fr3.OPEN)
    mode = actions[:, 8].clip(-1, 1).round() if settings.play_mode else np.full(len(arm), PLAY)
    return np.column_stack([arm, width, mode])


def _actions(reply: Message, settings: ActionSettings) -> Array:
    try:
        actions = np.asarray(reply["actions"], float)
    except (KeyError, TypeError, ValueError):
        raise BadActions("the reply has no array of numbers called `actions`") from None
    given, columns = actions.shape, 8 + settings.play_mode
    if actions.ndim == 3 and actions.shape[1] == 1:
        actions = actions[:, 0]
    if actions.ndim != 2 or actions.shape[1] != columns or len(actions) < settings.steps:
        raise BadActions(
            f"the actions have shape {given}, but by `steps` and `play_mode` the card expects "
            f"{settings.steps} rows of {columns}"
        )
    if not np.isfinite(actions := actions[: settings.steps]).all():
        raise BadActions("the actions hold a value that is not finite")
    return actions
