"""Choosing the poses of a sweep: those that tell most for their time, along clear paths."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.calibration.closed_form import shah
from toyblocks_ros.calibration.outlines import outlines, painted
from toyblocks_ros.calibration.refine import Fit, slopes_of
from toyblocks_ros.calibration.views import Views
from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.motion.paths import sweep, trace
from toyblocks_ros.motion.poses import pose_at
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.envelope import Envelope
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.sweep.job import Sweep
from toyblocks_ros.world.optics import View

_HIGHER_TABLE = 0.05  # Always allowed for, since a wrong square size puts the board too low.
_MARGIN = 0.015  # For the arm's lag, and the first estimate's error.
_NOD = np.radians(10)
_NOD_AXES = np.array(
    [
        [1, 0, 0.5],
        [0, 1, -0.5],
        [-1, 0, -0.5],
        [0, -1, 0.5],
        [0, 0, 1.5],
        [0, 0, -1.5],
        [0.5, 0.5, 1],
        [0.5, -0.5, -1],
    ]
)
_TILT, _ROLL = np.radians(38), np.radians(60)
_NEAR_START = np.array([0.9, 1, 0.9, 1, 1.2, 1.2, 1.5])  # For each joint.
_CANDIDATES = 300
_NOISE = np.array([0.0005] * 3 + [0.002] * 3)
_STOP = 30  # Ticks that a capture costs.
_AGREE = 0.03


class Planner:
    """At first it knows neither camera nor board, and only nods about where the arm was left."""

    def __init__(self, job: Sweep) -> None:
        self._job, self._arm = job, Kinematics()
        self._rng = np.random.default_rng([job.plan.seed, 5])
        self._envelope: Envelope = job.envelope(_HIGHER_TABLE + _MARGIN)

    def way(self, start: Array, end: Array) -> Array | None:
        path = sweep(start[:7], end[:7])
        return None if self._envelope.obstacle(start, path, holding=False) else path

    def rise(self, joints: Array) -> Array:
        """Straight up, until there is room to nod. A held board then dips no lower than it was."""
        start = pose_at(self._arm, joints)
        for height in np.arange(0.06 * self._job.held, 0.3, 0.02):
            path = trace(self._arm, joints, np.array([start, start + (0, 0, height, 0, 0, 0)]), 0)
            if path is None or self._envelope.obstacle(joints, path, holding=False):
                break
            nods = list(self.nods(path[-1]))
            clear = not any(self._envelope.breaches(each, holding=False) for each in nods)
            if clear and len(nods) >= len(_NOD_AXES) - 2:
                return path
        raise ToyblocksError(
            "the arm has no room to move from there. Guide it to 20 cm over the middle of the table"
        )

    def nods(self, joints: Array) -> Iterator[Array]:
        """Small turns about the fingers."""
        pivot = poses.from_twist(np.array([0, 0, fr3.PINCH, 0, 0, 0]))
        for axis in _NOD_AXES:
            turn = (
                pivot @ poses.from_twist(np.append([0, 0, 0], _NOD * axis)) @ poses.inverse(pivot)
            )
            end = self._arm.inverse(self._arm.forward(joints) @ turn, joints)
            if end is not None and np.abs(end - joints[:7]).max() < 6 * _NOD:
                yield end

    def next_poses(self, views: Views, start: Array, here: Array, count: int) -> list[Array]:
        """A tour from `here`, of poses near `start` that add most to what the views tell."""
        fit = self._estimate(views)
        candidates, worth = self._candidates(views, fit, start)
        information = np.diag([1.0] * 12 + [1e4] * 5 + [1e4]) + _told(fit, views).sum(axis=0)
        told = _told(fit, candidates) * worth[:, None, None]
        assert candidates.joints is not None
        tour: list[Array] = []
        left = np.ones(len(candidates), bool)
        while len(tour) < count and left.any():
            gains = np.linalg.slogdet(information + told)[1] - np.linalg.slogdet(information)[1]
            ticks = _STOP + np.abs(candidates.joints - here[:7]).max(axis=1) / fr3.DT
            left[best := int(np.where(left, gains / ticks, -1).argmax())] = False
            if self.way(here, candidates.joints[best]) is not None:
                tour.append(here := candidates.joints[best])
                information += told[best]
        return tour

    def _estimate(self, views: Views) -> Fit:
        """The camera and the board, roughly. From now on the paths allow for that board."""
        job, solution = self._job, shah(views.links(), views.boards)
        if np.median(solution.misses(views.links(), views.boards)) > _AGREE:
            raise ToyblocksError(
                "the board does not move in the image as the arm does. Check --board-in, the "
                "board's size, and that the rig file has the cameras the right way round"
            )
        outline = job.board.outline
        if job.held:
            wider = outline + np.sign(outline - outline.mean(axis=0)) * 2 * _MARGIN
            box = np.vstack([wider + (0, 0, side * 2 * _MARGIN) for side in (-1, 1)])
            self._envelope = job.envelope(
                _HIGHER_TABLE + _MARGIN, poses.applied(solution.board, box)
            )
        else:
            top = poses.applied(solution.board, outline)[:, 2].max()
            self._envelope = job.envelope(max(top - job.rig.table.height, _HIGHER_TABLE) + _MARGIN)
        return Fit(*solution)

    def _candidates(self, views: Views, fit: Fit, start: Array) -> tuple[Views, Array]:
        """Views that the arm can take, and the share of the board that each shows."""
        boards = self._wanted(views)
        links = fit.camera @ boards @ poses.inverse(fit.board)
        hands, shown = views.links(links), self._shown(views, fit, boards)
        found = {}
        for index in np.flatnonzero(shown >= (0.6 if self._job.board.kind == "charuco" else 1)):
            guess = start[:7] + self._rng.uniform(-0.5, 0.5) * np.array([-1, 0, 1, 0, 0, 0, 0])
            joints = self._arm.inverse(hands[index], guess)
            near = joints is not None and (np.abs(joints - start[:7]) < _NEAR_START).all()
            if near and joints is not None and not self._envelope.breaches(joints, holding=False):
                found[index] = joints
        rows, each = np.array(list(found), int), np.reshape(list(found.values()), (-1, 7))
        axes = np.reshape([self._arm.axes(joints) for joints in each], (-1, 7, 6))
        taken = Views(views.mount, rows, hands[rows], boards[rows], each, axes, board=views.board)
        return taken, shown[rows]

    def _wanted(self, views: Views) -> Array:
        """Poses of the board in the camera: near the image's middle, tilted and turned."""
        assert views.lens is not None
        rng, board, lens = self._rng, self._job.board, views.lens.pinhole
        first = views.boards[0]
        centre = poses.applied(first, views.middle[None])[0]
        if self._job.held:
            middles = centre + rng.uniform(-0.12, 0.12, (_CANDIDATES, 3))
        else:
            filling = board.size.max() * lens.fx / (0.45 * lens.width)
            pixels = rng.uniform((0.3, 0.2), (0.7, 0.5), (_CANDIDATES, 2)) * (
                lens.width,
                lens.height,
            )
            depths = rng.uniform(1, 1.6, (_CANDIDATES, 1)) * max(filling, 0.26)
            middles = View(lens, np.eye(4)).rays(pixels) * depths
        rays = middles / np.linalg.norm(middles, axis=1, keepdims=True)
        axes = np.cross(first[:3, 2], rays)
        facing = axes / np.sinc(np.arccos((rays @ first[:3, 2]).clip(-1, 1)) / np.pi)[:, None]
        bearing, tilt = (
            rng.uniform(0, 2 * np.pi, _CANDIDATES),
            _TILT * rng.random(_CANDIDATES) ** 0.4,
        )
        turns = (
            Rotation.from_rotvec(facing)
            * Rotation.from_matrix(first[:3, :3])
            * Rotation.from_rotvec(np.outer(rng.uniform(-_ROLL, _ROLL, _CANDIDATES), (0, 0, 1)))
            * Rotation.from_rotvec(
                np.transpose([np.cos(bearing), np.sin(bearing), 0 * tilt] * tilt)
            )
        )
        return poses.from_parts(middles - turns.apply(views.middle), turns.as_matrix())

    def _shown(self, views: Views, fit: Fit, boards: Array) -> Array:
        """The share of the board that is in the image, and not behind the fingers."""
        assert views.lens is not None and views.joints is not None
        board, lens = self._job.board, views.lens.pinhole
        shapes = []
        if not self._job.held:
            mounted = View(lens, views.hands[0] @ fit.camera)
            shapes = outlines(mounted, np.append(views.joints[0], fr3.OPEN))
        hidden = painted(shapes, [1] * len(shapes), (lens.width, lens.height), lens.width // 60)
        hidden[[0, -1]] = hidden[:, [0, -1]] = 1
        points = poses.applied(boards, np.vstack([board.points, board.outline]))
        pixels = View(lens, np.eye(4)).project(points).clip(0, (lens.width - 1, lens.height - 1))
        return 1 - hidden[pixels[..., 1].astype(int), pixels[..., 0].astype(int)].mean(axis=1)


def _told(fit: Fit, views: Views) -> Array:
    """Each view's Fisher information about the poses, the joint offsets and the board's scale."""
    slopes = slopes_of(fit, views) / _NOISE[:, None]
    return slopes.mT @ slopes
