"""The 2F-85's driver, through pymodbus, against the emulator."""

import os
import time
from contextlib import closing

import numpy as np
import psutil
import pytest

from toyblocks_ros.drivers import robotiq
from toyblocks_ros.drivers.robotiq import RobotiqGripper
from toyblocks_ros.graph.messages import BlockPose, LayOut
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.faults import RigFault
from toyblocks_ros.world.layout import Cube


def until(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def gripper(emulator):
    with closing(RobotiqGripper(emulator.devices.gripper, emulator)) as opened:
        yield opened


def test_the_emulator_answers_the_manuals_own_request(emulator):
    line = os.open(emulator.devices.gripper.port, os.O_RDWR | os.O_NOCTTY)
    os.write(line, bytes.fromhex("090407D00003B1CE"))
    assert os.read(line, 11)[:4] == bytes.fromhex("09040600")
    os.close(line)


def test_g1_activation_has_a_deadline_and_moves_wait_for_it(emulator, gripper, monkeypatch):
    monkeypatch.setattr(robotiq, "_ACTIVATION", 2.0)
    emulator.inject("gripper_stuck", 60)
    with pytest.raises(RigFault, match=r"status 0x11, fault 0"):
        gripper.recover()
    for width in (fr3.OPEN, 0.0):
        gripper.command(width)
    time.sleep(0.2)
    assert (gripper.status.echo, bool(gripper.fault())) == (0, True)


@pytest.mark.parametrize("fault", ["gripper_silent", "gripper_corrupt"])
def test_g2_connected_takes_a_valid_reply(emulator, fault):
    emulator.inject(fault, 60)
    with pytest.raises(RigFault, match=f"{emulator.devices.gripper.port} in 3 tries"):
        RobotiqGripper(emulator.devices.gripper, emulator)


def test_an_emulator_that_pauses_is_no_silent_gripper(emulator, gripper):
    (process,) = (each for each in psutil.Process().children() if "emulate" in each.cmdline())
    gripper.recover()
    process.suspend()
    time.sleep(0.5)
    process.resume()
    time.sleep(0.3)
    assert gripper.fault() is None


def test_a_request_lost_to_silence_is_never_carried_out_later(emulator, gripper):
    gripper.recover()
    gripper.command(fr3.OPEN)
    emulator.inject("gripper_silent", 0.6)
    gripper.command(0.0)
    until(gripper.fault)
    until(lambda: gripper.age < 0.1)
    assert gripper.fault().cause == "gripper"
    assert gripper.recover()
    time.sleep(0.3)
    assert (gripper.fault(), gripper.status.echo) == (None, 0)


def test_g3_a_close_on_a_block_holds_it_even_over_a_restart_and_an_open_replaces_it(
    emulator, emulated_bench
):
    bench, gripper = emulated_bench, emulated_bench.gripper
    cube = Cube(np.array([0.4, 0, 0.03]), np.eye(3)[None], "red")
    emulator.lay_out(LayOut(id="", stamp=0, seed=[0], blocks=[BlockPose.of(cube)]))
    bench.follow((0.4, 0, 0.04, 0, 0, 0))
    gripper.command(0.0)
    until(lambda: gripper.holding)
    assert gripper.read() == pytest.approx((0.04, 0), abs=0.003)
    gripper.close()

    with closing(RobotiqGripper(emulator.devices.gripper, emulator)) as again:
        assert not again.recover()
        again.command(again.read()[0])
        time.sleep(0.3)
        assert again.status.echo == 255
        again.command(0.02)
        again.command(fr3.OPEN)
        until(lambda: again.read() == pytest.approx((fr3.OPEN, 0), abs=0.002))


def test_g4_a_slow_gripper_is_read_from_a_cache_that_has_an_age(emulator, gripper):
    gripper.recover()
    emulator.inject("gripper_slow", 60)
    seconds, ages = [], []
    for _ in range(15):
        began = time.perf_counter()
        gripper.command(gripper.read()[0])
        fault = gripper.fault()
        seconds.append(time.perf_counter() - began)
        ages.append(gripper.age if fault else 0)
        time.sleep(fr3.DT)
    assert np.median(seconds) < fr3.DT / 4
    assert max(ages) > 0.2
