"""The judge against the twin's truth, on end states of which half fail and most are near misses.

No policy runs. Once the judge has noted a scene's start, the stage sets the end state, and physics
settles it. A near miss lies 3 to 10 mm, or degrees, to one side of a rule's threshold.
"""

import argparse
import json
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from toyblocks_ros.graph import topics
from toyblocks_ros.graph.messages import BlockPose, LayOut
from toyblocks_ros.nodes import wiring
from toyblocks_ros.nodes.in_process import run_in_process
from toyblocks_ros.policies.spots import free_spot
from toyblocks_ros.shipped import locate
from toyblocks_ros.trials.logger import TrialLogger
from toyblocks_ros.trials.prepare import Options, load_rig, prepare
from toyblocks_ros.trials.setup import work_area
from toyblocks_ros.world import rules
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.generate import generate_many
from toyblocks_ros.world.layout import Cube, above, overlap
from toyblocks_ros.world.orientations import about_z, showing
from toyblocks_ros.world.scenes import dump_scenes

KINDS = ["offset", "yaw", "shift", "turn", "plain"]


def end_state(rng, scene, blocks, area, kind, fails):
    """The word's tower, and the other blocks, with one thing near a threshold or plainly wrong."""
    start, ours = scene.lay_out(blocks, area), scene.rules(blocks, area)
    cubes = ours.bystanders(start)
    free = [cube for cube in cubes if not above(cube, cubes, area.edge)]
    margin = rng.uniform(3, 10) * (1 if fails else -1)
    faced = [cube for cube in free if blocks.by_label[cube.label].faces or kind == "shift"]
    for cube in [faced[index] for index in rng.permutation(len(faced))] * 8:
        moved, others = cube, [other for other in cubes if other is not cube]
        if kind == "shift" and not area.level(cube.position):
            way = about_z(rng.uniform(0, 2 * np.pi))[:, 0]
            moved = replace(
                cube, position=cube.position + (rules.BYSTANDER_SHIFT + margin / 1000) * way
            )
        elif kind == "turn":
            turn = about_z(rng.choice([-1, 1]) * (rules.BYSTANDER_TURN + np.radians(margin)))
            moved = replace(cube, rotations=turn @ cube.rotations)
        if moved is not cube and all(overlap(moved, other, area.edge) < 1e-6 for other in others):
            cubes = [*others, moved]
            break
    else:
        kind = "plain" if kind in ("shift", "turn") else kind
    spot, word = free_spot(cubes, rng.uniform((0.4, -0.3), (0.65, 0.3)), area, 3), ours.word[::-1]
    upright = showing("front")[None]
    tower = [
        Cube(spot + (*rng.uniform(-0.001, 0.001, 2), level * area.edge), upright, label)
        for level, label in enumerate(word)
    ]
    if kind == "offset":  # Over 2 cm, a block stays only on the corner of one that is turned.
        way = np.eye(3)[rng.integers(2)] * rng.choice([-1, 1])
        tower[1] = replace(tower[1], rotations=about_z(np.radians(33)) @ upright)
        offset = (rules.MAX_OFFSET + margin / 1000) * way + (0, 0, area.edge)
        tower[2] = replace(tower[2], position=tower[1].position + offset)
    elif kind == "yaw":
        turn = about_z(rng.choice([-1, 1]) * (rules.MAX_TURN + np.radians(margin)))
        tower[index] = replace(tower[index := rng.integers(3)], rotations=turn @ upright)
    elif kind == "plain" and fails and rng.random() < 0.5:
        tower[:2] = replace(tower[0], label=word[1]), replace(tower[1], label=word[0])
    elif kind == "plain" and fails:
        tower[index] = replace(tower[index := rng.integers(3)], rotations=showing("front", 1)[None])
    cubes += tower
    for cube in start:
        if cube.label not in [each.label for each in cubes]:
            cubes.append(replace(cube, position=free_spot(cubes, cube.position, area, 1)))
    by_label = {cube.label: cube for cube in cubes}
    return [by_label[cube.label] for cube in start], kind


class Staged(TrialLogger):
    async def _let_policy_drive(self, recording, goal, limit, speed):
        run, cell, number = self._run, self._cell, recording.fields["scene"]
        rng, kind = np.random.default_rng([run.setup.seed, number]), KINDS[number // 2 % len(KINDS)]
        cubes, kind = end_state(
            rng, run.setup.scenes[number], run.blocks, run.area, kind, number % 2
        )
        seed, poses = cell.latest(topics.TRUTH).seed, [BlockPose.of(cube) for cube in cubes]
        cell.outbox.put(topics.LAY_OUT, LayOut(id="end", stamp=cell.now, seed=seed, blocks=poses))
        await cell.sleep(1.2)
        return "done", None, kind


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a new folder for the run")
    options = parser.parse_args()
    blocks = BlockSet.load(locate("blocks", "toyblocks"))
    area = work_area(*load_rig("twin"), blocks.edge)
    wiring.TrialLogger = Staged
    with tempfile.TemporaryDirectory() as name:
        scenes = generate_many(options.trials, options.seed, blocks, blocks.choose("seen"), area)
        (file := Path(name) / "scenes.yaml").write_text(dump_scenes(scenes))
        rig = Path(name) / "rig.yaml"
        rig.write_text(json.dumps({"version": 1, "kind": "twin", "video_hz": 0}))
        out = options.keep or Path(name) / "run"
        run = prepare(Options(rig=str(rig), scenes=str(file), seed=options.seed, out=out))
        run_in_process(run)
        verdicts = run.verdicts()
    print("| Kind | Trials | Failures | Right | Wrong | Unsure |\n|---|---|---|---|---|---|")
    for kind in [*KINDS, "all"]:
        ours = [verdict for verdict in verdicts if kind in ("all", verdict.detail)]
        agree = Counter(
            None if each.success is None else each.success == each.truth for each in ours
        )
        failures = sum(not each.truth for each in ours)
        print("", kind, len(ours), failures, agree[True], agree[False], agree[None], "", sep=" | ")


if __name__ == "__main__":
    main()
