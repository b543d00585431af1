"""The graph on real rclpy, in its own processes."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from toyblocks_ros.graph import codec, topics
from toyblocks_ros.trials.log import read_log

pytest.importorskip("rclpy")

FIRST, SECOND = "scene01_repeat1_try1.mcap", "scene02_repeat1_try1.mcap"


def messages(path):
    """Block poses are left out: they pass through quaternions once more over ROS."""
    wanted = [topic for topic in topics.ALL if not topic.name.endswith("/blocks")]
    return [(topic.name, codec.encode(topic, each)) for topic, each in read_log(path, wanted)]


def test_ros_gives_the_same_messages_as_one_process_even_beside_another_run(
    toyblocks, finished_run
):
    scenes = toyblocks.scenes("UP", "CU")
    other = toyblocks.start("spell", "--scenes", scenes, "--seed", 6, "--only", 2, "--out", "other")
    toyblocks.spell("--scenes", scenes, "--seed", 5)
    assert toyblocks.finish(other).returncode == 0
    assert toyblocks.trials() == toyblocks.trials(finished_run)
    for name in (FIRST, SECOND):
        assert messages(toyblocks.folder / "run" / name) == messages(finished_run / name)


def test_nodes_listen_on_loopback_alone_whatever_ros_was_told(toyblocks):
    toyblocks.environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
    process = toyblocks.start("spell", "--scenes", toyblocks.scenes("UP"), "--out", "run")
    toyblocks.wait_for_log(process, FIRST)
    nodes = toyblocks.nodes()
    addresses = {each.laddr.ip for node in nodes.values() for each in node.net_connections("inet")}
    process.terminate()
    toyblocks.finish(process)
    assert (set(nodes), addresses) == (set(topics.NODES), {"127.0.0.1"})


OTHERS = ["toyblocks", *(name for name in topics.NODES if name != topics.CONTROL)]


@pytest.mark.alone  # It watches all of the machine's shared memory.
@pytest.mark.parametrize(
    "victim",
    [
        "ctrl-c",
        *(pytest.param(name, marks=pytest.mark.thorough) for name in (topics.CONTROL, *OTHERS)),
    ],
)
def test_a_stop_in_mid_trial_loses_nothing_and_resumes(toyblocks, finished_run, victim):
    segments = set(Path("/dev/shm").glob("fast*"))
    process = toyblocks.start(
        "spell", "--scenes", toyblocks.scenes("UP", "CU"), "--seed", 5, "--out", "run"
    )
    toyblocks.wait_for_log(process, SECOND)
    nodes = toyblocks.nodes()
    if victim == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        (process if victim == "toyblocks" else nodes[victim]).kill()
    result = toyblocks.finish(process)
    deadline = time.monotonic() + 5
    while toyblocks.nodes() and time.monotonic() < deadline:
        time.sleep(0.05)

    assert not toyblocks.nodes()
    assert set(Path("/dev/shm").glob("fast*")) <= segments
    first, second = toyblocks.trials()
    assert first == toyblocks.trials(finished_run)[0]
    assert (second["outcome"], second["success"]) == ("interrupted", None)
    if victim in topics.NODES:
        assert second["detail"] == f"{victim} was killed by signal 9"
    if victim != "toyblocks":
        assert result.returncode == 1
        assert "--resume" in result.stderr
    assert len(list(read_log(toyblocks.folder / "run" / SECOND, [topics.JOINT_STATES]))) > 10

    if victim in ("ctrl-c", topics.LOGGER):
        summary = toyblocks.spell("--resume")
        assert (summary["trials"], summary["successes"], summary["interrupted"]) == (2, 2, 1)
        expected = toyblocks.trials(finished_run)[1]["duration_s"]
        assert toyblocks.trials()[2]["duration_s"] == expected


@pytest.mark.thorough
def test_the_arm_stands_still_while_a_node_is_hung(toyblocks):
    process = toyblocks.start("spell", "--scenes", toyblocks.scenes("UP"), "--out", "run")
    toyblocks.wait_for_log(process, FIRST)
    policy, log = toyblocks.nodes()[topics.POLICY], toyblocks.folder / "run" / FIRST

    def joints():
        time.sleep(1)
        return np.array([state.position for _, state in read_log(log, [topics.JOINT_STATES])])

    policy.suspend()
    before, after = joints(), joints()
    policy.resume()
    assert np.array_equal(before, after)
    assert toyblocks.finish(process).returncode == 0
    assert not psutil.pid_exists(policy.pid)
