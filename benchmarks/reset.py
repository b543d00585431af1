"""What a run with `--reset robot` came to, by the twin's truth in its logs.

PYTHONPATH=test toyblocks spell --reset robot --repeats 10 --policy test/erratic.yaml --out RUN
toyblocks skill all --reset robot --out RUN
"""

import argparse
from pathlib import Path

import numpy as np

from toyblocks_ros.graph import topics
from toyblocks_ros.robot import fr3
from toyblocks_ros.trials.log import read_log
from toyblocks_ros.trials.run import Run
from toyblocks_ros.world.orientations import ORIENTATIONS, angles_between


def layout_errors(run, verdict):
    """Each block's distance in millimetres and angle in degrees from the scene, at the start."""
    _, truth = next(iter(read_log(run.folder / verdict.log, [topics.TRUTH])))
    cubes = [block.cube() for block in truth.blocks]
    for goal in run.setup.scenes[verdict.scene].lay_out(run.blocks, run.area):
        copies = [cube for cube in cubes if cube.label == goal.label]
        cube = min(copies, key=lambda cube: cube.distance(goal.position))
        plain = not run.blocks.by_label[goal.label].faces
        alike = cube.rotations @ ORIENTATIONS if plain else cube.rotations
        angle = angles_between(alike, goal.rotations).min()
        yield 1000 * cube.distance(goal.position), np.degrees(angle)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    run = Run(parser.parse_args().run)
    verdicts = [verdict for verdict in run.verdicts() if verdict.finished]
    # The stage lays out the first scene, and any for which a person was called.
    reset = [verdict for verdict in verdicts[1:] if not verdict.calls]
    errors = [np.array(list(layout_errors(run, verdict))) for verdict in reset]
    within = sum((each <= 5).all() for each in errors)
    _, first = next(iter(read_log(run.folder / verdicts[0].log, [topics.JOINT_STATES])))
    hours = (verdicts[-1].stamp - first.stamp) / fr3.SECOND / 3600
    print(f"Trials: {len(verdicts)}, of which by truth {sum(v.truth for v in verdicts)} succeeded")
    print(f"Calls for a person: {sum(verdict.calls for verdict in run.verdicts())}")
    print(f"Layouts with every block within 5 mm and 5°: {within} of {len(errors)}")
    for name, share in (("median", 50), ("p95", 95), ("most", 100)):
        length, angle = np.percentile(np.vstack(errors), share, axis=0)
        print(f"A block's error, {name}: {length:.1f} mm, {angle:.1f}°")
    print(f"A reset: {np.mean([verdict.reset_s for verdict in reset]):.0f} s")
    print(f"Trials an hour of robot time: {len(verdicts) / hours:.0f}")


if __name__ == "__main__":
    main()
