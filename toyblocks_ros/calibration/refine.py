"""Refining a hand-eye solution on the corners, with the errors of robot and camera both modelled.

Least squares on pixels takes the robot's poses as exact. Where they are the larger error, it moves
the camera to hide them. Here each view's covariance is a sum of known shapes, whose sizes are
estimated with the poses by restricted maximum likelihood. Views are weighted as Student's t.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.calibration.closed_form import Solution
from toyblocks_ros.calibration.views import Views

FITTED_JOINTS = slice(1, 6)  # An offset of joint 1 or 7 looks like a turn of the camera or board.
_USUAL_OFFSET = np.radians(0.5)
_TAILS = 8.0  # Degrees of freedom.
_ROUNDS = 60
_FLOOR = 1e-12  # Of a variance, so that exact data stay solvable.


class Model(NamedTuple):
    """What is fitted besides the two poses."""

    offsets: bool = False
    scale: bool = False


@dataclass(frozen=True, eq=False)
class Fit:
    """`scale` is the board's true size over its described one.

    `covariance` begins with the camera's twist and the board's, each in its own frame.
    """

    camera: Array
    board: Array
    offsets: Array = field(default_factory=lambda: np.zeros(7))
    scale: float = 1.0
    variances: Array = field(default_factory=lambda: np.zeros(0))
    covariance: Array = field(default_factory=lambda: np.zeros((12, 12)))

    def hands(self, views: Views) -> Array:
        """The end effector's poses, with each joint turned by its offset."""
        hands = views.hands
        for joint in np.flatnonzero(self.offsets)[::-1] if views.axes is not None else ():
            assert views.axes is not None
            anchor, axis = views.axes[:, joint, :3], views.axes[:, joint, 3:]
            turn = poses.from_twist(np.hstack([0 * axis, axis * self.offsets[joint]]))
            turn[:, :3, 3] = anchor - (turn[:, :3, :3] @ anchor[..., None])[..., 0]
            hands = turn @ hands
        return hands

    def predict(self, views: Views) -> Array:
        """The board in the camera, where one of the described size would look the same."""
        predicted = Solution(self.camera, self.board).predict(views.links(self.hands(views)))
        predicted[:, :3, 3] /= self.scale
        return predicted

    def surprise(self, views: Views) -> tuple[Array, Array]:
        """For views that were not fitted: squared Mahalanobis distances, and log likelihoods."""
        errors, slopes, shapes = _linearised(self, views)
        spread = np.tensordot(self.variances, shapes, 1) + slopes @ self.covariance @ slopes.mT
        squares = _squares(errors, np.linalg.inv(spread))
        tails = (_TAILS + 6) * np.log1p(squares / _TAILS)
        return squares, -(np.linalg.slogdet(spread)[1] + tails) / 2


def refine(views: Views, start: Fit, model: Model) -> Fit:
    free = np.array([True] * 12 + [model.offsets] * 5 + [model.scale])
    prior = np.zeros(18)
    prior[12:17] = _USUAL_OFFSET**-2
    fit, weights = start, np.ones(len(views))
    for _ in range(_ROUNDS):
        errors, slopes, shapes = _linearised(fit, views)
        slopes, variances = slopes[..., free], fit.variances
        if not len(variances):
            variances = _first_variances(errors, shapes)
        precisions = np.linalg.inv(np.tensordot(variances, shapes, 1))
        weighted = precisions * weights[:, None, None] @ slopes
        covariance = np.linalg.inv((slopes.mT @ weighted).sum(axis=0) + np.diag(prior[free]))
        pull = np.zeros(18)
        pull[12:17] = -fit.offsets[FITTED_JOINTS] * prior[12:17]
        step = np.zeros(18)
        step[free] = covariance @ (np.einsum("nip,ni->p", weighted, errors) + pull[free])
        step /= max(abs(step[17]) / 0.2, 1)  # The scale is far from linear.

        left = errors - slopes @ step[free]
        explained = slopes @ covariance @ slopes.mT
        squares = _squares(left, precisions) + np.einsum("nij,nji->n", precisions, explained)
        weights = (_TAILS + 6) / (_TAILS + squares)
        pulls = (precisions @ left[..., None])[..., 0]
        found = np.einsum("n,ni,knij,nj->k", weights, pulls, shapes, pulls)
        room = precisions - weights[:, None, None] * precisions @ explained @ precisions
        ratios = found / np.einsum("nij,knji->k", room, shapes).clip(1e-30)
        whole = np.zeros((18, 18))
        whole[np.ix_(free, free)] = covariance
        fit = replace(
            _stepped(fit, step),
            variances=(variances * ratios.clip(0.01, 100)).clip(_FLOOR),
            covariance=whole,
        )
        if (np.abs(step[free]) < 0.01 * np.sqrt(covariance.diagonal())).all() and (
            np.abs(ratios - 1) * np.einsum("k,nij,knji->k", variances, room, shapes) < 0.05
        ).all():
            break
    return fit


def _squares(errors: Array, precisions: Array) -> Array:
    return np.einsum("ni,nij,nj->n", errors, precisions, errors)


def _first_variances(errors: Array, shapes: Array) -> Array:
    """Each shape as large as it could be alone, so that none is ruled out from the start."""
    sizes = np.einsum("knii->ki", shapes).reshape(-1, 2, 3).sum(axis=2)
    seen = (errors**2).reshape(-1, 2, 3).sum(axis=(0, 2))
    return (seen / sizes.clip(1e-30)).min(axis=1).clip(_FLOOR)


def _stepped(fit: Fit, step: Array) -> Fit:
    offsets = fit.offsets.copy()
    offsets[FITTED_JOINTS] += step[12:17]
    camera, board = poses.from_twist(step[:12].reshape(2, 6))
    return Fit(fit.camera @ camera, fit.board @ board, offsets, fit.scale * np.exp(step[17]))


def _in_camera(fit: Fit, views: Views) -> tuple[Array, Array, Array, Array]:
    """The board's pose and its middle, and the poses of the robot's base and end effector."""
    predicted, hands = fit.predict(views), fit.hands(views)
    base = poses.inverse(fit.camera if views.mount == "fixed" else hands @ fit.camera)
    return predicted, poses.applied(predicted, views.middle[None])[:, 0], base, base @ hands


def slopes_of(fit: Fit, views: Views) -> Array:
    """How the board's twist in each view (n, 6, 18) goes with the unknowns."""
    predicted, middle, base, _ = _in_camera(fit, views)
    slopes = np.zeros((len(views), 6, 18))
    slopes[..., :6] = -poses.carried(np.eye(4), middle)
    slopes[..., 6:12] = poses.carried(predicted, middle)
    if views.axes is not None:
        anchors, axes = views.axes[:, FITTED_JOINTS, :3], views.axes[:, FITTED_JOINTS, 3:]
        screws = np.concatenate([np.cross(anchors, axes), axes], axis=-1)
        sign = 1 if views.mount == "fixed" else -1
        slopes[..., 12:17] = sign * poses.carried(base, middle) @ screws.mT
    slopes[:, :3, 17] = -predicted[:, :3, 3]
    return slopes


def _linearised(fit: Fit, views: Views) -> tuple[Array, Array, Array]:
    """The errors (n, 6), their slopes, and the shapes of noise (kinds, n, 6, 6)."""
    predicted, middle, _, hands = _in_camera(fit, views)
    robot = poses.carried(hands, middle)
    depth = np.hstack([middle, 0 * middle])[..., None]
    shapes = [each @ each.mT for each in (robot[..., :3], robot[..., 3:], depth)]
    turned = np.broadcast_to(np.diag([0.0, 0, 0, 1, 1, 1]), (len(views), 6, 6))
    shapes.append(views.seen.spread if views.seen else turned)
    return views.errors(predicted), slopes_of(fit, views), np.array(shapes)
