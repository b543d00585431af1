"""Learning the front camera's error from the blocks that the robot places.

The fingers centre a block along their travel, so what the camera finds amiss in that direction is
its own error. Without this, a reset would place such blocks again and again.
"""

from collections import deque

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.world.orientations import about_z

_MIDDLE = np.array([0.5, 0.0, 0.0])
_LEVER = 0.25  # A turn is counted by how far it moves a point this far from the middle.
_MOST = 0.008
_PRIOR = 0.4


class CameraBias:
    def __init__(self) -> None:
        self._samples = deque[list[float]](maxlen=60)
        self._bias = np.zeros(3)

    def add(self, placed: Array, seen: Array, travel: Array) -> Array:
        """The next correction, from where a block was put and was `seen` with the last."""
        row = np.append(travel[:2], np.cross(placed - _MIDDLE, travel)[2] / _LEVER)
        self._samples.append([*row, (placed - seen) @ travel + row @ self._bias])
        rows, amounts = np.hsplit(np.array(self._samples), [3])
        solved = np.linalg.solve(rows.T @ rows + _PRIOR * np.eye(3), rows.T @ amounts)
        self._bias = solved.ravel().clip(-_MOST, _MOST)
        correction, turn = np.eye(4), about_z(self._bias[2] / _LEVER)
        correction[:3, :3], correction[:3, 3] = (
            turn,
            _MIDDLE - turn @ _MIDDLE + (*self._bias[:2], 0),
        )
        return correction
