"""The FR3's driver, through franky, against the emulator."""

import os
from contextlib import closing

import numpy as np
import psutil
import pytest

from toyblocks_ros.drivers.franka import FrankaArm
from toyblocks_ros.graph.messages import BlockPose, LayOut
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.faults import RigFault
from toyblocks_ros.world.layout import Cube

FIRST = np.eye(8)[0]


@pytest.fixture
def bench(emulated_bench):
    return emulated_bench


def test_a1_a2_a_streamed_ramp_is_followed_smoothly_and_its_end_is_no_fault(bench):
    start, period = bench.commanded, fr3.SECOND // 30
    bench.send([start + FIRST * 0.5 * n / 30 for n in range(60)], period=period)
    bench.run(75)
    speed = np.array([state.velocity[0] for state in bench.states[1:]])
    assert speed[15:48] == pytest.approx(0.5, abs=0.1)
    assert np.abs(np.diff(speed)).max() < fr3.MAX_ACCELERATION * fr3.DT
    assert np.abs(np.diff(speed, 2)).max() < 5000 * fr3.DT**2
    assert (abs(speed[-1]) < 0.02, bench.controller.fault) == (True, None)


def test_a3_a_far_target_is_limited_where_the_bare_driver_trips_a_reflex(bench):
    start = bench.commanded
    bench.send([start + FIRST * 1.2])
    assert bench.run(50)[-1] == pytest.approx(start + FIRST * 1.2)
    assert bench.controller.fault is None

    bench.arm.command(start[:7] - FIRST[:7])
    for _ in range(25):
        bench.advance()
        bench.arm.read()
    assert "joint_velocity_violation" in bench.arm.fault().detail


def test_a4_a5_a_reflex_is_named_at_once_and_stays_until_a_new_request(bench, emulator):
    bench.controller.recover()  # With nothing wrong.
    emulator.inject("reflex", 1)
    bench.run(2)
    assert bench.controller.fault.cause == "reflex"
    assert "cartesian_reflex" in bench.controller.fault.detail
    bench.run(10)
    assert "reflex has not been cleared" in bench.arm.mode_problem()

    bench.controller.recover()
    bench.controller.grant("mine")
    bench.run(1)
    bench.send(np.linspace(bench.commanded, bench.commanded + FIRST * 0.2, 20))
    bench.run(35)
    assert (bench.controller.fault, bench.arm.read()[0][0]) == (None, pytest.approx(0.2, abs=0.02))


def test_a_halt_in_mid_move_brakes_under_the_guard(bench, emulator):
    bench.send(np.linspace(bench.commanded, bench.commanded + FIRST * 2, 50))
    last = bench.run(20)[-1, 0]
    bench.controller.halt(emulator)
    position, velocity = bench.arm.read()
    assert (position[0], velocity[0]) == pytest.approx((last + 0.03, 0), abs=0.04)
    assert os.sched_getscheduler(0) == os.SCHED_OTHER


def test_the_user_stop_is_the_operators_and_must_be_released(bench, emulator):
    emulator.inject("user_stop", 60)
    bench.run(3)
    assert bench.controller.fault.cause == "operator_stop"
    bench.controller.recover()
    assert "user stop is pressed" in bench.controller.fault.detail


def test_a6_a_version_mismatch_gives_both_numbers_and_the_fix(emulator):
    emulator.inject("wrong_version", 60)
    with pytest.raises(
        RigFault, match=r"server version: 9, library version: 10.*Install the franky build"
    ):
        FrankaArm(emulator.devices.arm, emulator)


def test_a_wrong_payload_is_not_armed(emulator):
    settings = emulator.devices.arm.model_copy(update={"payload": 1.4})
    with (
        closing(FrankaArm(settings, emulator)) as arm,
        pytest.raises(RigFault, match=r"1\.10 kg.*1\.40 kg"),
    ):
        arm.recover()


def test_the_emulator_listens_on_loopback_alone(bench):
    (process,) = [child for child in psutil.Process().children() if "emulate" in child.cmdline()]
    sockets = process.net_connections("inet")
    assert len(sockets) == 3
    assert all(each.laddr.ip.startswith("127.") for each in sockets)


@pytest.mark.parametrize("way", [(-1, 0), pytest.param((0, 1), marks=pytest.mark.thorough)])
def test_upstreams_flip_passes_the_guard_and_the_thresholds_unaltered(bench, emulator, way):
    """Closed fingertips 8 mm inside the top edge, commanded 20 mm deep, drag 1.6 block heights."""
    # Forces are highest at the spawn area's nearest edge.
    centre, along = np.array([0.39, 0, 0.03]), np.array([*way, 0])
    emulator.lay_out(
        LayOut(
            id="", stamp=0, seed=[1], blocks=[BlockPose.of(Cube(centre, np.eye(3)[None], "red"))]
        )
    )
    pinch = centre + along * 0.012 + (0, 0, 0.02 + fr3.FINGERTIPS - fr3.PINCH)
    points = [pinch + (0, 0, 0.03), pinch - (0, 0, 0.02), pinch - (0, 0, 0.02) + along * 0.064]
    bench.controller.grant("mine", presses=True)
    yaw = 0 if way[0] else -np.pi / 2
    bench.follow(*[(*point, yaw, 0, 0) for point in [*points, points[-1] + (0, 0, 0.1)]], width=0)
    assert (bench.controller.fault, bench.controller.interventions) == (None, {})
    # Whether it rolls or slides hangs on friction and timing. Either way it was dragged.
    assert (emulator.advance(0).blocks[0].cube().position - centre) @ along > 0.02
