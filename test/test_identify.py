import json

import numpy as np
import pytest

from toyblocks_ros.errors import InputError
from toyblocks_ros.excitation.waves import waves
from toyblocks_ros.identification.arm import joint_errors, rms
from toyblocks_ros.identification.contacts import fit_contacts
from toyblocks_ros.identification.identify import identify
from toyblocks_ros.identification.joint_logs import JointLog, read_joint_log
from toyblocks_ros.identification.joints import fit_joints
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.motion import pinch_points
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.dynamics import Dynamics
from toyblocks_ros.trials.prepare import load_rig

HIDDEN = {
    "delay": 0.03,
    "extra_payload": 0.2,
    "friction": [2.6, 1.0, 1.9, 1.2, 1.1, 0.4, 0.7],
    "damping": [5.0, 2.0, 5.5, 2.5, 3.5, 1.4, 1.6],
    "armature": [0.7, 0.35, 0.7, 0.35, 0.45, 0.22, 0.25],
    "spread": 0,
}
HEADER = ["t", *(f"{name}_{n}" for name in ("target", "q") for n in range(1, 8))]


def simulated(targets, dynamics, path):
    times, start = np.arange(len(targets)) * fr3.DT, np.tile(targets[0], (len(targets), 1))
    log = JointLog(path, times, targets, start, np.full(len(times), True))
    return JointLog(path, times, targets, start + joint_errors([log], dynamics), log.free)


def test_an_excitation_shows_a_rigs_dynamics(toyblocks):
    cell = {"version": 1, "kind": "twin", "video_hz": 0, "table": {"height": 0.05}}
    rig = json.dumps(cell | {"twin": {"dynamics": HIDDEN}})
    excited = toyblocks("excite", "--rig", toyblocks.write("r", rig), "--out", "e", "--in-process")
    assert excited.returncode == 0, excited.stderr
    fitted = toyblocks(
        "identify", "e/motion1.mcap", "--test", "e/motion2.mcap", "--out", "f.yaml", "--json"
    )
    found = json.loads(fitted.stdout)
    assert found["held_out_rms"] < found["nominal_rms"] / 10
    assert "pad_friction" in found["undetermined"] and len(found["undetermined"]) < 7
    rig = load_rig(str(toyblocks.folder / "f.yaml"))[0]
    dynamics = rig.twin.dynamics
    assert rig.table.height == 0.05
    for name, value in HIDDEN.items():
        assert getattr(dynamics, name) == pytest.approx(value, rel=0.12), name
    assert toyblocks("identify", "e", "--out", "f.yaml").returncode == 2


def test_the_excitation_is_gentle_and_keeps_clear(toyblocks):
    for motion in map(waves, range(3)):
        assert np.allclose(motion[[0, 1, -2, -1]], fr3.HOME, atol=1e-3)
        assert np.abs(np.diff(motion, axis=0)).max() / fr3.DT < 0.9
        assert pinch_points(motion)[:, 2].min() > 0.28
    box = "{keep_out: [{x: [0.2, 0.5], y: [0.1, 0.3], z: [0, 1]}]}"
    rig = toyblocks.write("r", f"{{version: 1, kind: twin, guard: {box}}}")
    refused = toyblocks("excite", "--rig", rig, "--out", "e", "--in-process")
    assert (refused.returncode, "keep-out box 1" in refused.stderr) == (2, True)
    assert not (toyblocks.folder / "e").exists()


def test_a_joint_that_never_moved_is_not_determined(tmp_path):
    targets = waves(0)[:200]
    targets[:, 6] = 0
    _, parameters = fit_joints([simulated(targets, Dynamics(**HIDDEN), tmp_path / "a.mcap")])
    loose = {each.name for each in parameters if not each.determined}
    assert {"friction_7", "damping_7", "armature_7"} <= loose
    assert not loose & {"delay", "friction_1"}


def test_slippery_pads_are_found(toyblocks):
    log = Logged(toyblocks.drill("pick", dynamics={"pad_friction": 0.004}))
    dynamics, (pads, table) = fit_contacts([log], Dynamics())
    assert pads.interval[1] < 0.02 > dynamics.pad_friction
    assert (dynamics.table_friction, table.determined) == (0.9, False)


def test_tables_are_read_as_people_and_upstream_save_them(tmp_path):
    log = simulated(waves(0)[:150], Dynamics(), tmp_path)
    rows = np.column_stack([log.times, log.targets, log.measured])
    np.savetxt(plain := tmp_path / "a.csv", rows, "%.6f", ",", header=",".join(HEADER), comments="")
    text = plain.read_text().replace(",", ";").replace(".", ",").upper().replace("\n", "\r\n\r\n")
    (saved := tmp_path / "b.CSV").write_text(f"Our arm\n{text}", encoding="utf-8-sig")
    assert (read_joint_log(saved).measured == read_joint_log(plain).measured).all()

    names = [f"{name}{n}" for name in ("q_sent", "q_meas", "q_ds") for n in range(7)]
    frames = np.column_stack([np.arange(150), log.times, np.ones(150), log.targets])[:-1]
    frames = np.column_stack([frames, log.measured[1:], log.measured[:-1]])
    header = ",".join(["frame", "t_ds", "gripper_sent", *names])
    np.savetxt(
        theirs := tmp_path / "replay_frames.csv", frames, "%.6f", ",", header=header, comments=""
    )
    assert rms(joint_errors([read_joint_log(theirs)], Dynamics())) < 1e-4

    wrong = {"Give seconds": rows * ([1000] + [1] * 14), "radians": rows * ([1] + [57.3] * 14)}
    for fix, values in (wrong | {"unbroken": np.vstack([rows, rows])}).items():
        np.savetxt(plain, values, "%.6f", ",", header=",".join(HEADER), comments="")
        with pytest.raises(InputError, match=fix):
            read_joint_log(plain)
    with pytest.raises(InputError, match="also a test"):
        identify([saved], [saved], tmp_path / "out.yaml")


def test_a_real_franka_is_fitted_with_its_gains(test_data, tmp_path):
    fit, test = (
        [test_data / f"droid-joint-logs/episode_{n}.csv" for n in each] for each in ("05", "3")
    )
    found = identify(fit, test, tmp_path / "droid.yaml")
    assert found.held_out_rms < 0.0125  # What a second-order model reaches, given six episodes.
    assert "damping_1" in found.undetermined  # It acts just as the unknown `kd` does.
    assert load_rig(found.out)[0].twin.dynamics.kp != Dynamics().kp
