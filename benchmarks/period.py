"""The control node's command period in wall time, beside a bare sleep loop under the same load.

This is a real rig's configuration, paced by the wall clock: the arm and the gripper are the
emulator's, and both cameras are topics at 30 Hz. Two busy processes stand in for inference.
A command's time is when the control node published it, just after sending it to the driver.
"""

import array
import multiprocessing
import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pexpect
import rclpy
import yaml
from sensor_msgs.msg import CameraInfo, Image, JointState

from toyblocks_ros import files
from toyblocks_ros.nodes.link import RosNode
from toyblocks_ros.nodes.processes import dds_environment
from toyblocks_ros.policies.levels import Step
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.rig import CAMERAS, Rig
from toyblocks_ros.trials.first_use import FirstUse
from toyblocks_ros.twin.emulator.process import emulator_process

SECONDS = 60


class Swinging:
    def __init__(self, context):
        self.cell = context.cell

    async def decide(self, problem):
        for _ in range(SECONDS // 3):
            await self.cell.observe("front")
            swing = 0.1 * (1 - np.cos(np.linspace(0, 2 * np.pi, 75)))
            await self.cell.execute(self.cell.commanded + np.outer(swing, np.eye(8)[0]))
        return Step("done")


def infer():
    weights = np.ones((300, 300))
    while True:
        weights @ weights


def stream():
    node, size = RosNode("cameras", []).ros, {"width": 640, "height": 360}
    noise = np.random.default_rng(0).bytes
    messages = {
        "info": CameraInfo(k=[393.0, 0, 320, 0, 393, 180, 0, 0, 1], **size),
        "colour": Image(
            encoding="rgb8", step=1920, data=array.array("B", noise(1920 * 360)), **size
        ),
        "depth": Image(
            encoding="16UC1", step=1280, data=array.array("B", noise(1280 * 360)), **size
        ),
    }
    outputs = [
        (node.create_publisher(type(each), f"/{camera}/{name}", 1), each)
        for camera in CAMERAS
        for name, each in messages.items()
    ]
    while True:
        time.sleep(1 / 30 - time.monotonic() % (1 / 30))
        stamp = node.get_clock().now().to_msg()
        for publisher, message in outputs:
            message.header.stamp = stamp
            publisher.publish(message)


def sleep_loop(results):
    woke = []
    for _ in range(fr3.ticks(SECONDS - 5)):
        time.sleep(fr3.DT - time.monotonic() % fr3.DT)
        woke.append(time.monotonic())
    results.put(woke)


def main(folder):
    os.environ.update(
        dds_environment(),
        XDG_STATE_HOME=str(folder),
        PYTHONPATH=str(Path(__file__).parent),
        OPENBLAS_NUM_THREADS="1",
    )
    rig = yaml.safe_load((folder / "emulator.yaml").read_text())
    del rig["devices"]["emulator"]
    for camera in CAMERAS:
        rig["devices"][camera] = {
            "topics": {name: f"/{camera}/{name}" for name in ("colour", "depth", "info")}
        }
    (folder / "rig.yaml").write_text(yaml.safe_dump(rig))
    (folder / "card.yaml").write_text(
        "{version: 1, high_level: 'period:Swinging', low_level: skills}"
    )
    FirstUse(touched_height=0.01, rehearsed=True).save(files.load(folder / "rig.yaml", Rig))

    spawn = multiprocessing.get_context("spawn")
    spawn.Process(target=stream, daemon=True).start()
    arguments = "-P -m toyblocks_ros spell UP --rig rig.yaml --policy card.yaml --judge operator"
    run = pexpect.spawn(
        sys.executable, arguments.split(), cwd=folder, timeout=120, encoding="utf-8"
    )
    run.expect(r"in (/toyblocks_\w+)")
    sent, results = [], spawn.Queue()
    with closing(RosNode("period", [])):  # Its own executor gives no message times.
        ros = rclpy.create_node("timing")
        ros.create_subscription(
            JointState,
            f"{run.match[1]}/joint_commands",
            lambda _, info: sent.append(info["source_timestamp"] / 1e9),
            100,
        )
        for heard, typed in (("press A", "a"), ("press Enter", "\r")):
            run.expect(heard)
            run.send(typed)
        for target, given in ((infer, ()), (infer, ()), (sleep_loop, (results,))):
            spawn.Process(target=target, args=given, daemon=True).start()
        began = time.time() + 3
        while results.empty():
            rclpy.spin_once(ros, timeout_sec=0.1)
        ros.destroy_node()
    run.expect("S: success")  # It would not be asked after a fault.
    run.send("f")
    run.expect(pexpect.EOF)
    for name, times in (
        ("control node", [each for each in sent if each > began]),
        ("bare sleep loop", results.get()),
    ):
        median, p99, worst = 1000 * np.percentile(np.diff(times), [50, 99, 100])
        print(
            f"{name}: {len(times)} periods, median {median:.2f} ms, p99 {p99:.2f} ms, longest "
            f"{worst:.1f} ms"
        )


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        emulator_process(out=Path(scratch) / "emulator.yaml"),
    ):
        main(Path(scratch))
