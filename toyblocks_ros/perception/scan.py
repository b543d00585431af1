"""A depth frame made ready for search: levelled to the table, with the robot blanked out."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot.devices import Frame
from toyblocks_ros.world.optics import View
from toyblocks_ros.world.table import CORNERS, Table

_WIDTH = 640  # Stereo depth holds little detail beyond this.
_RAISED = 0.012
_ROBOT_MARGIN = 0.008
_BLOCKED = 0.01  # The depth given to the robot's pixels: in front of everything.


class Scan:
    """`depth` and `height` are in metres, NaN where there is no reading, as seen by `view`.

    `colour_view` is the same levelled pose for the full-size colour image. `raised` indexes the
    flattened pixels that stand above the table, and `points` (n, 3) are those in the base frame.
    """

    def __init__(
        self,
        frame: Frame,
        view: View,
        table: Table,
        robot: Sequence[tuple[Array, Array, Array]] = (),
    ) -> None:
        stride = max(1, frame.intrinsics.width // _WIDTH)
        lens = frame.intrinsics.every(stride)
        millimetres = cv2.medianBlur(np.ascontiguousarray(frame.depth[::stride, ::stride]), 3)
        self.depth = np.where(millimetres > 0, millimetres * np.float32(0.001), np.float32(np.nan))
        self.table = table
        self.view = View(lens, _levelled(View(lens, view.pose), self.depth, table))
        self.colour_view = View(frame.intrinsics, self.view.pose)

        slope = self.view.pose[2, :3] @ np.linalg.inv(lens.matrix)
        rows, columns = (
            np.arange(lens.height) * slope[1] + slope[2],
            np.arange(lens.width) * slope[0],
        )
        rise = np.add.outer(rows.astype(np.float32), columns.astype(np.float32))
        self.height = self.depth * rise + np.float32(self.view.origin[2])

        raised = np.flatnonzero(self.height > table.height + _RAISED)
        pixels = np.stack(np.divmod(raised, lens.width)[::-1], axis=1)
        points = self.view.origin + self.view.rays(pixels) * self.depth.flat[raised][:, None]
        blocked = ~table.holds(points[:, 0], points[:, 1], inset=-0.02)
        for centre, axes, half in robot:
            rest = np.flatnonzero(~blocked)
            inside = np.abs((points[rest] - centre) @ axes) < half + _ROBOT_MARGIN
            blocked[rest[inside[:, 0] & inside[:, 1] & inside[:, 2]]] = True
        over_table = table.holds(points[:, 0], points[:, 1], inset=-0.02)
        self.depth.flat[raised[blocked & over_table]] = _BLOCKED
        self.height.flat[raised[blocked & over_table]] = np.nan
        self.raised, self.points = raised[~blocked], points[~blocked]

    def around(self, centre: Array, edge: float, at_most: int) -> tuple[Array, Array]:
        """Rays and depths of up to about `at_most` pixels that cover a cube of that size."""
        lens, corners = self.view.intrinsics, self.view.project(centre + CORNERS * edge)
        left, top = np.maximum(np.floor(corners.min(axis=0)), 0).astype(int)
        right, bottom = np.minimum(corners.max(axis=0) + 1, (lens.width, lens.height)).astype(int)
        rows, columns = np.mgrid[top : max(top, bottom), left : max(left, right)].reshape(2, -1)
        # A slanted lattice, so that no row or column is skipped and edges stay sharp.
        kept = (columns + 7 * rows) % max(1, round(len(rows) / at_most)) == 0
        pixels = np.stack([columns[kept], rows[kept]], axis=1)
        return self.view.rays(pixels), self.depth[rows[kept], columns[kept]]


def table_mismatch(frame: Frame, view: View, table: Table) -> tuple[float, float] | None:
    """How much higher than declared a frame shows the table's middle, and how tilted, if at all."""
    plane = _table_plane(view, np.where(frame.depth > 0, frame.depth / 1000, np.nan), table)
    if plane is None:
        return None
    middle = np.array([np.mean(table.x), np.mean(table.y)]) - view.origin[:2]
    return float(plane[:2] @ middle + plane[2] - table.height), float(
        np.arctan(np.hypot(*plane[:2]))
    )


def _table_plane(view: View, depth: Array, table: Table) -> Array | None:
    """The table's slopes along x and y, and its height under the camera."""
    rows, columns = np.mgrid[: depth.shape[0] : 5, : depth.shape[1] : 5].reshape(2, -1)
    rays = view.rays(np.stack([columns, rows], axis=1))
    points = view.origin + rays * depth[rows, columns][:, None]
    points = points[table.holds(points[:, 0], points[:, 1], inset=0.01)]
    basis = np.column_stack([points[:, :2] - view.origin[:2], np.ones(len(points))])
    plane = np.array([0, 0, table.height])
    for band in (0.03, 0.015, 0.008, 0.006):
        near = np.abs(basis @ plane - points[:, 2]) < band
        if near.sum() < 300:
            return None
        plane = np.linalg.solve(basis[near].T @ basis[near], basis[near].T @ points[near, 2])
    return plane


def _levelled(view: View, depth: Array, table: Table) -> Array:
    """The camera's pose, with pitch, roll and height corrected by the table that it sees."""
    if (plane := _table_plane(view, depth, table)) is None:
        return view.pose
    normal = np.array([-plane[0], -plane[1], 1]) / np.hypot(1, np.hypot(plane[0], plane[1]))
    pose = view.pose.copy()
    pose[:3, :3] = Rotation.from_rotvec(np.cross(normal, [0, 0, 1])).as_matrix() @ pose[:3, :3]
    pose[2, 3] = table.height + (view.origin[2] - plane[2]) * normal[2]
    return pose
