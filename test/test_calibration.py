"""The solver: on recorded real data, on made-up data with a known answer, and on bad data."""

import json
import re
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from toyblocks_ros import files
from toyblocks_ros.calibration import closed_form, poses
from toyblocks_ros.calibration.boards import Board
from toyblocks_ros.calibration.format import CalibrationFile, nominal
from toyblocks_ros.calibration.frames import Link, camera_link
from toyblocks_ros.calibration.importing import imported
from toyblocks_ros.calibration.lens import Lens
from toyblocks_ros.calibration.printing import board_pdf
from toyblocks_ros.calibration.reading import Folder, read_pairs
from toyblocks_ros.calibration.result import solve_one
from toyblocks_ros.calibration.solve import solve
from toyblocks_ros.calibration.timing import Track, time_offset
from toyblocks_ros.calibration.views import Views
from toyblocks_ros.errors import InputError
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.world.optics import Intrinsics

FIXED, WRIST = "fr3-eye-to-hand", "franka-eye-in-hand/recording-1"
PARK = np.array([48.8, 7.8, -38.2]) / 1000
NOTHING = CalibrationFile(version=1)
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


def made_up(seed, mount, count=15, turns=(0.35, 0.35, 0.5), noise=1.0):
    """Pairs with errors of robot and camera, and the camera's true pose."""
    rng = np.random.default_rng(seed)

    def scatter(shift, turn, shape=()):
        return poses.from_twist(
            rng.normal(size=(*shape, 6)) * [*[shift] * 3, *np.broadcast_to(turn, 3)]
        )

    down = Kinematics().forward(fr3.HOME)
    hands = down @ scatter(0.08, turns, (count,))
    held = scatter(0.05, 1)
    ahead = poses.from_twist(np.array([0, 0, 0.6, 0, 0, 0]))
    camera, board = (
        (held, down @ held @ ahead)
        if mount == "wrist"
        else (down @ held @ poses.inverse(ahead), held)
    )
    views = Views(mount, np.arange(count), hands, hands)
    true = closed_form.Solution(camera, board).predict(
        views.links(hands @ scatter(0.0003 * noise, 0.001 * noise, (count,)))
    )
    return replace(views, boards=true @ scatter(0, 0.003 * noise, (count,))), camera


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


def photographed(folder, board, described):
    """A folder of a board's pictures from a camera on the wrist, and that camera's pose."""
    lens, (views, camera) = (
        Lens.of(Intrinsics(800, 600, 700, 700, 399.5, 299.5)),
        made_up(4, "wrist", 9, (0.2, 0.2, 1.5), 0),
    )
    rng, boards = np.random.default_rng(0), views.boards
    spins, tilts = rng.uniform(-3, 3, (9, 1)) * (0, 0, 1), rng.uniform(-0.45, 0.45, (9, 3))
    boards[:, :3, :3] = (Rotation.from_rotvec(tilts) * Rotation.from_rotvec(spins)).as_matrix()
    boards[:, :3, 3] = (
        rng.uniform((-0.05, -0.05, 0.45), (0.05, 0.05, 0.6), (9, 3))
        - boards[:, :3, :2] @ board.size / 2
    )
    rows = ["image,x,y,z,qx,qy,qz,qw"]
    picture = np.pad(board.picture(120), 120, constant_values=255)
    from_pixels = np.array([[1, 0, -119.5], [0, 1, -119.5], [0, 0, 120 / board.square_m]])
    for index, seen in enumerate(boards):
        warp = lens.matrix @ seen[:3, [0, 1, 3]] @ from_pixels
        image = cv2.warpPerspective(
            cv2.GaussianBlur(picture, (0, 0), 2.5), warp, (800, 600), borderValue=128
        )
        cv2.imwrite(str(folder / f"{index}.png"), image)
        rows.append(
            ",".join([f"{index}.png", *map(str, poses.to_rows(poses.inverse(camera @ seen)))])
        )
    (folder / "views.csv").write_text("\n".join(rows))
    for name, entry in (("board.yaml", described), ("camera.yaml", lens)):
        (folder / name).write_text(yaml.safe_dump(entry.model_dump(mode="json", exclude_none=True)))
    return camera


CHARUCO = {
    "kind": "charuco",
    "squares": (7, 6),
    "square_m": 0.03,
    "marker_m": 0.022,
    "dictionary": "4x4_50",
}


@pytest.mark.parametrize(
    "board",
    [
        CHARUCO,
        CHARUCO | {"legacy": True},
        {"kind": "chessboard", "squares": (7, 6), "square_m": 0.03},
        {"kind": "chessboard", "squares": (6, 9), "square_m": 0.02},
    ],
)
def test_each_kind_of_board_gives_the_camera_whichever_way_up_it_is_seen(tmp_path, board):
    camera = photographed(tmp_path, Board(**board), Board(**board))
    solved = solve_one(tmp_path, "wrist", NOTHING).cameras[0].solved
    distance, angle = poses.apart(solved.fit.camera, camera)
    assert (solved.quality.views, distance < 0.001, np.degrees(angle) < 0.1) == (9, True, True)


@pytest.mark.parametrize(
    ("printed", "described", "says"),
    [
        ({"legacy": True}, {}, "legacy: true"),
        ({}, {"legacy": True}, "legacy: false"),
        ({}, {"squares": (6, 7)}, r"squares: \[7, 6\]"),
    ],
)
def test_k5_a_board_of_the_other_layout_is_refused_with_that_hint(
    tmp_path, printed, described, says
):
    photographed(tmp_path, Board(**CHARUCO | printed), Board(**CHARUCO | described))
    with pytest.raises(InputError, match=says):
        solve_one(tmp_path, "wrist", NOTHING)


def test_the_board_is_printed_at_its_true_size():
    pdfium = pytest.importorskip("pypdfium2")
    board = Board(**CHARUCO | {"square_m": 0.0293})
    image = np.array(
        pdfium.PdfDocument(board_pdf(board, "a4"))[0]
        .render(scale=5 * 25.4 / 72)
        .to_pil()
        .convert("L")
    )
    assert image.shape == pytest.approx((210 * 5, 297 * 5), abs=1)
    assert np.ptp(board.find(image).pixels, axis=0) / 5 == pytest.approx(
        [5 * 29.3, 4 * 29.3], abs=0.2
    )
    with pytest.raises(InputError, match="larger --paper"):
        board_pdf(Board(**CHARUCO | {"square_m": 0.04}), "letter")


def test_a_result_joins_the_file_names_its_frames_and_keeps_the_one_before(toyblocks, test_data):
    nominal().model_copy(update={"front": None}).save(path := toyblocks.folder / "c.yaml")
    before = path.read_bytes()
    result = toyblocks(
        "calibrate", "solve", test_data / WRIST, "--mount", "WRIST", "--out", path, "--json"
    )
    summary, written = json.loads(result.stdout), files.load(path, CalibrationFile)
    assert (written.wrist.parent, written.wrist.child) == (
        "gripper_base",
        "wrist_color_optical_frame",
    )
    assert written.wrist.translation[2] == pytest.approx(
        summary["translation"][2] + 0.1034, abs=1e-5
    )
    assert (
        list(written.joint_offsets) == summary["joint_offsets"]
        and written.wrist.quality.held_out_px == summary["held_out_px"]
    )
    assert (toyblocks.folder / summary["previous"]).read_bytes() == before
    page = (toyblocks.folder / summary["page"]).read_text()
    assert page.count("<img") == 13 and not re.search(r'src="(?!data:)', page)
    with pytest.raises(InputError, match="fitted with joint offsets"):
        solve_one(test_data / FIXED / "pairs.csv", "fixed", written)


def test_upstreams_npz_is_read_and_a_pickle_is_not(tmp_path):
    wrist = poses.from_parts(
        [-0.0723, 0.0319, -0.1265],
        Rotation.from_matrix([[0, 0.947, 0.321], [-1, 0, 0], [0, -0.321, 0.947]]).as_matrix(),
    )
    np.savez(
        path := tmp_path / "c.npz",
        T_base_cam_side=nominal().front.pose,
        T_ee_cam_wrist=wrist,
        side_cam="front_rgb",
    )
    found = imported(path, NOTHING, None)
    distance, angle = poses.apart(found.wrist.pose, nominal().wrist.pose)
    assert distance < 0.003 and angle < 0.03 and np.allclose(found.front.pose, nominal().front.pose)
    np.savez(path, T_base_cam_side=np.eye(4), T_ee_cam_wrist=wrist)
    assert imported(path, NOTHING, None).front is None
    np.savez(path, T_base_cam_side=np.eye(4).astype(object), T_ee_cam_wrist=wrist)
    with pytest.raises(InputError, match="Pickles are not read"):
        imported(path, NOTHING, None)


def message(pose):
    row = poses.to_rows(pose).tolist()
    return {
        "translation": dict(zip("xyz", row[:3], strict=True)),
        "rotation": dict(zip("xyzw", row[3:], strict=True)),
    }


def test_easy_handeye2s_files_are_read(tmp_path):
    views, camera = made_up(5, "fixed")
    samples = [
        {"robot": message(poses.inverse(hand)), "tracking": message(board)}
        for hand, board in zip(views.hands, views.boards, strict=True)
    ]
    (tmp_path / "a.samples").write_text(
        yaml.safe_dump({"parameters": {"name": ""}, "samples": samples})
    )
    assert np.allclose(
        solve_one(tmp_path / "a.samples", "fixed", NOTHING).cameras[0].solved.fit.camera,
        camera,
        atol=0.003,
    )

    wrist = made_up(5, "wrist")[0]
    samples = [
        {"robot": message(hand), "tracking": message(board)}
        for hand, board in zip(wrist.hands, wrist.boards, strict=True)
    ]
    (tmp_path / "a.samples").write_text(yaml.safe_dump({"samples": samples}))
    with pytest.raises(InputError, match="Check --mount"):
        solve_one(tmp_path / "a.samples", "fixed", NOTHING)

    def calib(child):
        frames = {
            "robot_base_frame": "fr3_link0",
            "robot_effector_frame": "fr3_link8",
            "tracking_base_frame": child,
        }
        parameters = frames | {"calibration_type": "eye_in_hand", "freehand_robot_movement": True}
        (tmp_path / "a.calib").write_text(
            yaml.safe_dump(
                {"parameters": parameters, "transform": message(np.eye(4) + 0.05 * np.eye(4, k=3))}
            )
        )
        return imported(tmp_path / "a.calib", nominal(), None)

    found = calib("d405_color_optical_frame")
    assert found.wrist.translation == (0, -0.05, 0) and found.front == nominal().front
    with pytest.raises(InputError, match="not an optical frame"):
        calib("d405_link")


@pytest.mark.parametrize("camera", ["front", "wrist"])
def test_k1_k2_the_published_transform_hangs_the_drivers_tree_from_its_root(camera):
    optical = poses.from_rows(np.array([0, 0, 0, -0.5, 0.5, -0.5, 0.5]))
    driver = [
        Link("cam_link", "cam_color_frame", poses.from_twist(np.array([0, 0.015, 0, 0.01, 0, 0]))),
        Link("cam_color_frame", "cam_color_optical_frame", optical),
    ]
    ours, hand = (
        camera_link(nominal(), camera, "cam_color_optical_frame", driver),
        Kinematics().forward(fr3.HOME),
    )
    flange = poses.from_parts(hand[:3, 3], np.diag([1.0, -1, -1]))
    tree = [*driver, ours, Link("fr3_link0", "fr3_link8", flange)]
    above = {link.child: link for link in tree}
    assert len(above) == len(tree) and ours.child == "cam_link"
    true = np.array([0.5, 0.1, 0.03, 1])
    point, frame = poses.inverse(nominal().pose(camera, hand)) @ true, "cam_color_optical_frame"
    while frame != "fr3_link0":
        point, frame = above[frame].pose @ point, above[frame].parent
    assert point == pytest.approx(true, abs=1e-5)
    with pytest.raises(InputError, match="already attaches cam_link"):
        camera_link(nominal(), camera, "cam_color_optical_frame", tree)
