"""Calibration sweeps on twins with hidden cameras, and runs with what they found."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml

from toyblocks_ros.calibration.format import CalibrationFile
from toyblocks_ros.calibration.poses import applied
from toyblocks_ros.graph import topics
from toyblocks_ros.nodes.in_process import run_in_process, work
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.sweep.job import Sweep, plan_for
from toyblocks_ros.sweep.outcome import solve_sweep, write_twin
from toyblocks_ros.trials.log import read_attachments, read_log
from toyblocks_ros.trials.prepare import Options, prepare
from toyblocks_ros.twin.hidden import audit, true_offsets
from toyblocks_ros.twin.physics import Physics

NOTHING = CalibrationFile(version=1)


def swept(folder, board_in, board="default", **hidden):
    """The sweep, its calibration, and the lowest that the hand or a held board truly came."""
    rig = folder / "hidden.yaml"
    rig.write_text(json.dumps({"version": 1, "kind": "twin", "twin": {"hidden": hidden}}))
    job = Sweep.create(folder / "sweep", plan_for(str(rig), board, board_in, 1))
    truths, advance, arm = [], Physics.advance, Kinematics()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Physics, "advance", lambda *both: truths.append(advance(*both)) or truths[-1])
        work(job.folder)
    assert job.seconds, (job.folder / ".stopping").read_text()
    lowest = np.inf
    for truth in truths[5::3]:
        joints = np.append(truth.robot[:7], truth.gripper_width)
        points = [each for body, each in arm.parts(joints) if body.startswith("gripper")]
        if truth.board.held:
            points.append(
                applied(
                    arm.forward(joints) @ np.reshape(truth.board.pose, (4, 4)), job.board.outline
                )
            )
        lowest = min(lowest, np.vstack(points)[:, 2].min())
    return job, solve_sweep(job, NOTHING).put_into(NOTHING), lowest


def assert_accurate(job, calibration):
    for camera in job.cameras:
        mount = getattr(calibration, camera)
        error = audit(job.rig.hidden, camera, mount)
        assert error["error_mm"] < mount.quality.uncertainty_mm < 1.5
        assert error["error_deg"] < mount.quality.uncertainty_deg < 0.15


def test_a_sweep_finds_all_that_is_hidden_and_a_run_uses_it_and_notices_a_bump(toyblocks):
    hidden = {"seed": 3, "joint_offset_deg": 0.8, "late_stamps": 0.025, "table_height": 0.06}
    job, calibration, lowest = swept(toyblocks.folder, "table", **hidden)
    assert_accurate(job, calibration)
    assert lowest >= 0.06 + 0.1 and job.seconds < 90
    assert calibration.table_height == pytest.approx(0.06, abs=0.0005)
    assert calibration.wrist.time_offset == pytest.approx(-0.025, abs=0.002)
    assert calibration.joint_offsets == pytest.approx(true_offsets(job.rig.hidden), abs=0.0005)

    calibration.save(job.folder / "calibration.yaml")
    path = write_twin(job, calibration)
    rig = yaml.safe_load(path.read_text())
    rig["twin"]["hidden"]["bump"] = {"camera": "front", "turn_deg": [0, 0, 0.5], "scene": 2}
    path.write_text(yaml.safe_dump(rig | {"video_hz": 0}))
    scenes = toyblocks.folder / toyblocks.scenes("UP", "CU")
    options = Options(rig=str(path), scenes=str(scenes), out=toyblocks.folder / "run")
    run_in_process(run := prepare(options))
    first, second = run.verdicts()
    assert (first.truth, first.success, second.cause, second.steps) == (
        True,
        True,
        "camera_moved",
        0,
    )
    assert "front camera has moved" in second.detail and len(run.pending()) == 1
    (_, state), (_, truth) = (
        list(read_log(run.folder / first.log, [topic]))[-1]
        for topic in (topics.JOINT_STATES, topics.TRUTH)
    )
    assert state.position[:7] == pytest.approx(truth.robot[:7], abs=0.0005)

    again = Sweep.create(toyblocks.folder / "again", plan_for(str(path), "default", "table", 2))
    work(again.folder)
    solve_sweep(again, calibration).put_into(calibration).save(again.plan.target)
    run_in_process(run := prepare(Options(rig=str(path), out=run.folder, resume=True)))
    assert run.verdicts()[-1].truth and len(run.setup.earlier_calibrations) == 1
    used = [
        json.loads(read_attachments(run.folder / each.log)["run.json"]) for each in run.verdicts()
    ]
    assert used[0]["calibration"] == used[1]["calibration"] != used[2]["calibration"]


@pytest.mark.thorough
@pytest.mark.parametrize("board_in", ["table", "gripper"])
def test_a_chessboard_does_as_well(tmp_path, board_in):
    (board := tmp_path / "b.yaml").write_text(
        "{kind: chessboard, squares: [8, 5], square_m: 0.025}"
    )
    assert_accurate(*swept(tmp_path, board_in, str(board), seed=6)[:2])


@pytest.mark.thorough
def test_a_board_in_the_gripper_calibrates_the_front_camera(tmp_path):
    job, calibration, lowest = swept(tmp_path, "gripper", seed=4, table_height=0.06)
    assert_accurate(job, calibration)
    assert lowest >= 0.06 + 0.1 and calibration.wrist is None


def test_a_calibration_with_no_landmarks_is_held_to_the_first_trial(toyblocks):
    hidden = {"seed": 0, "bump": {"camera": "wrist", "shift": [0, 0, 0.005], "scene": 3}}
    rig = toyblocks.write(
        "rig.yaml", json.dumps({"version": 1, "kind": "twin", "twin": {"hidden": hidden}})
    )
    scenes, card = toyblocks.scenes("UP", "CU", "PU"), toyblocks.card("faulty_policies:Idle")
    result = toyblocks(
        "spell", "--rig", rig, "--scenes", scenes, "--policy", card, "--in-process", "--out", "run"
    )
    assert (result.returncode, "wrist camera has moved, by about 5 mm" in result.stderr) == (
        1,
        True,
    )
    assert [trial["outcome"] for trial in toyblocks.trials()] == ["failure", "failure", "rig_fault"]


@pytest.mark.thorough
def test_the_command_sweeps_through_ros_and_its_captures_solve_again(toyblocks):
    pytest.importorskip("rclpy")
    rig = toyblocks.write(
        "rig.yaml", "{version: 1, kind: twin, calibration: mine.yaml, twin: {hidden: {seed: 5}}}"
    )
    before = toyblocks.write("mine.yaml", "version: 1")
    summary = json.loads(
        toyblocks("calibrate", "run", "--rig", rig, "--out", "sweep", "--json").stdout
    )
    assert max(each["error_mm"] for each in summary["truth"].values()) < 1
    assert (toyblocks.folder / before).read_text() == (
        toyblocks.folder / "sweep/calibration.yaml"
    ).read_text()
    assert Path(summary["previous"]).read_text() == "version: 1"
    again = json.loads(
        toyblocks("calibrate", "solve", "sweep/wrist", "--mount", "wrist", "--json").stdout
    )
    assert again["translation"] == summary["translation"] and not toyblocks.nodes()
