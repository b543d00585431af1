"""A fixed camera's pose from a board that lies still, once the wrist camera has placed that."""

from dataclasses import replace

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.calibration.boards import Corners
from toyblocks_ros.calibration.refine import Fit
from toyblocks_ros.calibration.solve import FOLDS, Solved, check_quality
from toyblocks_ros.calibration.views import Views, sighted
from toyblocks_ros.errors import InputError

_MOVED = 1.0  # Pixels by which a view's corners lie off those of the others.
_BIAS = 0.04  # Pixels. The corners along one edge share an error, which the residuals do not show.


def locate_onlooker(views: Views, wrist: Fit) -> Solved:
    if len(views) < FOLDS or views.seen is None:
        raise InputError(
            f"the front camera found the board in only {len(views)} views. "
            "Lay it nearer that camera, where the arm does not hide it."
        )
    pixels = views.seen.pixels[:, views.seen.found.any(axis=0)]
    usual = np.nanmedian(pixels, axis=0)
    kept = np.nanmedian(np.linalg.norm(pixels - usual, axis=2), axis=1) < _MOVED
    if kept.mean() < 0.8:
        raise InputError("the board or the front camera moved during the sweep. Fix both firmly.")
    held_out = np.empty(views.boards.shape)
    for fold in range(FOLDS):
        tested = views.rows % FOLDS == fold
        held_out[tested] = _mean_view(views, kept & ~tested)[0]
    seen, spread = _mean_view(views, kept)

    assert views.board is not None
    middle = poses.applied(seen, views.middle[None])
    true = seen.copy()
    true[:3, 3] *= wrist.scale
    # The camera's twist for a twist of the board as seen, and for each of the wrist's unknowns.
    back = np.linalg.inv(poses.carried(np.eye(4), middle)[0])
    slopes = np.zeros((6, len(wrist.covariance)))
    slopes[:, 6:12], slopes[:3, -1] = poses.carried(seen, np.zeros((1, 3)))[0], -seen[:3, 3]
    covariance = back @ spread @ back.T + slopes @ wrist.covariance @ slopes.T
    fit = replace(wrist, camera=wrist.board @ poses.inverse(true))
    solved = Solved(views, fit, held_out, kept, covariance)
    check_quality(solved)
    return solved


def _mean_view(views: Views, chosen: Array) -> tuple[Array, Array]:
    """The board's pose by the mean corners, and its covariance.

    What error remains is the same in every frame, so more frames do not lessen it.
    """
    assert views.seen and views.board and views.lens
    found = views.seen.found[chosen]
    ids = np.flatnonzero(found.sum(axis=0) >= found.sum(axis=0).max() / 3)
    corners = Corners(ids, np.nanmean(views.seen.pixels[chosen][:, ids], axis=0))
    boards, seen = sighted(views.board, views.lens, [corners])
    missed = replace(views[:1], seen=seen).pixel_errors(boards)
    variance = np.nansum(missed**2) / (2 * seen.found.sum() - 6)
    return boards[0], (variance + _BIAS**2) * seen.spread[0]
