"""Kinematics, and the guard and controller on the twin's physics."""

from itertools import count

import numpy as np
import pytest

from toyblocks_ros.graph.messages import BlockPose, LayOut
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Trajectory
from toyblocks_ros.robot.envelope import Envelope
from toyblocks_ros.robot.guard import MAX_STEP
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.robot.rig import GuardSettings
from toyblocks_ros.twin.physics import Physics
from toyblocks_ros.world.layout import Cube

START = np.append(fr3.HOME, fr3.OPEN)


@pytest.fixture
def bench_on(twin, blocks, bench_of):
    def build(cubes=(), **guard):
        rig = twin[0].model_copy(update={"guard": GuardSettings(**guard)})
        physics, clock = Physics(rig, blocks), count(fr3.TICK, fr3.TICK)
        physics.lay_out(
            LayOut(id="", stamp=0, seed=[0], blocks=[BlockPose.of(cube) for cube in cubes])
        )
        return bench_of(
            rig, physics.arm, physics.gripper, lambda: physics.advance(next(clock)).stamp
        )

    return build


@pytest.fixture
def bench(bench_on):
    return bench_on()


def test_the_gripper_is_mounted_as_upstreams():
    pose = Kinematics().forward(fr3.HOME)
    assert pose[:3, 3] == pytest.approx([0.3069, 0, 0.5903], abs=1e-4)
    assert pose[:3, 0] == pytest.approx([0, -1, 0], abs=1e-6)


def test_inverse_undoes_forward():
    kinematics, rng = Kinematics(), np.random.default_rng(0)
    for _ in range(50):
        joints = fr3.HOME + rng.uniform(-0.5, 0.5, 7) * (1, 1, 0, 1, 1, 1, 1)
        assert kinematics.inverse(kinematics.forward(joints), fr3.HOME) == pytest.approx(
            joints, abs=1e-3
        )
    assert kinematics.inverse(np.eye(4) + np.eye(4, k=3) * 2, fr3.HOME) is None


def test_a_gentle_trajectory_passes_unaltered(bench):
    wanted = START + np.outer(1 - np.cos(np.linspace(0, np.pi, 50)), [0.2] * 7 + [-0.02])
    bench.send(wanted)
    assert bench.run(50) == pytest.approx(wanted, abs=1e-3)
    assert not bench.controller.interventions


def test_a_jump_is_limited_and_does_not_overshoot(bench):
    bench.send([START + np.eye(8)[0]])
    first_joint = bench.run(60)[:, 0]
    assert first_joint.max() == pytest.approx(1) == first_joint[-1]
    assert bench.controller.interventions["step"]


def test_targets_that_end_at_speed_are_not_overshot(bench):
    wanted = START + np.outer(np.linspace(0, 1, 20) ** 2, np.eye(8)[0] * 0.6)
    bench.send(wanted)
    assert bench.run(30)[:, 0].max() == pytest.approx(0.6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_no_command_breaks_a_limit_whatever_is_asked(bench, seed):
    rng, commands = np.random.default_rng(seed), [START, START]
    for _ in range(40):
        bench.controller.recover()
        bench.controller.grant("mine")
        bench.send(START + rng.normal(0, rng.choice([0.3, 3, 1e307]), (rng.integers(1, 5), 8)))
        commands += list(bench.run(rng.integers(1, 25)))
    arm, width = np.array(commands)[:, :7], np.array(commands)[:, 7]
    assert (arm >= fr3.LOWER - 1e-9).all() and (arm <= fr3.UPPER + 1e-9).all()
    assert (np.abs(np.diff(arm, axis=0)) <= fr3.MAX_SPEED * fr3.DT + 1e-9).all()
    assert np.abs(np.diff(arm, 2, axis=0)).max() <= fr3.MAX_ACCELERATION * fr3.DT**2 + 1e-9
    measured = np.array([state.position[:7] for state in bench.states[1:]])
    assert (np.abs(arm[2:] - measured) <= MAX_STEP + 1e-9).all()
    assert width.min() >= 0 and width.max() <= fr3.OPEN
    kinematics = Kinematics()
    tips = np.array([kinematics.along(joints, 0.16) for joints in arm])
    assert (tips.min(axis=0) > (-0.5, -0.6, 0.005)).all() and (
        tips.max(axis=0) < (0.88, 0.6, 1.2)
    ).all()


@pytest.mark.parametrize("positions", [[START * np.nan], [START[:7]], []])
def test_a_malformed_trajectory_latches_and_moves_nothing(bench, positions):
    bench.send(positions)
    assert (bench.controller.lease, bool(bench.controller.fault)) == (None, True)
    assert bench.run(5) == pytest.approx(np.tile(START, (5, 1)), abs=1e-3)


def test_a_stop_brakes_keeps_the_grip_and_drops_the_old_lease(bench):
    sweep = np.linspace(START, START + np.eye(8)[0] * 2, 50) * ([1] * 7 + [0])
    bench.send(sweep)
    bench.run(15)
    bench.controller.revoke()
    bench.send(sweep)
    commands = bench.run(20)
    assert (commands[3:] == commands[-1]).all()
    assert commands[-1, 7] == 0
    assert np.abs(bench.arm.read()[1]).max() < 0.02
    assert bench.controller.interventions["old_lease"] == 1


def test_a_stale_trajectory_latches_until_recovery(bench):
    late = Trajectory(bench.now - fr3.SECOND, "mine", np.array([0]), np.array([START + 0.1]))
    bench.controller.submit(late, bench.now)
    bench.controller.grant("next")
    assert (bench.controller.lease, bench.controller.fault.cause) == (None, "guard")
    assert np.ptp(bench.run(5), axis=0).max() == 0
    bench.controller.recover()
    bench.controller.grant("next")
    assert (bench.controller.lease, bench.controller.fault) == ("next", None)


def test_a_slow_lease_caps_the_speed(bench):
    bench.controller.grant("mine", speed=0.25)
    bench.send([START + np.eye(8)[0]])
    assert np.diff(bench.run(30)[:, 0]).max() == pytest.approx(0.25 * 2.62 * fr3.DT)


@pytest.mark.parametrize(
    ("guard", "goal", "obstacle"),
    [
        ({}, (0.4, 0, -0.03), "the table"),
        (
            {"workspace": {"x": (-1, 1), "y": (-1, 0.3), "z": (-1, 2)}},
            (0.31, 0.28, 0.43),
            "side at y = 0.3",
        ),
        # Only the wrist camera, and only the elbow, come near these two.
        (
            {"keep_out": [{"x": (0.35, 0.43), "y": (-0.1, 0.1), "z": (0.3, 0.35)}]},
            None,
            "keep-out box 1",
        ),
        (
            {"keep_out": [{"x": (0.05, 0.1), "y": (-0.1, 0.1), "z": (0.76, 0.8)}]},
            (0.7, 0, 0.43),
            "keep-out box 1",
        ),
    ],
)
def test_the_envelope_brakes_and_names_what_was_in_the_way(bench_on, guard, goal, obstacle):
    bench = bench_on(**guard, margin=0)
    legs = (
        [(0.31, 0, 0.1), (0.52, 0, 0.1), (0.52, 0, 0.17), (0.46, 0, 0.17)]
        if goal is None
        else [goal]
    )
    bench.follow(*[(*point, 0, 0, 0) for point in legs])
    assert obstacle in bench.controller.fault.detail
    bench.controller.recover()
    bench.controller.grant("mine")
    away = np.linspace(bench.commanded, bench.states[-60].position, 40)
    bench.send(away)
    assert bench.run(45)[-1] == pytest.approx(away[-1])


@pytest.mark.parametrize(
    "guard",
    [
        {"keep_out": [{"x": (0.2, 0.4), "y": (0.16, 0.3), "z": (0, 1)}]},
        {"workspace": {"x": (-1, 1), "y": (-1, 0.16), "z": (0, 2)}},
    ],
)
def test_commands_keep_a_margin_for_the_arms_lag(twin, guard):
    tight, usual = (GuardSettings(**guard, **more) for more in ({"margin": 0}, {}))
    assert not Envelope(twin[0].table, tight, 0.04).breaches(fr3.HOME, holding=False)
    assert Envelope(twin[0].table, usual, 0.04).breaches(fr3.HOME, holding=False)


def test_a_held_block_is_kept_out_too(twin):
    below = {"x": (0.2, 0.4), "y": (-0.1, 0.1), "z": (0.3, 0.405)}
    envelope = Envelope(twin[0].table, GuardSettings(keep_out=[below], margin=0), 0.04)
    assert envelope.obstacle(fr3.HOME + 1, [fr3.HOME], holding=False) is None
    assert envelope.obstacle(fr3.HOME + 1, [fr3.HOME], holding=True) == "keep-out box 1"


def test_the_wrist_camera_is_kept_off_the_forearm(twin):
    envelope, folded = Envelope(twin[0].table, GuardSettings(), 0.04), fr3.HOME - np.eye(7)[5]
    turning = [folded + np.eye(7)[6] * angle for angle in np.linspace(-3, 3, 60)]
    assert envelope.obstacle(fr3.HOME, turning, holding=False) == "the robot itself"


@pytest.mark.parametrize(("presses", "limit"), [(False, 40), (True, 120)])
def test_the_force_limit_latches_and_lets_go(bench_on, presses, limit):
    bench = bench_on([Cube(np.array([0.35, 0, 0.03]), np.eye(3)[None], "red")])
    bench.controller.grant("mine", presses=presses)
    bench.follow((0.35, 0, 0.1, 0, 0, 0), (0.35, 0, 0.04, 0, 0, 0), width=0)
    assert f"over the limit of {limit} N" in bench.controller.fault.detail
    assert np.linalg.norm(bench.arm.force()) < limit / 2


def test_a_press_ends_with_its_lease(bench_on):
    bench = bench_on([Cube(np.array([0.45, 0, 0.03]), np.eye(3)[None], "red")])
    above, down = (0.45, 0, 0.09, 0, 0, 0), (0.45, 0, 0.04, 0, 0, 0)
    bench.controller.grant("mine", presses=True)
    bench.follow(above, down, width=0)
    assert abs(bench.arm.force()[2]) > 60
    bench.controller.revoke()
    bench.run(12)
    assert np.linalg.norm(bench.arm.force()) < 20
    bench.controller.grant("mine")
    bench.follow(above, width=0)
    assert bench.controller.fault is None
    bench.follow(down, width=0)
    assert "over the limit" in bench.controller.fault.detail


def test_a7_plus_y_in_the_base_frame_raises_y_at_any_yaw(bench):
    for yaw in (0, 1.5):
        before = Kinematics().forward(bench.arm.read()[0])[:3, 3]
        bench.follow((0.307, before[1] + 0.1, 0.4345, yaw, 0, 0))
        assert Kinematics().forward(bench.arm.read()[0])[:3, 3] - before == pytest.approx(
            [0, 0.1, 0], abs=0.008
        )
