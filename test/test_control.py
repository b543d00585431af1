"""Kinematics, and the guard and controller on the twin's physics."""

import numpy as np
import pytest

from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.controller import Controller
from toyblocks_ros.robot.devices import Trajectory
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.twin.physics import Physics

START = np.append(fr3.HOME, fr3.OPEN)


class Bench:
    def __init__(self, rig, blocks):
        self.physics, self.now = Physics(rig, blocks), 0
        self.controller = Controller(self.physics.arm, self.physics.gripper, rig.table)
        self.controller.grant("mine")

    def send(self, positions, lease="mine"):
        times = np.arange(1, len(positions) + 1) * fr3.TICK
        self.controller.submit(Trajectory(self.now, lease, times, np.array(positions)))

    def run(self, ticks):
        commands = []
        for _ in range(ticks):
            self.now += fr3.TICK
            self.physics.advance(self.now)
            commands.append(self.controller.command(self.controller.measure(self.now)).position)
        return np.array(commands)


@pytest.fixture
def bench(twin, blocks):
    return Bench(twin[0], blocks)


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
    assert bench.run(50) == pytest.approx(wanted, abs=1e-6)
    assert not bench.controller.interventions


def test_a_jump_is_limited_and_does_not_overshoot(bench):
    bench.send([START + np.eye(8)[0]])
    first_joint = bench.run(60)[:, 0]
    assert first_joint.max() == pytest.approx(1) == first_joint[-1]
    assert bench.controller.interventions["step"]


@pytest.mark.parametrize("seed", range(4))
def test_no_command_breaks_a_limit_whatever_is_asked(bench, seed):
    rng, commands = np.random.default_rng(seed), [START, START]
    for _ in range(40):
        bench.controller.grant("mine")
        bench.send(START + rng.normal(0, rng.choice([0.3, 3, 1e6]), (rng.integers(1, 5), 8)))
        commands += list(bench.run(rng.integers(1, 25)))
    arm, width = np.array(commands)[:, :7], np.array(commands)[:, 7]
    assert (arm >= fr3.LOWER - 1e-9).all() and (arm <= fr3.UPPER + 1e-9).all()
    assert (np.abs(np.diff(arm, axis=0)) <= fr3.MAX_SPEED * fr3.DT + 1e-9).all()
    assert np.abs(np.diff(arm, 2, axis=0)).max() <= fr3.MAX_ACCELERATION * fr3.DT**2 + 1e-9
    assert width.min() >= 0 and width.max() <= fr3.OPEN
    kinematics = Kinematics()
    assert min(kinematics.along(joints, fr3.FINGERTIPS)[2] for joints in arm) >= 0.005 - 1e-9


@pytest.mark.parametrize("positions", [[START * np.nan], [START[:7]], []])
def test_a_malformed_trajectory_latches_and_moves_nothing(bench, positions):
    bench.send(positions)
    assert (bench.controller.lease, bool(bench.controller.fault)) == (None, True)
    assert bench.run(5) == pytest.approx(np.tile(START, (5, 1)))


def test_a_stop_brakes_keeps_the_grip_and_drops_the_old_lease(bench):
    sweep = np.linspace(START, START + np.eye(8)[0] * 2, 50) * ([1] * 7 + [0])
    bench.send(sweep)
    bench.run(15)
    bench.controller.grant(None)
    bench.send(sweep)
    commands = bench.run(20)
    assert (commands[3:] == commands[-1]).all()
    assert commands[-1, 7] == 0
    assert np.abs(bench.physics.arm.read()[1]).max() < 0.02
    assert bench.controller.interventions["old_lease"] == 1
