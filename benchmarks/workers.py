"""The whole command with one worker, with two, and on a Dask cluster that loses one of two."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import LocalCluster

SAME = ("scene", "outcome", "truth", "duration_s", "steps", "layout", "log")


def spell(out, only, *more, midway=lambda: None):
    """The seconds that it took, and what its trials came to."""
    command = [sys.executable, "-m", "toyblocks_ros", "spell", "--only", only, "--out", out, *more]
    began = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
        for number, _ in enumerate(run.stderr):
            if number == 5:
                midway()
    assert run.returncode == 0
    lines = [json.loads(line) for line in (out / "trials.jsonl").open()]
    assert len(lines) == len([*out.glob("*.mcap")])
    return time.monotonic() - began, sorted([line[key] for key in SAME] for line in lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="1-30")
    only = parser.parse_args().only
    with TemporaryDirectory() as name:
        one, expected = spell(Path(name, "one"), only, "--in-process")
        two, found = spell(Path(name, "two"), only, "--workers", "2")
        print(
            f"One worker {one:.0f} s, two {two:.0f} s: {one / two:.2f}x. Same: {found == expected}"
        )
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
        with LocalCluster(n_workers=2, worker_dashboard_address="127.0.0.1:0", **local) as cluster:
            kill = cluster.workers[0].process.process.kill
            there = "--cluster", cluster.scheduler_address
            seconds, found = spell(Path(name, "cluster"), only, *there, midway=kill)
        print(f"Dask, one killed: {seconds:.0f} s, {len(found)} trials. Same: {found == expected}")
