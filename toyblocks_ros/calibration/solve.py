"""From views to a camera's pose that has been tested on views it was not fitted to."""

from dataclasses import dataclass, replace

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import closed_form, diagnosis, poses
from toyblocks_ros.calibration.format import Quality
from toyblocks_ros.calibration.refine import Fit, Model, refine
from toyblocks_ros.calibration.views import Views
from toyblocks_ros.errors import InputError

FOLDS = 5
_BIAS = 0.1  # Pixels.
_GROSS = 6  # Times the median miss, beyond which a view is kept out of the first fit.
_OUTLIER = 150  # A squared Mahalanobis distance. Sound real views reach 90.
_WORTH = 4  # Log likelihood that a further part of the model has to gain.
_MOST_REJECTED = 0.3
# What is refused.
_SCALE, _HELD_OUT_MM, _UNCERTAINTY_MM, _UNCERTAINTY_DEG = 0.02, 10, 10, 2
_IN_BASE = 0.15
_IN_HAND = 0.8  # Metres from the end effector to whatever it holds.


@dataclass(frozen=True, eq=False)
class Solved:
    """`held_out` predicts each view from a fit that lacked it. `covariance` is the camera's."""

    views: Views
    fit: Fit
    held_out: Array
    kept: Array
    covariance: Array
    disagreement: float | None = None

    @property
    def quality(self) -> Quality:
        views, predicted = self.views[self.kept], self.held_out[self.kept]
        distance, angle = radii(self.covariance + _shared_error(views))
        pixels = views.pixel_errors(predicted) if views.seen else None
        return Quality(
            views=len(views),
            held_out_px=None if pixels is None else round(np.sqrt(2 * np.nanmean(pixels**2)), 3),
            held_out_mm=round(
                1000 * np.sqrt(np.mean(poses.apart(predicted, views.boards)[0] ** 2)), 3
            ),
            uncertainty_mm=round(1000 * distance, 3),
            uncertainty_deg=round(np.degrees(angle), 4),
            solver_disagreement_mm=self.disagreement and round(1000 * self.disagreement, 2),
            board_scale=round(self.fit.scale, 5),
            rejected=self.views.rows[~self.kept].tolist(),
        )


def _shared_error(views: Views) -> Array:
    """A bias of the corner detector is the same in every view, and so shows in no residual."""
    if views.lens is None:
        return np.zeros((6, 6))
    depth, angle = np.median(views.boards[:, 2, 3]), _BIAS / views.lens.matrix[0, 0]
    return np.diag([depth * angle] * 3 + [angle] * 3) ** 2


def radii(covariance: Array) -> tuple[float, float]:
    """A distance and an angle that each hold 97.5% of the twists, and so together 95% or more."""
    draws = np.random.default_rng(0).standard_normal((20_000, 3)) ** 2
    shift, turn = (
        np.sqrt(np.quantile(draws @ np.linalg.eigvalsh(part), 0.975))
        for part in (covariance[:3, :3], covariance[3:, 3:])
    )
    return float(shift), float(turn)


def solve(views: Views, offsets: Array | None = None) -> Solved:
    """Joint offsets are fitted where the views allow it, unless they are given."""
    diagnosis.check_motion(views)
    diagnosis.check_conventions(views)
    if views.sound is not None and views.sound.mean() < 1 - _MOST_REJECTED:
        raise InputError(
            "q_1 to q_7 do not put a Franka's flange where the poses have it. "
            "Correct those columns, or remove them."
        )
    fitter = _Fitter(views, offsets)
    with_offsets = [False, True] if views.axes is not None and offsets is None else [False]
    models = sorted(
        (Model(each, scale) for each in with_offsets for scale in (False, True)), key=sum
    )

    misses = closed_form.consensus(views.links(), views.boards)[1]
    sound = np.ones(len(views), bool) if views.sound is None else views.sound
    kept = sound & (misses <= _GROSS * np.median(misses))
    _check_scale(views, fitter.fit(kept, models[-1]))
    kept = sound & (fitter.cross_validate(kept, models[-1])[1] < _OUTLIER)
    if (~kept).mean() > _MOST_REJECTED:
        raise InputError(
            f"{(~kept).sum()} of {len(views)} views disagree with the rest. "
            "The camera or the board has moved, or the rows fall out of step part of the way down."
        )
    diagnosis.check_motion(views[kept])

    tried = {model: fitter.cross_validate(kept, model) for model in models}
    model = max(models, key=lambda each: tried[each][2][kept].sum() - _WORTH * sum(each))
    fit, links, boards = fitter.fit(kept, model), views[kept].links(), views.boards[kept]
    others = np.array(
        [solver(links, boards).camera for solver in (closed_form.shah, closed_form.park)]
    )
    disagreement = float(poses.apart(others, fit.camera)[0].max())
    # So few views leave the noise itself uncertain. The held-out ones tell by how much.
    fit = replace(fit, covariance=fit.covariance * max(tried[model][1][kept].mean() / 6, 1))
    covariance = fit.covariance[:6, :6]
    solved = Solved(views, fit, tried[model][0], kept, covariance, disagreement)
    check_quality(solved)
    if np.linalg.norm((fit.camera if views.mount == "wrist" else fit.board)[:3, 3]) > _IN_HAND:
        raise InputError(
            f"the {'camera' if views.mount == 'wrist' else 'board'} comes out over {_IN_HAND} m "
            "from the end effector. Check --mount, and that no poses are inverted."
        )
    if views.mount == "fixed" and np.linalg.norm(fit.camera[:3, 3]) < _IN_BASE:
        raise InputError("the camera comes out inside the robot's base. Use --mount wrist.")
    return solved


def check_quality(solved: Solved) -> None:
    quality = solved.quality
    if not quality.held_out_mm <= _HELD_OUT_MM:
        raise InputError(
            f"the held-out error is {quality.held_out_mm:.1f} mm, and the limit {_HELD_OUT_MM}. "
            "Check that the arm was still for each view, that the camera and the board are fixed "
            "firmly, and that the intrinsics are this camera's."
        )
    if not (
        quality.uncertainty_mm <= _UNCERTAINTY_MM and quality.uncertainty_deg <= _UNCERTAINTY_DEG
    ):
        raise InputError(
            f"the camera is only known to {quality.uncertainty_mm:.1f} mm and "
            f"{quality.uncertainty_deg:.1f} degrees; the limits are {_UNCERTAINTY_MM} and "
            f"{_UNCERTAINTY_DEG}. Add views with larger rotations, and the board nearer the camera."
        )


def _check_scale(views: Views, fit: Fit) -> None:
    error, doubt = abs(np.log(fit.scale)), np.sqrt(fit.covariance[-1, -1])
    if error > max(_SCALE, 3 * doubt):
        size = f"about {views.board.square_m * fit.scale:.4f}" if views.board else "wrong"
        raise InputError(
            f"the board is {fit.scale:.1%} of its described size, so the square size is {size}. "
            "Measure the print, and correct `square_m` and `marker_m`."
        )


@dataclass(frozen=True, eq=False)
class _Fitter:
    views: Views
    offsets: Array | None

    def fit(self, chosen: Array, model: Model) -> Fit:
        views = self.views[chosen]
        camera, board = closed_form.shah(views.links(), views.boards)
        offsets = np.zeros(7) if self.offsets is None else self.offsets
        try:
            with np.errstate(over="raise", invalid="raise"):
                return refine(views, Fit(camera, board, offsets), model)
        except (np.linalg.LinAlgError, ValueError, FloatingPointError):
            raise InputError(
                "no pose of the camera fits these views. Check that each row's robot pose belongs "
                "to its view, and the board's description."
            ) from None

    def cross_validate(self, kept: Array, model: Model) -> tuple[Array, Array, Array]:
        """Each view's predicted pose, and `Fit.surprise`, by the kept views of the other folds."""
        views = self.views
        predicted, squares, scores = np.empty(views.boards.shape), *np.empty((2, len(views)))
        for fold in np.unique(views.rows % FOLDS):
            tested = views.rows % FOLDS == fold
            fit = self.fit(kept & ~tested, model)
            predicted[tested] = fit.predict(views[tested])
            squares[tested], scores[tested] = fit.surprise(views[tested])
        return predicted, squares, scores
