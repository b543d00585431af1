"""Simulated time over wall time for `toyblocks spell`, start-up and logging included."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from toyblocks_ros.graph import topics
from toyblocks_ros.robot import fr3
from toyblocks_ros.trials.log import read_log


def measure(cores, *arguments):
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "run"
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
        command = ["taskset", "-c", allowed, sys.executable, "-m", "toyblocks_ros", "spell"]
        began = time.perf_counter()
        subprocess.run([*command, *arguments, "--out", out], check=True, capture_output=True)
        wall = time.perf_counter() - began
        logs = list(out.glob("*.mcap"))
        simulated = fr3.DT * sum(1 for log in logs for _ in read_log(log, [topics.JOINT_STATES]))
        size = sum(log.stat().st_size for log in logs) / len(logs) / 1e6
    return (
        f"{simulated:.0f} s in {wall:.0f} s, {simulated / wall:.1f}x real time; {size:.0f} MB a log"
    )


if __name__ == "__main__":
    print("in process, one core:", measure(1, "--in-process", *sys.argv[1:]))
    print("through ROS 2, two cores:", measure(2, *sys.argv[1:]))
