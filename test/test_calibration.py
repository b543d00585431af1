"""The solver: on recorded real data, on made-up data with a known answer, and on bad data."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from made_up_views import FIXED, NOTHING, WRIST, made_up

from toyblocks_ros.calibration import closed_form, poses
from toyblocks_ros.calibration.reading import Folder, read_pairs
from toyblocks_ros.calibration.result import solve_one
from toyblocks_ros.calibration.solve import solve
from toyblocks_ros.calibration.timing import Track, time_offset
from toyblocks_ros.errors import InputError

PARK = np.array([48.8, 7.8, -38.2]) / 1000
HEADER = "x,y,z,qx,qy,qz,qw,bx,by,bz,bqx,bqy,bqz,bqw"


@pytest.fixture(scope="module")
def recorded(test_data):
    views = {
        name: Folder.open(test_data / name).views(mount)
        for name, mount in ((FIXED, "fixed"), (WRIST, "wrist"))
    }
    return {name: solve(each) for name, each in views.items()}


def position(solved):
    return solved.fit.camera[:3, 3]


def test_the_recorded_sets_are_solved_at_half_of_opencvs_error(recorded):
    assert recorded[FIXED].quality.held_out_px <= 1.45
    assert recorded[WRIST].quality.held_out_px <= 2.0
    assert np.linalg.norm(position(recorded[WRIST]) - PARK) < 0.006
    assert recorded[WRIST].fit.offsets.any()
    assert not recorded[FIXED].quality.rejected + recorded[WRIST].quality.rejected


def test_the_held_out_error_follows_the_data_sets_protocol(recorded):
    """Shah's method under our scoring gives the figure that OpenCV's gives under theirs."""
    solved = recorded[FIXED]
    views, predicted = solved.views, solved.held_out.copy()
    for fold in range(5):
        train = views[views.rows % 5 != fold]
        shah = closed_form.shah(train.links(), train.boards)
        predicted[fold::5] = shah.predict(views.links()[fold::5])
    quality = replace(solved, held_out=predicted).quality
    assert (quality.held_out_px, quality.held_out_mm) == pytest.approx((2.90, 5.28), abs=0.04)


def test_without_joint_angles_the_robots_error_does_not_drag_the_camera(recorded):
    solved = solve(replace(recorded[WRIST].views, joints=None, axes=None))
    assert np.linalg.norm(position(solved) - PARK) < 0.006


@pytest.mark.parametrize("wrong", ["stale", "stale joints too", "shifted"])
@pytest.mark.parametrize(("name", "most"), [(FIXED, 0.002), (WRIST, 0.004)])
def test_two_wrong_robot_poses_are_named_and_move_nothing(recorded, name, most, wrong):
    views = recorded[name].views
    taken = np.arange(len(views)) - np.isin(views.rows, [3, 9])
    spoiled = replace(views, hands=views.hands[taken])
    if wrong == "stale joints too":
        spoiled = replace(spoiled, joints=views[taken].joints, axes=views[taken].axes)
    elif wrong == "shifted":
        spoiled.hands[[3, 9]] = views.hands[[3, 9]] + 0.02 * np.eye(4, k=3)
    solved = solve(spoiled)
    named = solved.quality.rejected  # A shift along the line of sight hides in the noise of depth.
    assert named == [3, 9] or (named, name, wrong) == ([9], FIXED, "shifted")
    assert np.linalg.norm(position(solved) - position(recorded[name])) < most


@pytest.mark.parametrize(
    ("name", "mount", "opencvs_best"),
    [
        (FIXED, "fixed", 5.24),
        (WRIST, "wrist", 3.86),
        ("franka-eye-in-hand/recording-2", "wrist", 3.85),
        ("franka-eye-in-hand/recording-3", "wrist", 3.87),
        ("arm-time-offset", "wrist", 4.06),
    ],
)
def test_recorded_pairs_are_solved_as_well_as_by_opencv(test_data, name, mount, opencvs_best):
    quality = solve(read_pairs(test_data / name / "pairs.csv", mount)).quality
    assert quality.held_out_mm <= 1.05 * opencvs_best and not quality.rejected


def test_the_recorded_time_offset_is_found(test_data):
    hand, seen = (
        Track.read(next((test_data / "arm-time-offset").glob(f"*{end}.csv")))
        for end in ("hinge", "ir")
    )
    assert -0.022 < time_offset(hand, seen, "wrist") < -0.012
    assert time_offset(hand, seen._replace(times=seen.times + 0.1), "wrist") == pytest.approx(
        -0.116, abs=0.004
    )


def saved(folder, views, change=lambda rows: rows, **form):
    rows = change(np.hstack([poses.to_rows(views.hands), poses.to_rows(views.boards)]))
    np.savetxt(folder / "pairs.csv", rows, "%.9f", ",", header=HEADER, comments="", **form)
    return folder / "pairs.csv"


@pytest.mark.parametrize("mount", ["fixed", "wrist"])
def test_k6_a_known_transform_is_recovered_without_opencvs_solver(monkeypatch, mount):
    monkeypatch.delattr(cv2, "calibrateHandEye", raising=False)
    views, camera = made_up(0, mount, noise=0)
    assert np.allclose(solve(views).fit.camera, camera, atol=1e-7)
    for solver in (closed_form.shah, closed_form.park):
        assert np.allclose(solver(views.links(), views.boards).camera, camera)


def test_the_uncertainty_holds_the_truth_and_is_not_vast():
    shares = []
    for seed in range(12):
        views, camera = made_up(seed, ("fixed", "wrist")[seed % 2])
        solved = solve(views)
        (distance, angle), quality = poses.apart(solved.fit.camera, camera), solved.quality
        shares.append(
            max(
                1000 * distance / quality.uncertainty_mm,
                np.degrees(angle) / quality.uncertainty_deg,
            )
        )
    assert np.mean(np.less(shares, 1)) >= 0.8 and np.median(shares) > 0.35


def scaled(columns, factor):
    return lambda rows: rows * np.where(np.isin(np.arange(14), columns), factor, 1)


def inverted(rows):
    return np.hstack([poses.to_rows(poses.inverse(poses.from_rows(rows[:, :7]))), rows[:, 7:]])


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda rows: rows[:5], "too few poses: 5"),
        (lambda rows: rows[:0], "too few poses: 0"),
        (lambda rows: np.tile(rows[:3], (5, 1)), "too few poses: 3"),
        (scaled([0, 1, 2], 1000), "millimetres"),
        (scaled([7, 8, 9], 1000), "millimetres"),
        (scaled([7, 8, 9], 1.06), "square size"),
        (scaled([7, 8, 9], 0.5), "square size"),
        (inverted, "inverted"),
        (lambda rows: inverted(np.roll(inverted(np.roll(rows, 7, 1)), 7, 1)), "inverted"),
        (scaled([7, 8, 9], 2), "square size"),
        (
            lambda rows: rows[:, [0, 1, 2, 6, 3, 4, 5, *range(7, 14)]],
            "robot's quaternions seem to have w first",
        ),
        (lambda rows: rows[:, [0, 1, 2, 6, 3, 4, 5, 7, 8, 9, 13, 10, 11, 12]], "all quaternions"),
        (lambda rows: np.hstack([rows[1:, :7], rows[:-1, 7:]]), "out of step.*1 further up"),
        (lambda rows: np.hstack([rows[::-1, :7], rows[:, 7:]]), "belongs|disagree|held-out"),
    ],
)
@pytest.mark.parametrize(("name", "mount"), [(FIXED, "fixed"), (WRIST, "wrist")])
def test_bad_pairs_are_refused_with_the_likely_cause(
    test_data, tmp_path, name, mount, change, says
):
    path = saved(tmp_path, read_pairs(test_data / name / "pairs.csv", mount), change)
    with pytest.raises(InputError, match=says):
        solve_one(path, mount, NOTHING)


@pytest.mark.parametrize("name", [FIXED, WRIST])
def test_the_wrong_mount_is_named(recorded, name):
    views = recorded[name].views
    with pytest.raises(InputError, match=f"fit --mount {views.mount}"):
        solve(replace(views, mount="wrist" if name == FIXED else "fixed"))


@pytest.mark.parametrize(
    ("turns", "says"), [((0.01,) * 3, "two different axes"), ((0, 0, 0.6), "about x and y")]
)
def test_k3_too_little_rotation_is_refused_with_the_motion_to_add(toyblocks, turns, says):
    path = saved(toyblocks.folder, made_up(1, "wrist", turns=turns)[0])
    result = toyblocks("calibrate", "solve", path, "--mount", "wrist", "--out", "c.yaml")
    assert (result.returncode, says in result.stderr) == (2, True)
    assert not list(toyblocks.folder.glob("*c.*ml*"))


def test_k4_a_poor_result_is_refused_and_solvers_are_compared():
    with pytest.raises(InputError, match=r"held-out error|only known to"):
        solve(made_up(2, "fixed", noise=25)[0])
    quiet, noisy = (solve(made_up(2, "fixed", noise=noise)[0]).quality for noise in (0.3, 3))
    assert 0 < 5 * quiet.solver_disagreement_mm < noisy.solver_disagreement_mm


def test_a_wrong_square_size_is_refused_with_the_right_one(test_data, tmp_path):
    folder = shutil.copytree(test_data / WRIST, tmp_path / "copy", copy_function=shutil.copyfile)
    board = folder / "board.yaml"
    board.write_text(board.read_text().replace("0.034", "0.036"))
    with pytest.raises(InputError, match=r"square size is about 0\.034"):
        solve_one(folder, "wrist", NOTHING)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.upper().replace("\n", "\r\n"),
        lambda text: "Poses of Monday\n\n" + text.replace(",", ";").replace(".", ",") + ";;;\n",
        lambda text: "\n".join("\t".join(line.split(",")[::-1]) for line in text.splitlines()),
    ],
)
def test_a_table_as_people_save_it_reads_the_same(tmp_path, resave):
    path = saved(tmp_path, made_up(3, "wrist")[0])
    clean = read_pairs(path, "wrist")
    path.write_text(resave(path.read_text()))
    found = read_pairs(path, "wrist")
    assert np.array_equal(found.hands, clean.hands) and np.array_equal(found.boards, clean.boards)
