"""Closed-form hand-eye solutions of camera · board_in_camera = link · board, for all views."""

from typing import NamedTuple

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses

_DRAWS, _DRAWN = 150, 4
_LEVER = 0.3  # Metres that a radian of disagreement counts as.


class Solution(NamedTuple):
    """The camera and the board, each in the frame that holds it."""

    camera: Array
    board: Array

    def predict(self, links: Array) -> Array:
        return poses.inverse(self.camera) @ links @ self.board

    def misses(self, links: Array, boards: Array) -> Array:
        """For each view, a distance that takes in the angle too."""
        difference = (self.predict(links) - boards)[..., :3, :]
        return np.linalg.norm(difference * [*[_LEVER / 2**0.5] * 3, 1], axis=(-2, -1))


def shah(links: Array, boards: Array) -> Solution:
    """Both rotations at once, as the leading singular vectors of a sum of Kronecker products.

    Leading axes are separate problems.
    """
    total = np.einsum("...nac,...nbd->...abcd", links[..., :3, :3], boards[..., :3, :3])
    left, _, right = np.linalg.svd(total.reshape(*total.shape[:-4], 9, 9))
    pair = np.stack([left[..., 0], right[..., 0, :]]).reshape(2, *total.shape[:-4], 3, 3)
    pair *= np.where(np.linalg.det(pair[0]) < 0, -1, 1)[..., None, None]
    camera, board = poses.nearest_rotation(pair)
    return _placed(camera, board, links, boards)


def park(links: Array, boards: Array) -> Solution:
    """The camera's rotation as the one that aligns the axes of the motions between views."""
    first, second = np.triu_indices(len(links), 1)
    moved, seen = (
        poses.turns(each[first] @ poses.inverse(each[second])) for each in (links, boards)
    )
    camera = poses.nearest_rotation(moved.T @ seen)
    board = poses.nearest_rotation((links[:, :3, :3].mT @ camera @ boards[:, :3, :3]).sum(axis=0))
    return _placed(camera, board, links, boards)


def _placed(camera: Array, board: Array, links: Array, boards: Array) -> Solution:
    """The translations that go with two rotations."""
    turns = links[..., :3, :3]
    slopes = np.concatenate([np.broadcast_to(np.eye(3), turns.shape), -turns], axis=-1)
    wanted = links[..., :3, 3] - boards[..., :3, 3] @ camera.mT
    lead = camera.shape[:-2]
    shifts = (np.linalg.pinv(slopes.reshape(*lead, -1, 6)) @ wanted.reshape(*lead, -1, 1))[..., 0]
    return Solution(
        poses.from_parts(shifts[..., :3], camera), poses.from_parts(shifts[..., 3:], board)
    )


def consensus(links: Array, boards: Array) -> tuple[Solution, Array]:
    """The solution that most views agree on, and how far each is from it."""
    drawn = np.random.default_rng(0).random((_DRAWS, len(links))).argsort()[:, :_DRAWN]
    tried = shah(links[drawn], boards[drawn])
    misses = Solution(tried.camera[:, None], tried.board[:, None]).misses(links, boards)
    most = max(round(0.7 * len(links)), _DRAWN)
    missed = misses[np.sort(misses)[:, most - 1].argmin()]
    for _ in range(3):
        kept = missed.argsort()[:most]
        solution = shah(links[kept], boards[kept])
        missed = solution.misses(links, boards)
    return solution, missed
