"""Identification and replay against a "real" rig: a twin whose dynamics are drawn and then hidden.

PYTHONPATH=test python benchmarks/replay.py --seed 2036 [--rig emulated] [--part held_out|faults]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from real_logs import rewritten

from toyblocks_ros.graph import topics
from toyblocks_ros.identification.identify import identify
from toyblocks_ros.nodes.in_process import run_in_process
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.result import Replays, replay
from toyblocks_ros.robot.dynamics import Dynamics
from toyblocks_ros.robot.rig import read_dynamics
from toyblocks_ros.shipped import ROOT
from toyblocks_ros.trials.log import read_log
from toyblocks_ros.trials.prepare import Options, prepare
from toyblocks_ros.trials.run import Run
from toyblocks_ros.twin import camera

FUMBLING, ERRATIC = (str(ROOT / f"test/{name}.yaml") for name in ("fumbling", "erratic"))


class Lab:
    def __init__(self, folder, seed, kind):
        self.folder, self.kind, self.runs = folder, kind, 0
        self.seed, self.rng = seed, np.random.default_rng(seed)
        self.hidden = {
            name: (getattr(Dynamics(), name) * np.exp(self.rng.uniform(-0.6, 0.6, 7))).tolist()
            for name in ("friction", "damping", "armature")
        }
        self.hidden |= {
            name: self.rng.uniform(0.4, 1) for name in ("pad_friction", "table_friction")
        }
        self.hidden["extra_payload"] = self.rng.uniform(-0.15, 0.15)
        self.hidden |= {"delay": self.rng.uniform(0.01, 0.03) * (kind == "twin"), "spread": 0.05}

    def trials(self, count, skill=None, policy=None, **faults):
        """Pairs of a log stripped of the truth, and the whole one. `count` is of scenes."""
        self.runs += 1
        seed, out = 100 * self.seed + self.runs, self.folder / f"run{self.runs}"
        rig, scenes = out.with_suffix(".rig.yaml"), out.with_suffix(".scenes.yaml")
        twin = {"dynamics": self.hidden | faults}
        rig.write_text(json.dumps({"version": 1, "kind": self.kind, "video_hz": 0, "twin": twin}))
        toyblocks("scenes", "generate", "--count", count, "--seed", seed, "--out", scenes)
        options = {"rig": str(rig), "scenes": str(scenes), "seed": seed, "out": out}
        if self.kind == "twin":
            run_in_process(prepare(Options(skill=skill, policy=policy, **options)))
        else:
            options |= {"policy": policy or "builtin"}
            toyblocks("skill", skill, *(f"--{key}={value}" for key, value in options.items()))
        logs = [out / verdict.log for verdict in Run(out).verdicts() if verdict.finished]
        return [(rewritten(log, out / "stripped" / log.name), log) for log in logs]

    def fit(self):
        logs = [real for real, _ in self.trials(1, "all")]
        found = identify(logs, [], self.folder / "fitted.yaml")
        print("Not determined:", *found.undetermined)
        return read_dynamics(found.out)


def toyblocks(*arguments):
    command = [sys.executable, "-m", "toyblocks_ros", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def held_out(lab, fitted, scenes, words):
    pairs = lab.trials(scenes, "all", FUMBLING) + (
        lab.trials(words, None, ERRATIC) if words else []
    )
    results, nominal, true_errors, right, spent = [], [], [], 0, 0.0
    for real, whole_log in pairs:
        began = time.process_time()
        result, whole = replay(log := Logged(real), fitted)
        spent += time.process_time() - began
        results.append(result)
        nominal.append(replay(log)[0])
        messages = list(read_log(whole_log, [topics.TRUTH, topics.VERDICT]))
        truths = [each for topic, each in messages if topic is topics.TRUTH and each.blocks]
        truths = [each for each in truths if each.id == truths[-1].id]
        right += result.twin_success == messages[-1][1].truth
        if result.twin_success != messages[-1][1].truth:
            print(whole_log, result.twin_cause, messages[-1][1].truth_cause, result.divergence)
        true = np.array([[block.position for block in each.blocks] for each in truths])
        twin = whole.track.centres
        moved = np.maximum(*(np.ptp(each, axis=0).max(axis=1) for each in (true, twin))) > 0.01
        true_errors += np.linalg.norm(true[-1] - twin[-1], axis=1)[moved].tolist()
    print(f"Logs: {len(pairs)},", dict(Counter(result.outcome for result in results)))
    for name, each in (("Fitted", Replays.of(results, [])), ("Nominal", Replays.of(nominal, []))):
        print(
            f"{name}: joints {1000 * each.joint_rms:.2f} mrad, gripper "
            f"{1000 * each.gripper_error:.2f} mm, blocks {1000 * each.block_error:.2f} mm, the "
            f"judge's outcome in {each.outcome_agreement * each.outcomes:.0f} of {each.outcomes}, "
            f"parted {each.divergences}"
        )
    print(f"By the truth: blocks {1000 * np.median(true_errors):.2f} mm, outcomes {right}")
    print(f"Real time, by processor time: {sum(each.seconds for each in results) / spent:.1f}x")


def faults(lab, fitted, count):
    rng, usual = lab.rng, camera.SHIFT
    planted = {
        None: lambda: {},
        "calibration": lambda: {},
        "contact": lambda: {"pad_friction": np.exp(rng.uniform(*np.log([0.002, 0.006])))},
        "tracking": lambda: {"delay": lab.hidden["delay"] + rng.uniform(0.02, 0.08)},
    }
    for kind, draw in planted.items():
        named = Counter()
        for skill in ("stack", "pick", "flip-left", "rotate-cw", None):
            camera.SHIFT = rng.uniform(0.01, 0.02) if kind == "calibration" else usual
            for real, _ in lab.trials(count if skill else 1, skill, **draw()):
                parted = replay(Logged(real), fitted)[0].divergence
                named[parted and parted.kind] += 1
                if (parted and parted.kind) != kind:
                    print(real, parted)
        print(f"Planted {kind}: named {dict(named)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rig", choices=["twin", "emulated"], default="twin")
    parser.add_argument("--part", choices=["held_out", "faults"])
    parser.add_argument("--scenes", type=int, default=16, help="each gives about ten skill trials")
    parser.add_argument("--words", type=int, default=30)
    parser.add_argument("--each", type=int, default=6, help="trials of a skill with one fault")
    parser.add_argument("--keep", type=Path, help="a folder for the logs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (folder := options.keep or Path(name)).mkdir(exist_ok=True)
        lab = Lab(folder.resolve(), options.seed, options.rig)
        fitted = lab.fit()
        print(f"Delay: {lab.hidden['delay']:.4f} s, and fitted {fitted.delay} s")
        if options.part != "faults":
            held_out(lab, fitted, options.scenes, options.words * (options.rig == "twin"))
        if options.part != "held_out" and options.rig == "twin":
            faults(lab, fitted, options.each)


if __name__ == "__main__":
    main()
