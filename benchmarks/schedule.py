"""How long the arm waits within skills, and how often it spells, by schedule and inference time.

The policy is the scripted stand-in of the tests, asked over the wire. The twin allows each answer
the stated time. Waiting is measured from the logged trajectories, not from the policy's counts.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import yaml

from toyblocks_ros.graph import topics
from toyblocks_ros.robot import fr3
from toyblocks_ros.shipped import locate
from toyblocks_ros.trials.log import read_log
from toyblocks_ros.trials.run import Run

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from stand_ins import PickAndPlace, openpi

CASES = [(0.1, 25), (0.3, 25), (0.45, 25), (0.45, 50), (0.6, 50)]


def scenes(count, seed):
    """Three letters on the table, far enough apart for a gripper that does not look."""
    rng, made = np.random.default_rng(seed), []
    while len(made) < count:
        places = rng.uniform((0.42, -0.22), (0.6, 0.22), (3, 2)).round(3)
        if np.diff(np.sort(places[:, 1])).min() > 0.11:
            word = rng.choice(list("CDEFGKLMPU"), 3, replace=False).tolist()
            blocks = [
                {"block": label, "x": x, "y": y, "yaw_deg": round(rng.uniform(-20, 20))}
                for label, (x, y) in zip(word, places.tolist(), strict=True)
            ]
            made.append({"word": "".join(word), "time_limit": 90, "blocks": blocks})
    return {"version": 1, "scenes": made}


def waiting(log):
    """Ticks without a target, and ticks in all, from each skill's first target to its last."""
    idle = total = 0
    end = None
    for topic, message in read_log(log, [topics.STEP, topics.FROM_POLICY.trajectory]):
        if topic is topics.STEP:
            end = None
        elif message.times[0] == 0:  # The planner's own moves start later.
            idle += 0 if end is None else max(message.stamp - end, 0)
            total += message.end - (message.stamp if end is None else end)
            end = message.end
    return np.array([idle, total]) / fr3.TICK


def measure(folder, seed, schedule, latency, steps):
    name = f"{schedule}_{latency}_{steps}"
    card = yaml.safe_load(locate("policy", "planner-remote").read_text())
    with openpi(PickAndPlace()) as url:
        card["actions"] |= {
            "url": url,
            "schedule": schedule,
            "latency": latency,
            "steps": steps,
            "crop": 1,
        }
        (folder / f"{name}.yaml").write_text(json.dumps(card))
        command = "spell --in-process --rig rig.yaml --scenes s.yaml --json"
        command += f" --policy {name}.yaml --out {name}"
        command = [sys.executable, "-m", "toyblocks_ros", *command.split(), f"--seed={seed}"]
        summary = json.loads(
            subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
        )
    verdicts = Run(folder / name).verdicts()
    idle, total = sum(waiting(folder / name / verdict.log) for verdict in verdicts)
    return (
        f"| {schedule} | {1000 * latency:.0f} ms | {steps} | {idle / total:.1%} "
        f"| {np.mean([verdict.actions.pace for verdict in verdicts]):.0%} "
        f"| {summary['truth_successes']} of {summary['truth_trials']} "
        f"| {np.mean([verdict.duration_s for verdict in verdicts]):.1f} s "
        f"| {summary['guard_altered']:.1%} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    runs = [("overlapped", *case) for case in CASES]
    runs += [("blocking", latency, 25) for latency in sorted({latency for latency, _ in CASES})]
    print("| Schedule | Inference | Steps | Idle | Pace | Spelled | A trial | Guard altered |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(2) as pool:
        folder = Path(name)
        (folder / "s.yaml").write_text(json.dumps(scenes(options.scenes, options.seed)))
        (folder / "rig.yaml").write_text("{version: 1, kind: twin, video_hz: 0}")
        for line in pool.map(lambda run: measure(folder, options.seed, *run), runs):
            print(line, flush=True)


if __name__ == "__main__":
    main()
