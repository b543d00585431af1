"""Refusing views that cannot give a calibration, with the likely cause."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.calibration.closed_form import consensus
from toyblocks_ros.calibration.views import Views
from toyblocks_ros.errors import InputError

MIN_VIEWS = 8
_LEAST_TURN = np.radians(4)  # Root mean square, about each of two axes.
_SUSPECT = 0.01  # Metres. Views that agree better than this are as declared.
_MOST_SHIFT = 3


def check_motion(views: Views) -> None:
    distinct = len(np.unique(poses.to_rows(views.hands).round(2), axis=0)) if len(views) else 0
    if distinct < MIN_VIEWS:
        raise InputError(
            f"too few poses: {distinct} different ones show the board, and {MIN_VIEWS} are needed. "
            "Take 15 or more, turning the gripper by 20 degrees or more about different axes."
        )
    rotations = views.hands[:, :3, :3]
    turns = poses.turns(rotations @ poses.nearest_rotation(rotations.sum(axis=0)).T)
    _, sizes, axes = np.linalg.svd(turns / len(views) ** 0.5, full_matrices=False)
    if sizes[0] < _LEAST_TURN:
        raise InputError(
            f"the poses are too similar: the gripper turns by only {np.degrees(sizes[0]):.1f} "
            "degrees. Add poses that rotate it by 20 degrees or more about two different axes."
        )
    if sizes[1] < _LEAST_TURN:
        used = "xyz"[np.abs(axes[0]).argmax()]
        raise InputError(
            f"the poses are too similar: the gripper only rotates about one axis, near the base's "
            f"{used}. Add poses that tilt it by 20 degrees or more about "
            f"{' and '.join(axis for axis in 'xyz' if axis != used)}."
        )


def check_conventions(views: Views) -> None:
    """Try the usual mistakes, and name one that makes the views agree."""
    if np.median(views.boards[:, 2, 3]) <= 0:
        raise InputError(
            "the board lies behind the camera, so its poses are inverted. "
            "Give the board in the camera's optical frame, and the end effector in the base."
        )
    if (declared := _disagreement(views)) < _SUSPECT:
        return
    best, cause = min((_disagreement(other), cause) for cause, other in _misreadings(views))
    if best < declared / 2.5 and best < 3 * _SUSPECT:
        raise InputError(cause)


def _disagreement(views: Views) -> float:
    return float(np.quantile(consensus(views.links(), views.boards)[1], 0.7))


def _w_first(each: Array) -> Array:
    rows = poses.to_rows(each)
    return poses.from_rows(np.hstack([rows[:, :3], np.roll(rows[:, 3:], -1, axis=1)]))


def _misreadings(views: Views) -> Iterator[tuple[str, Views]]:
    hands, boards = views.hands, views.boards
    other = "wrist" if views.mount == "fixed" else "fixed"
    # An inverted pose on either side fits the other mount equally well.
    either = "the robot's poses" if views.seen else "the robot's or the board's poses"
    yield (
        f"the views fit --mount {other}, not {views.mount}. Change --mount, or else {either} are "
        "inverted: give the end effector in the base"
        + ("." if views.seen else ", and the board in the camera."),
        replace(views, hands=poses.inverse(hands)),
    )
    order = "quaternions seem to have w first. Give them as x, y, z, w."
    yield f"the robot's {order}", replace(views, hands=_w_first(hands))
    if not views.seen:
        yield f"the board's {order}", replace(views, boards=_w_first(boards))
        yield f"all {order}", replace(views, hands=_w_first(hands), boards=_w_first(boards))
    for shift in (*range(-_MOST_SHIFT, 0), *range(1, _MOST_SHIFT + 1)):
        paired = np.flatnonzero(np.isin(views.rows + shift, views.rows))
        if len(paired) >= MIN_VIEWS - 2:
            theirs = hands[np.searchsorted(views.rows, views.rows[paired] + shift)]
            yield (
                f"the rows are out of step: each view fits the robot's pose {abs(shift)} "
                f"{'further down' if shift > 0 else 'further up'}. Shift the robot's columns.",
                replace(views[paired], hands=theirs),
            )
