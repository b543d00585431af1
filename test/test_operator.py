"""A real rig's file and its operator, on a terminal. The devices are the emulator's."""

import json
import re
import time

import numpy as np
import pexpect
import pytest
import yaml
from PIL import Image

from toyblocks_ros import files
from toyblocks_ros.errors import InputError
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.messages import BlockPose, LayOut
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.sweep.job import plan_for
from toyblocks_ros.trials.first_use import FirstUse
from toyblocks_ros.trials.log import read_log
from toyblocks_ros.world.optics import Intrinsics
from toyblocks_ros.world.scene_files import read_scenes

pytest.importorskip("rclpy")

REAL = """\
version: 1
kind: real
calibration: cameras.yaml
devices:
  arm: {address: 127.0.0.1}
  gripper: {port: /dev/null}
  front: {serial: 001}
  wrist: {serial: 002}
"""


def converse(child, *turns):
    for heard, typed in turns:
        child.expect(heard)
        child.send(typed)


def ended(child):
    child.expect(pexpect.EOF)
    child.close()
    return child.exitstatus, " ".join(child.before.split())


def joints(emulator):
    return np.array(emulator.advance(0).robot)


def test_a_new_rig_is_checked_by_hand_armed_by_its_operator_and_first_moves_slowly(
    toyblocks, emulator, terminal
):
    card = toyblocks.card("faulty_policies:Waving")
    spell = [
        "spell",
        "--rig",
        "emulator.yaml",
        "--scenes",
        toyblocks.scenes("UP", "CU"),
        "--policy",
        card,
        "--judge",
        "operator",
        "--out",
        "run",
    ]
    assert "no terminal" in toyblocks(*spell).stderr
    status, said = ended(terminal(*spell))
    assert (status, "--first-use" in said) == (2, True)

    doctor = terminal("doctor", "--rig", "emulator.yaml", "--first-use")
    converse(doctor, ("press Enter", "\r"), ("fully open", "y"))
    status, said = ended(doctor)
    assert (status, "z 0.4" in said) == (2, True)  # Nobody guided it, so it is still at home.
    emulator.inject("guide_to_table", 0.1)
    doctor = terminal("doctor", "--rig", "emulator.yaml", "--first-use")
    converse(doctor, ("press Enter", "\r"), ("fully open", "y"), ("base. Y or N", "y"))
    assert ended(doctor)[0] == 0

    idle = toyblocks.write(
        "idle.yaml", "{version: 1, high_level: 'faulty_policies:Idle', low_level: skills}"
    )
    before, run = joints(emulator), terminal(*spell[:5], "--policy", idle, "--judge", "operator")
    run.send("a")  # Typed ahead, so it arms nothing.
    converse(run, ("press A to arm", "\r"))
    time.sleep(1)
    assert joints(emulator)[:8] == pytest.approx(before[:8], abs=0.02)  # The driven joints.
    run.send("a")
    converse(run, ("press Enter", "\r"), ("S: success", "f"))
    status, said = ended(run)
    assert (status, "slow rehearsal" in said) == (1, True)  # Nothing has moved yet.

    run = terminal(*spell)
    converse(run, ("press A to arm", "a"))
    converse(
        run,
        ("x 500, y -120", ""),
        ("press Enter", "\r"),
        ("S: success", "s"),
        ("send the arm home", "\r"),
        ("press Enter", "\r"),
        ("S: success", "s"),
        ("send the arm home", "\r"),
        ("press Enter", "\r"),
    )
    while abs(joints(emulator)[0]) < 0.1:
        time.sleep(0.02)
    run.sendcontrol("z")  # A key like any other.
    status, said = ended(run)
    assert (status, "1 of 2 succeeded on the emulator" in said, "1 rehearsals" in said) == (
        0,
        True,
        True,
    )
    trials = toyblocks.trials()
    assert [(trial["rehearsal"], trial["cause"]) for trial in trials] == [
        (True, None),
        (False, None),
        (False, "operator_stop"),
    ]

    def top_speed(trial):
        states = read_log(toyblocks.folder / "run" / trial["log"], [topics.JOINT_STATES])
        return max(abs(state.velocity[0]) for _, state in states)

    assert top_speed(trials[0]) < 0.35 * top_speed(trials[1])
    assert not any("blocks" in stream for trial in trials for stream in trial["streams"])


@pytest.mark.thorough
def test_a_dry_run_moves_nothing_and_draws_the_step(toyblocks, emulator, terminal):
    before = joints(emulator)
    run = terminal(
        "spell",
        "--rig",
        "emulator.yaml",
        "--scenes",
        toyblocks.scenes("UP"),
        "--dry-run",
        "--out",
        "run",
    )
    converse(run, ("press Enter", "\r"))
    status, said = ended(run)
    assert (status, "pick at pixel" in said, "1 rehearsals" in said) == (0, True, True)
    lowest = re.search(r"down to x (\S+), y (\S+), z (\S+) ", said).groups()
    assert list(map(float, lowest)) == pytest.approx([0.48, 0, 0.02], abs=0.01)  # Around U.
    states = [
        truth.robot
        for _, truth in read_log(toyblocks.folder / "run/scene01_repeat1_try1.mcap", [topics.TRUTH])
    ]
    assert np.abs(states - before).max() < 0.02
    assert Image.open(toyblocks.folder / "run/scene01_repeat1_try1.png").size == (1280, 720)


def test_slowed_trials_are_rehearsals_and_count_for_nothing(toyblocks):
    summary = toyblocks.spell("--scenes", toyblocks.scenes("UP"), "--speed", 0.5, "--in-process")
    assert (summary["trials"], summary["rehearsals"], summary["truth_trials"]) == (0, 1, 0)
    assert toyblocks.trials()[0]["outcome"] == "success"


def test_the_doctor_passes_a_sound_rig_and_names_each_fix(toyblocks, emulator):
    def failures(*arguments):
        result = toyblocks("doctor", *arguments, "--json")
        report = json.loads(result.stdout)
        assert report["ok"] == (result.returncode == 0)
        return {check["name"]: check["detail"] for check in report["checks"] if not check["ok"]}

    assert failures() == {}
    path = toyblocks.folder / "emulator.yaml"
    text = path.read_text().replace("  arm:\n", "  arm:\n    payload: 2\n")
    toyblocks.write("wrong.yaml", text + "twin: {calibration_error: 20}\n")
    for fault in ("user_stop", "gripper_silent"):
        assert toyblocks("inject", fault, "--seconds", 100).returncode == 0
    fixes = {
        "brakes and user stop": "Release it",
        "payload": "Weigh the gripper",
        "gripper activation": "Check its power",
        "calibration against the table": "Correct `table`",
        "first use": "--first-use",
    }
    found = failures("--rig", "wrong.yaml")
    assert found.keys() == fixes.keys()
    assert all(fix in found[name] for name, fix in fixes.items())


@pytest.mark.thorough
def test_a_silent_topic_is_named_beside_a_realsense(toyblocks, emulator):
    rig = yaml.safe_load((toyblocks.folder / "emulator.yaml").read_text())
    rig["devices"]["front"] = {
        "topics": {name: f"/mute/{name}" for name in ("colour", "depth", "info")}
    }
    result = toyblocks("spell", "--rig", toyblocks.write("mixed.yaml", yaml.safe_dump(rig)))
    assert (result.returncode, "no frames arrive on /mute/colour" in result.stderr) == (1, True)


def test_a_real_boards_thickness_is_never_guessed(tmp_path):
    (rig := tmp_path / "rig.yaml").write_text(REAL)
    with pytest.raises(InputError, match="--thickness"):
        plan_for(str(rig), "default", "table", 0)
    assert plan_for(str(rig), "default", "table", 0, 0.004).board.thickness_m == 0.004


def test_the_doctor_drafts_a_rig_from_what_it_finds(tmp_path):
    pytest.importorskip("pyrealsense2")
    from toyblocks_ros.doctor.draft import draft_rig
    from toyblocks_ros.twin.emulator.software_device import SoftwareDevice

    device = SoftwareDevice("0123", "D435", Intrinsics(640, 360, 460, 460, 320, 180), 30, 0.001)
    (path := tmp_path / "rig.yaml").write_text(
        draft_rig(None, device.context, [tmp_path / "usb-FTDI"])
    )
    with pytest.raises(InputError, match=r"address: empty(.|\n)*wrist, serial: empty"):
        files.load(path, Rig)
    path.write_text(path.read_text().replace("address: ", "address: 127.0.0.1").replace('""', "7"))
    devices = files.load(path, Rig).devices
    assert (devices.front.serial, devices.gripper.port) == ("0123", tmp_path / "usb-FTDI")


@pytest.mark.parametrize(
    ("before", "after", "says"),
    [
        ("{address: 127.0.0.1}", "{}", "rig.yaml, devices, arm, address: missing"),
        ("calibration: cameras.yaml", "", "needs its own `calibration`"),
        ("002", "001", "the same camera"),
        ("127.0.0.1}", "192.0.2.1}\n  emulator: here", "must not guide a real arm"),
        ("", "", "no RealSense has the serial number 001"),
        ("", "", "franky cannot be loaded"),
    ],
)
def test_a_rig_that_cannot_work_is_refused_before_any_connection(
    toyblocks, twin, before, after, says
):
    pytest.importorskip("pyrealsense2")
    toyblocks.write("cameras.yaml", twin[1].model_dump_json(exclude_none=True))
    if "franky" in says:
        toyblocks.write("franky.py", "raise ImportError")
    result = toyblocks(
        "spell", "--rig", toyblocks.write("rig.yaml", REAL.replace(before, after)), "--out", "run"
    )
    assert result.returncode != 0
    assert says in result.stderr
    assert not (toyblocks.folder / "run").exists()


@pytest.mark.thorough
def test_a_sweep_waits_for_its_operator_and_a_key_stops_it(
    toyblocks, emulator, terminal, monkeypatch
):
    rig = yaml.safe_load((toyblocks.folder / "emulator.yaml").read_text())
    toyblocks.write("lab.yaml", yaml.safe_dump(rig | {"calibration": "lab_cameras.yaml"}))
    monkeypatch.setenv("XDG_STATE_HOME", toyblocks.environment["XDG_STATE_HOME"])
    FirstUse(touched_height=0.01).save(files.load(toyblocks.folder / "lab.yaml", Rig))
    before, sweep = (
        joints(emulator),
        terminal("calibrate", "run", "--rig", "lab.yaml", "--out", "sweep"),
    )
    converse(sweep, ("Hand-guide.*press Enter", "\r"), ("press A to arm", ""))
    assert joints(emulator)[:7] == pytest.approx(before[:7], abs=0.02)
    sweep.send("a")
    converse(sweep, ("View 2:", " "))
    status, said = ended(sweep)
    assert (status, "a key was pressed" in said) == (1, True)
    assert len((toyblocks.folder / "sweep/wrist/views.csv").read_text().splitlines()) >= 3
    assert not list(toyblocks.folder.glob("**/*cal*.yaml")) + list(toyblocks.folder.glob("lab_*"))


@pytest.mark.thorough
@pytest.mark.parametrize("reset", ["operator", "robot"])
def test_a_real_rigs_scene_is_put_right_before_its_trial(
    toyblocks, emulator, terminal, monkeypatch, blocks, area, reset
):
    monkeypatch.setenv("XDG_STATE_HOME", toyblocks.environment["XDG_STATE_HOME"])
    rig = files.load(toyblocks.folder / "emulator.yaml", Rig)
    FirstUse(touched_height=0.01, rehearsed=True).save(rig)
    scenes = toyblocks.scenes("UP")
    cubes = read_scenes(toyblocks.folder / scenes, blocks)[0].lay_out(blocks, area)

    def lay_out(shift):
        poses = [BlockPose.of(cube) for cube in cubes]
        poses[1].position[0] += shift
        emulator.lay_out(LayOut(id=str(shift), stamp=0, seed=[0], blocks=poses))
        time.sleep(1)

    lay_out(0.025)
    card = toyblocks.card("faulty_policies:Idle")
    options = "--scenes", scenes, "--policy", card, "--reset", reset, "--out", "run"
    run = terminal("spell", "--rig", "emulator.yaml", *options)
    converse(run, ("press A to arm", "a"))
    if reset == "operator":
        converse(run, (r"U  2\d mm towards the robot.*press Enter", "\r"), ("still to move", ""))
        lay_out(0)
    run.expect("press Enter")
    assert joints(emulator)[:7] == pytest.approx(fr3.HOME, abs=0.03)
    run.send("\r")
    assert ended(run)[0] == 0
    assert emulator.advance(0).blocks[1].cube().distance(cubes[1].position) < 0.005
    assert [(trial["cause"], trial["calls"]) for trial in toyblocks.trials()] == [
        ("not_stacked", 0)
    ]


@pytest.mark.thorough
def test_an_excitation_waits_for_its_operator_and_is_first_shown_slowly(
    toyblocks, emulator, terminal, monkeypatch
):
    monkeypatch.setenv("XDG_STATE_HOME", toyblocks.environment["XDG_STATE_HOME"])
    FirstUse(touched_height=0.01).save(files.load(toyblocks.folder / "emulator.yaml", Rig))
    run = terminal("excite", "--rig", "emulator.yaml", "--out", "e")
    converse(
        run, ("Clear the table", "\r"), ("press A to arm", "a"), ("a quarter of the speed", "")
    )
    time.sleep(1)
    assert joints(emulator)[:7] == pytest.approx(fr3.HOME, abs=0.03)
    run.send("\r")
    while np.abs(joints(emulator)[:7] - fr3.HOME).max() < 0.05:
        time.sleep(0.02)
    run.send("x")
    status, said = ended(run)
    assert (status, "a key was pressed" in said, list(toyblocks.folder.glob("e/*.mcap"))) == (
        1,
        True,
        [],
    )
