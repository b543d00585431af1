"""The rates of `maniflow-mini`: single skills, the thirty, and the thirty through the real drivers
on an emulated rig whose cameras, joints and friction it has never met.

Run it again with the same --out to go on.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from toyblocks_ros.outputs import dated
from toyblocks_ros.robot.dynamics import Dynamics

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="+", choices=["skills", "thirty", "emulated"])
parser.add_argument("--policy", default="maniflow-mini")
parser.add_argument("--out", type=Path, default=Path("runs/mini"))
parser.add_argument("--seed", type=int, default=2042)
parser.add_argument("--scenes", type=int, default=200)
parser.add_argument("--workers", type=int, default=2)
args = parser.parse_args()
out = args.out.resolve()
out.mkdir(parents=True, exist_ok=True)


def toyblocks(*words):
    command = [sys.executable, "-m", "toyblocks_ros", *map(str, words)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def rig(name, **keys):
    (path := out / f"{name}.yaml").write_text(json.dumps({"version": 1, "video_hz": 0} | keys))
    return path


def trials(name, *words):
    again = ["--resume"] * (out / name).exists()
    shared = ["--policy", args.policy, "--seed", args.seed, "--out", out / name, "--json"]
    found = json.loads(toyblocks(*words, *shared, *again))
    truth = f"{found['truth_successes']} of {found['truth_trials']} by the truth"
    judged = f"{found['successes']} of {found['trials']} by the judge, {found['unsure']} unsure"
    skills = {skill: f"{r['successes']}/{r['trials']}" for skill, r in found["skills"].items()}
    print(
        f"{name}: {truth}; {judged}; {found['rig_faults']} rig faults. {skills} {found['causes']}"
    )


twin = ["--rig", rig("twin", kind="twin"), "--in-process", "--workers", args.workers]
if "skills" in args.parts:
    if not (scenes := out / "scenes.yaml").exists():
        toyblocks(
            "scenes", "generate", "--count", args.scenes, "--seed", args.seed, "--out", scenes
        )
    for skill, ways in {"pick": 1, "place": 1, "flip": 4, "rotate": 2}.items():
        trials(
            skill, "skill", skill, "--scenes", scenes, "--only", f"1-{args.scenes // ways}", *twin
        )
if "thirty" in args.parts:
    trials("thirty", "spell", *twin)
if "emulated" in args.parts:
    rng = np.random.default_rng(args.seed)
    dynamics = {
        name: (getattr(Dynamics(), name) * np.exp(rng.uniform(-0.6, 0.6, 7))).tolist()
        for name in ("friction", "damping", "armature")
    }
    dynamics |= {name: rng.uniform(0.4, 1) for name in ("pad_friction", "table_friction")}
    dynamics |= {"extra_payload": rng.uniform(-0.15, 0.15)}
    hidden = {"hidden": {"seed": args.seed}, "dynamics": dynamics}
    if not (sweep := out / "sweep").exists():
        to_find = rig("uncalibrated", kind="twin", twin=hidden)
        toyblocks("calibrate", "run", "--rig", to_find, "--in-process", "--out", sweep)
    other = rig("emulated", kind="emulated", twin=hidden, calibration="sweep/calibration.yaml")
    trials("emulated", "spell", "--rig", other)
    print(
        toyblocks("report", out / "emulated", out / "thirty", "--out", dated(str(out / "reports")))
    )
