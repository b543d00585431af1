"""Whole runs on the emulated rig: franky, pymodbus and pyrealsense2 are all in the loop."""

import json
import os
import resource
import signal
import time
from contextlib import closing

import numpy as np
import pytest

from toyblocks_ros.graph import codec, topics
from toyblocks_ros.robot import fr3
from toyblocks_ros.twin.emulator.link import Link, folder_for

for module in ("rclpy", "franky", "pymodbus", "pyrealsense2"):
    pytest.importorskip(module)
pytestmark = pytest.mark.alone


class Drill:
    """A run whose arm is swinging, watched from outside as any ROS user could."""

    def __init__(self, toyblocks, scenes):
        from toyblocks_ros.nodes.link import RosNode, ros_class

        card, self.toyblocks = toyblocks.card("faulty_policies:Waving"), toyblocks
        self.process = toyblocks.start(
            "spell",
            "--rig",
            "emulated",
            "--policy",
            card,
            "--scenes",
            toyblocks.scenes(*["UP"] * scenes),
            "--out",
            "run",
            "--json",
        )
        namespace = self.process.stderr.readline().split(" in ")[1].split(".")[0]
        self.node, self.heard = RosNode("drill", ["--ros-args", "-r", f"__ns:={namespace}"]), []
        for topic in (topics.CONTROL_STATUS, topics.JOINT_COMMANDS):
            self.node.ros.create_subscription(
                ros_class(topic), topic.name, self._listener(topic), 100, raw=True
            )
        self.link, self.close = (
            Link(folder_for(toyblocks.folder / "run"), patience=60),
            self.node.close,
        )

    def _listener(self, topic):
        return lambda data: self.heard.append((topic, codec.decode(topic, data)))

    def next(self, topic, fits):
        start, deadline = len(self.heard), time.monotonic() + 90
        while not (
            found := [each for on, each in self.heard[start:] if on is topic and fits(each)]
        ):
            assert time.monotonic() < deadline and self.process.poll() is None, (
                self.process.communicate()
            )
            self.node.spin(0.01)
        return found[0]

    def wait(self, seconds):
        end = self.link.now() + seconds * fr3.SECOND
        self.next(topics.JOINT_COMMANDS, lambda command: command.stamp > end)

    def fault(self, name, inject):
        """Inject in mid-swing. Gives the fault, having checked that braking began within 300 ms."""
        self.next(topics.CONTROL_STATUS, lambda status: "policy" in (status.lease or ""))
        self.next(topics.JOINT_COMMANDS, lambda command: command.velocity[0] > 0.5)
        began = self.link.now()
        inject()
        status = self.next(topics.CONTROL_STATUS, lambda status: status.fault)
        print(f"{name}: braking after {(status.stamp - began) / 1e6:.0f} ms")
        assert (status.lease, status.stamp - began <= 0.3 * fr3.SECOND) == (None, True)
        return status.fault

    def finish(self):
        result = self.toyblocks.finish(self.process)
        return json.loads(result.stdout), result


def test_device_faults_brake_are_set_apart_and_the_run_goes_on(toyblocks):
    with closing(Drill(toyblocks, scenes=3)) as drill:

        def inject(name):
            return drill.fault(name, lambda: drill.link.inject(name, 1.5))

        assert str(drill.link.devices.gripper.port) in inject("gripper_silent").detail
        assert "emulated-front" in inject("front_frozen").detail
        assert "cartesian_reflex" in inject("reflex").detail
        assert "is lost" in inject("arm_link_lost").detail
        assert "over the limit" in inject("push").detail
        summary, result = drill.finish()
    assert result.returncode == 0
    assert [(trial["scene"], trial["outcome"], trial["cause"]) for trial in toyblocks.trials()] == [
        (1, "rig_fault", "gripper"), (1, "rig_fault", "camera"), (1, "failure", "reflex"),
        (2, "rig_fault", "arm_link"), (2, "failure", "guard"), (3, "failure", "not_stacked"),
    ]  # fmt: skip
    assert (summary["trials"], summary["rig_faults"]) == (3, 3)
    assert summary["interval_with_rig_faults"][1] <= summary["interval"][1]


def test_a8_r1_a_hung_node_brakes_the_arm_and_never_delays_its_cycle(toyblocks):
    from std_srvs.srv import Trigger

    with closing(Drill(toyblocks, scenes=2)) as drill:
        stop = drill.node.ros.create_client(Trigger, "stop")
        for name in (topics.LOGGER, topics.CAMERA_NODES["wrist"], topics.POLICY):
            assert (
                name
                in drill.fault(name, lambda name=name: toyblocks.nodes()[name].suspend()).detail
            )
            before = len(drill.heard)
            drill.wait(1)
            toyblocks.nodes()[name].resume()
            commands = [each for on, each in drill.heard[before:] if on is topics.JOINT_COMMANDS]
            assert np.diff([each.stamp for each in commands]).max() <= 2 * fr3.TICK
            assert not commands[-1].velocity.any()
        drill.fault("stop service", lambda: stop.call_async(Trigger.Request()))
        drill.finish()
    assert [(trial["outcome"], trial["cause"]) for trial in toyblocks.trials()] == [
        ("rig_fault", "node"), ("rig_fault", "node"),
        ("failure", "policy_hung"), ("failure", "operator_stop"),
    ]  # fmt: skip


@pytest.mark.thorough
def test_a_full_disk_brakes_the_arm_and_the_run_resumes(toyblocks):
    with closing(Drill(toyblocks, scenes=1)) as drill:

        def fill():
            toyblocks.nodes()[topics.LOGGER].rlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

        assert drill.fault("disk full", fill).cause == "disk"
        summary, result = drill.finish()
    assert (result.returncode, summary["rig_faults"], "Free some space" in result.stderr) == (
        1,
        1,
        True,
    )
    assert toyblocks.spell("--resume")["trials"] == 1


@pytest.mark.thorough
@pytest.mark.parametrize("victim", ["ctrl-c", topics.CONTROL])
def test_an_interrupted_run_leaves_nothing_behind(toyblocks, victim):
    with closing(Drill(toyblocks, scenes=1)) as drill:
        drill.next(topics.JOINT_COMMANDS, lambda command: command.velocity[0] > 0.5)
        if victim == "ctrl-c":
            os.killpg(drill.process.pid, signal.SIGINT)
        else:
            toyblocks.nodes()[victim].kill()
        summary, result = drill.finish()
    assert (result.returncode, summary["interrupted"], summary["trials"]) == (1, 1, 0)
    assert not toyblocks.nodes() and not drill.link.folder.exists()
