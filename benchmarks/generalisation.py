"""Left to right on one task: absolute actions, delta actions, and co-training, in one table.

Each policy learns from the table's left half. The co-trained one also has a few episodes from the
right, where upstream had a world model's rollouts. Run it again with the same --out to go on.
"""

import argparse
import subprocess
import sys
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path("runs/generalisation"))
parser.add_argument("--task", default="unstack")
parser.add_argument("--episodes", type=int, default=160)
parser.add_argument("--more", type=int, default=30, help="episodes from the right")
parser.add_argument("--steps", type=int, default=800)
parser.add_argument("--scenes", type=int, default=30, help="on each side, up to 50")
parser.add_argument("--seed", type=int, default=2041)
parser.add_argument("--workers", type=int, default=2)
args = parser.parse_args()


def toyblocks(name, *words):
    out = args.out / name
    again = ["--resume"] * out.exists()
    command = [sys.executable, "-m", "toyblocks_ros", *words, "--out", out, *again]
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return out


def collect(region, count, seed):
    quick = ["--frames", "decisions", "--variation", 0.2, "--workers", args.workers]
    where = ["--region", region, "--count", count, "--seed", seed]
    return toyblocks(region, "collect", args.task, *where, *quick)


left, right = collect("left", args.episodes, 1), collect("right", args.more, 2)
recipes = {
    "absolute": [left, "--actions", "absolute"],
    "delta": [left, "--actions", "delta"],
    "co-trained": [left, right, "--share", 3, "--share", 1, "--actions", "absolute"],
}
rig = args.out / "rig.yaml"
rig.write_text("{version: 1, kind: twin, video_hz: 0}")
trials = ["skill", args.task, "--scenes", "left-to-right", "--only", f"1-{2 * args.scenes}"]
trials += ["--rig", rig, "--seed", args.seed, "--in-process", "--workers", args.workers]
runs = []
for name, recipe in recipes.items():
    policy = toyblocks(name, "train", *recipe, "--steps", args.steps, "--batch", 64)
    runs.append(toyblocks(f"{name}-trials", *trials, "--policy", policy))

from toyblocks_ros.cli.table import print_table  # noqa: E402
from toyblocks_ros.outputs import dated  # noqa: E402
from toyblocks_ros.report import wording  # noqa: E402
from toyblocks_ros.report.report import PAGE, write_report  # noqa: E402

report = write_report(list(map(str, runs)), page := dated(str(args.out / "reports")))
rows = [
    [group.policy, wording.rate(each.in_region), wording.rate(each.shifted), wording.change(each)]
    for group in report.groups
    for each in group.shifts
]
print_table([f"{args.task}, left to right", "In region", "Shifted", "Change in points"], rows)
print(f"See {page / PAGE}")
