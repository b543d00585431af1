"""Sweeps on twins with hidden cameras, against their truth, and the drift check on the results.

The drift check is given frames of whole trial starts: another scene, light and table colour each.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import simplejpeg

from toyblocks_ros.calibration.drift import movement
from toyblocks_ros.graph.messages import BlockPose, LayOut
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.rig import CAMERAS, Bump
from toyblocks_ros.shipped import locate
from toyblocks_ros.trials.prepare import load_rig
from toyblocks_ros.trials.setup import work_area
from toyblocks_ros.twin.camera import TwinCamera
from toyblocks_ros.twin.physics import Physics
from toyblocks_ros.twin.render import Renderer
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.generate import generate

BLOCKS = BlockSet.load(locate("blocks", "toyblocks"))


def sweep(folder, seed, options):
    hidden = {"seed": seed, "joint_offset_deg": options.joint_offset_deg}
    rig = folder / f"{seed}.yaml"
    rig.write_text(json.dumps({"version": 1, "kind": "twin", "twin": {"hidden": hidden}}))
    command = [sys.executable, "-m", "toyblocks_ros", "calibrate", "run", "--in-process", "--json"]
    command += [f"--rig={rig}", f"--seed={seed}", f"--board-in={options.board_in}"]
    result = subprocess.run([*command, f"--out={folder / str(seed)}"], capture_output=True)
    if result.returncode:
        print(seed, result.stderr.decode().splitlines()[-1])
    return json.loads(result.stdout or "null")


def alarms(path, rng, trials):
    """For each trial and camera: whether it alarms unmoved, moved by 5 mm, and turned by 0.5°."""
    rig, calibration = load_rig(path)
    area, physics = work_area(rig, calibration, BLOCKS.edge), Physics(rig, BLOCKS)
    with closing(Renderer(rig, BLOCKS)) as renderer:
        for _ in range(trials):
            cubes = generate(rng, "PUN", BLOCKS, BLOCKS.choose("seen"), area).lay_out(BLOCKS, area)
            seed, poses = [int(rng.integers(10**6)), 1, 1], [BlockPose.of(cube) for cube in cubes]
            physics.lay_out(LayOut(id="", stamp=0, seed=seed, blocks=poses))
            truth = physics.advance(fr3.TICK)
            for name in CAMERAS:
                way = rng.standard_normal(3)
                way /= np.linalg.norm(way)
                row = []
                for change in ({}, {"shift": 0.005 * way}, {"turn_deg": 0.5 * way}):
                    hidden = rig.hidden.model_copy(update={"bump": Bump(camera=name, **change)})
                    twin = rig.twin.model_copy(update={"hidden": hidden})
                    bumped = rig.model_copy(update={"twin": twin})
                    frame = TwinCamera(name, bumped, calibration, renderer).photograph(truth)
                    image = simplejpeg.decode_jpeg(
                        simplejpeg.encode_jpeg(frame.colour, 92, colorsubsampling="420")
                    )
                    landmarks = np.array(calibration.mount(name).landmarks)
                    row.append(bool(movement(landmarks, image, frame.intrinsics).problem))
                yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--board-in", default="table", choices=["table", "gripper"])
    parser.add_argument("--joint-offset-deg", type=float, default=0)
    parser.add_argument("--drift-trials", type=int, default=4, help="for each seed")
    parser.add_argument("--drift-seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a new folder for the sweeps")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(2) as pool:
        (folder := options.keep or Path(name) / "sweeps").mkdir()
        results = [
            each for each in pool.map(lambda seed: sweep(folder, seed, options), seeds) if each
        ]
        longest = max(each["robot_seconds"] for each in results)
        print(
            f"{len(results)} of {len(seeds)} calibrated, in at most {longest:.0f} s of robot time"
        )
        for camera in results[0]["truth"]:
            errors, bounds = (
                np.array(
                    [[part(each)[f"{key}_{unit}"] for unit in ("mm", "deg")] for each in results]
                )
                for part, key in (
                    (lambda each, camera=camera: each["truth"][camera], "error"),
                    (lambda each, camera=camera: each[camera], "uncertainty"),
                )
            )
            figures = np.median(errors, axis=0), errors.max(axis=0), np.median(bounds, axis=0)
            print(
                f"| {camera} | "
                + " | ".join(f"{mm:.2f} mm, {degrees:.3f}°" for mm, degrees in figures)
                + f" | {(errors <= bounds).all(axis=1).sum()} of {len(results)} |"
            )
        if options.board_in == "table" and options.drift_trials:
            rng = np.random.default_rng(options.drift_seed)
            rows = [
                row for each in results for row in alarms(each["rig"], rng, options.drift_trials)
            ]
            for camera, counts in zip(
                CAMERAS, np.reshape(rows, (-1, 2, 3)).sum(axis=0), strict=True
            ):
                print(
                    f"| {camera} | " + " | ".join(f"{n} of {len(rows) // 2}" for n in counts) + " |"
                )


if __name__ == "__main__":
    main()
