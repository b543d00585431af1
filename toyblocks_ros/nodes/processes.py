"""The graph as processes: described once, for `toyblocks` to start or `ros2 launch` to."""

import fcntl
import os
import secrets
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.nodes.stopping import Stop
from toyblocks_ros.shipped import ROOT
from toyblocks_ros.workers import free_semaphores

if TYPE_CHECKING:
    from toyblocks_ros.nodes.jobs import Job

_LOCKS = ("_el", "_sl")  # The endings of a segment's exclusive and shared lock files.
_GRACE = 5.0  # Seconds that a node gets to stop by itself.


class ProcessGraph(BaseModel):
    """`nodes` maps each node's name to its command, which takes `--ros-args` after it."""

    run: Path
    namespace: str
    environment: dict[str, str]
    nodes: dict[str, list[str]]


def require_ros() -> None:
    if find_spec("rclpy") is None:
        raise ToyblocksError(
            "ROS 2 is not available. Source your ROS, or install the `ros` extra with "
            "`pip install '.[ros]'` in the checkout, or add --in-process."
        )


def dds_environment() -> dict[str, str]:
    """Sourcing ROS sets the range to SUBNET, so an inherited value is no sign of a wish."""
    profile = str(ROOT / "config/dds/fastdds.xml")
    return {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "FASTRTPS_DEFAULT_PROFILES_FILE": profile,
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,
    }


def describe_graph(job: "Job") -> ProcessGraph:
    folder, rig = job.folder, job.rig
    names = [*(["emulator"] if rig.kind == "emulated" else []), *job.nodes]
    # Where time runs on, a reader that is stuck must not hold up whoever publishes.
    mode = "SYNCHRONOUS" if rig.kind == "twin" else "ASYNCHRONOUS"
    # -P keeps the working folder off the path, where a checkout would hide the package.
    return ProcessGraph(
        run=folder,
        namespace=f"/toyblocks_{secrets.token_hex(4)}",
        environment=dds_environment() | {"RMW_FASTRTPS_PUBLICATION_MODE": mode},
        nodes={
            name: [sys.executable, "-P", "-m", "toyblocks_ros.nodes", name, str(folder)]
            for name in names
        },
    )


def carry(job: "Job", in_process: bool) -> None:
    """Run an errand's nodes to their end."""
    if in_process:
        from toyblocks_ros.nodes.in_process import work

        work(job.folder)
    else:
        supervise(describe_graph(job))


def tidy_after(record: Path) -> str:
    """Free what the nodes of the job with that record left, and say why they stopped."""
    from toyblocks_ros.twin.emulator import link

    stop = Stop(record.parent)
    cause = stop.cause
    stop.clear()
    free_shared_memory(since=record.stat().st_mtime)
    free_semaphores()
    link.remove(link.folder_for(record.parent))
    return cause.rstrip(".")


def supervise(graph: ProcessGraph) -> None:
    """Start every node. When one ends, or a signal comes, stop them all."""
    stop, running = Stop(graph.run), {}
    with stop.listening():
        try:
            for name, command in graph.nodes.items():
                arguments = [*command, "--ros-args", "-r", f"__ns:={graph.namespace}"]
                running[name] = subprocess.Popen(
                    arguments, env=os.environ | graph.environment, stdout=sys.stderr
                )
            while not stop.asked and all(process.poll() is None for process in running.values()):
                time.sleep(0.02)
            for name, process in running.items():
                if not stop.asked:
                    stop.blame_exit(name, process.poll() or 0)
        finally:
            for process in running.values():
                process.terminate()
            deadline = time.monotonic() + _GRACE
            for process in running.values():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(deadline - time.monotonic())
                process.kill()
                process.wait()


def free_shared_memory(since: float) -> None:
    """Remove the Fast DDS segments of killed nodes: recent ones that nobody locks or maps."""
    found = Path("/dev/shm").glob("fast*_*")
    segments = {
        path.with_name(path.name[:-3]) if path.name[-3:] in _LOCKS else path for path in found
    }
    mapped = ""
    for maps in Path("/proc").glob("[0-9]*/maps") if segments else ():
        with suppress(OSError):
            mapped += maps.read_text(errors="replace")
    for segment in segments:
        locks = [segment.with_name(segment.name + ending) for ending in _LOCKS]
        with suppress(OSError), ExitStack() as held:
            for lock in filter(Path.exists, locks):
                fcntl.flock(held.enter_context(lock.open("rb")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            if str(segment) not in mapped and any(
                path.stat().st_mtime >= since for path in (segment, *locks) if path.exists()
            ):
                for path in (segment, segment.with_name(f"sem.{segment.name}_mutex"), *locks):
                    path.unlink(missing_ok=True)
