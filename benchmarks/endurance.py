"""A long unattended run, and runs killed again and again. Exits with 1 on a loss or a leak.

Let nothing else use Fast DDS meanwhile, or its segments are counted as leaked.
"""

import argparse
import hashlib
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from toyblocks_ros.shipped import locate
from toyblocks_ros.trials.prepare import load_rig
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import work_area
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.generate import generate
from toyblocks_ros.world.scenes import dump_scenes

KEPT = {"run.json", "blocks.zip", "trials.jsonl", "regrades.jsonl"}
WAYS = {"ROS": [], "in process": ["--in-process"], "workers": ["--workers", "2"]}
SAME = {"scene", "outcome", "truth", "duration_s", "steps", "layout"}


class Lab:
    """A folder to work in, with a temporary folder of its own."""

    def __init__(self, folder, scenes, seed):
        self.folder, self.segments = folder, set(Path("/dev/shm").iterdir())
        (folder / "tmp").mkdir(parents=True)
        blocks, rng = BlockSet.load(locate("blocks", "toyblocks")), np.random.default_rng(seed)
        area, pool = work_area(*load_rig("twin"), blocks.edge), blocks.choose("seen")
        words = (" ".join(rng.choice([b.label for b in pool], 2, replace=False)) for _ in count())
        drawn = (generate(rng, word, blocks, pool, area) for word in words)
        flat = (scene for scene in drawn if not any(each.on for each in scene.blocks))
        (folder / "scenes.yaml").write_text(dump_scenes(list(islice(flat, scenes))))

    def start(self, out, *more):
        again = ["--resume"] * (self.folder / out / "run.json").exists()
        words = ["spell", "--scenes", "scenes.yaml", "--out", out, *again, *more]
        with (self.folder / "said").open("w") as said:
            return subprocess.Popen(
                [sys.executable, "-m", "toyblocks_ros", *words],
                cwd=self.folder,
                env=os.environ | {"TMPDIR": str(self.folder / "tmp")},
                stdout=said,
                stderr=said,
                start_new_session=True,
            )

    @property
    def said(self):
        return (self.folder / "said").read_text()

    def leaked(self, out):
        files = [each for each in (self.folder / out).iterdir() if each.suffix != ".mcap"]
        files = [each for each in files if each.name not in KEPT]
        # ROS's tracing makes two of these once for the whole machine.
        segments = {each for each in Path("/dev/shm").iterdir() if "lttng" not in each.name}
        return [*files, *self.folder.glob("tmp/*"), *segments - self.segments]


def family(process):
    """The live processes of its session."""
    found = []
    for each in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(each.pid) == process.pid and each.status() != psutil.STATUS_ZOMBIE:
                found.append(each)
    return found


def survivors(process, seconds=30):
    deadline = time.monotonic() + seconds
    while (left := family(process)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left


def soak(folder, trials, seed):
    lab, began, samples = Lab(folder, trials, seed), time.monotonic(), defaultdict(list)
    process = lab.start("run")
    while process.poll() is None:
        done = lab.said.count("] scene ")
        for each in family(process) if 0 < done < trials - 2 else ():
            name = each.cmdline()[4] if each.pid != process.pid else "toyblocks"
            held = each.memory_info().rss / 1e6, each.num_fds(), each.num_threads()
            samples[name].append((done, *held))
        time.sleep(1)
    outcomes = Counter(each.outcome for each in Run(folder / "run").verdicts())
    print(f"{dict(outcomes)} in {time.monotonic() - began:.0f} s, status {process.returncode}")
    print(f"{'Medians of each tenth':<22}MB, from first to last; files; threads")
    for name, rows in samples.items():
        rows = np.array(rows)
        tenths = rows[:, 0] * 10 // trials
        memory, files, threads = np.array(
            [np.median(rows[tenths == tenth, 1:], axis=0) for tenth in np.unique(tenths)], int
        ).T
        print(f"{name:<22}{memory}; {files[0]} to {files[-1]}; {threads[0]} to {threads[-1]}")
    print("Leaked:", leaks := [*survivors(process), *lab.leaked("run")])
    return not leaks and process.returncode == 0


def finished(folder):
    """Each finished trial, with a digest of its log."""
    verdicts = Run(folder).verdicts() if (folder / "run.json").exists() else []
    return {
        each.log: (each, hashlib.sha256((folder / each.log).read_bytes()).digest())
        for each in verdicts
        if each.finished
    }


def kill(process, rng):
    how = rng.choice(["all", "one", "parent", "Ctrl-C"], p=[0.4, 0.3, 0.2, 0.1])
    with suppress(OSError, psutil.Error):
        if how in ("all", "Ctrl-C"):
            os.killpg(process.pid, signal.SIGKILL if how == "all" else signal.SIGINT)
        else:
            children = [each for each in family(process) if each.pid != process.pid]
            # A run outlives multiprocessing's helper, so that would be no kill.
            children = [each for each in children if "resource_tracker" not in str(each.cmdline())]
            one = how == "one" and children
            (children[rng.integers(len(children))] if one else process).kill()
    return str(how)


def kills(folder, wanted, seed, longest):
    """Each start is killed at a moment drawn evenly from its first `longest` seconds."""
    lab, rng = Lab(folder, 20, seed), np.random.default_rng(seed)
    assert lab.start("whole", "--in-process").wait() == 0, lab.said
    expected = [each.model_dump(include=SAME) for each in Run(folder / "whole").verdicts()]
    dealt, problems, trials = Counter(), [], 0
    for out in map("run{}".format, count()):
        known = {}
        while True:
            process = lab.start(out, *WAYS[way := rng.choice(list(WAYS))])
            with suppress(subprocess.TimeoutExpired):
                process.wait(rng.uniform(0, longest) if dealt.total() < wanted else None)
            if ended := process.returncode is not None:
                assert process.returncode == 0, lab.said
            else:
                dealt[how := kill(process, rng)] += 1
                print(f"{dealt.total()}: {way}, {how}", file=sys.stderr)
            for each in survivors(process):
                problems.append(f"{way}: {each.cmdline()} lives on")
                each.kill()
            process.wait()
            now = finished(folder / out)
            shown = re.findall(r"scene (\d+) .*: (?:success|failure|unsure) after", lab.said)
            lost = [log for log in known if known[log] != now.get(log)]
            lost += set(map(int, shown)) - {verdict.scene for verdict, _ in now.values()}
            problems += [f"{out}: lost {each}" for each in lost]
            problems += [f"{way}, {how}: {lab.said}"] if "Traceback" in lab.said else []
            known = now
            if ended:
                break
        found = sorted((verdict for verdict, _ in known.values()), key=lambda each: each.scene)
        if [each.model_dump(include=SAME) for each in found] != expected:
            problems.append(f"{out} differs from the run that was not killed")
        trials += len(found)
        problems += [f"{out}: left {each}" for each in lab.leaked(out)]
        if dealt.total() >= wanted:
            break
    print(f"{dealt.total()} kills {dict(dealt)}, over {trials} trials. Problems: {len(problems)}")
    print(*problems, sep="\n")
    return not problems


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["soak", "kills"])
    parser.add_argument("--count", type=int, help="1,000 trials, or 200 kills")
    parser.add_argument("--seed", type=int, default=2044)
    parser.add_argument("--longest", type=float, default=8, help="seconds before a kill")
    parser.add_argument("--out", type=Path, help="keep the runs here")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = (args.out or Path(scratch)).resolve()
        if args.part == "soak":
            sys.exit(not soak(folder, args.count or 1000, args.seed))
        sys.exit(not kills(folder, args.count or 200, args.seed, args.longest))
