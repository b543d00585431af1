"""The calibration file: what a result adds to it, other tools' files, and its frames."""

import json
import re

import numpy as np
import pytest
import yaml
from made_up_views import FIXED, NOTHING, WRIST, made_up
from scipy.spatial.transform import Rotation

from toyblocks_ros import files
from toyblocks_ros.calibration import poses
from toyblocks_ros.calibration.format import CalibrationFile, nominal
from toyblocks_ros.calibration.frames import Link, camera_link
from toyblocks_ros.calibration.importing import imported
from toyblocks_ros.calibration.result import solve_one
from toyblocks_ros.errors import InputError
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics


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
