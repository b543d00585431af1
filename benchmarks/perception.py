"""One front frame of each of many scenes, with exact calibration, against the twin's truth."""

import argparse
import time
from collections import Counter

import numpy as np
from threadpoolctl import threadpool_limits

from toyblocks_ros.graph.messages import BlockPose, LayOut
from toyblocks_ros.perception.belief import Belief
from toyblocks_ros.perception.raycast import Box, first_hit
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.shipped import locate
from toyblocks_ros.trials.prepare import load_rig
from toyblocks_ros.trials.setup import work_area
from toyblocks_ros.twin.camera import TwinCamera
from toyblocks_ros.twin.physics import Physics
from toyblocks_ros.twin.render import Renderer
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.generate import generate_many
from toyblocks_ros.world.layout import Cube, nearest, overlap
from toyblocks_ros.world.orientations import FACE_AXES, ORIENTATIONS, about_z, angles_between

VISIBLE_BLOCK, VISIBLE_FACE = 0.25, 0.7
GRID = np.array([(a, b) for a in np.linspace(-0.45, 0.45, 8) for b in np.linspace(-0.45, 0.45, 8)])


def crowded(rng, blocks, area):
    """Ten blocks any way up: a third touch a neighbour, and stacks reach three."""
    cubes = []
    for label in rng.choice(list(blocks.by_label), 10, replace=False):
        while True:
            yaw, kind = rng.uniform(0, np.pi / 2), rng.random() if cubes else 1
            other = cubes[rng.integers(len(cubes))] if cubes else None
            if kind < 0.25:
                position = other.position + (*rng.uniform(-0.005, 0.005, 2), area.edge)
            elif kind < 0.6:
                yaw, side = other.yaw, about_z(other.yaw + rng.integers(4) * np.pi / 2)
                beside = other.position + side @ (area.edge + 0.0005, rng.uniform(-0.01, 0.01), 0)
                position = area.centre(*beside[:2])
            else:
                position = area.centre(rng.uniform(0.39, 0.7), rng.uniform(-0.3, 0.3))
            cube = Cube(position, about_z(yaw) @ ORIENTATIONS[[rng.integers(24)]], str(label))
            free = all(overlap(cube, each, area.edge) < 1e-6 for each in cubes)
            if free and area.level(position) < 3 and area.in_spawn_area(position):
                cubes.append(cube)
                break
    return cubes


def visibility(cube, cubes, area):
    """The share of the cube's outline in view, and how many of its faces are mostly in view."""
    origin = area.front.origin
    others = [Box(other.position, other.yaw) for other in cubes if other is not cube]
    shown = outline = faces = 0
    for axes in FACE_AXES @ about_z(cube.yaw).T:
        rays = cube.position + area.edge * (axes[0] / 2 + GRID @ axes[1:]) - origin
        facing = max(0, -axes[0] @ rays[0] / np.linalg.norm(rays[0]))
        share = np.mean(first_hit(origin, rays, others, area.edge / 2) > 0.999)
        shown, outline = shown + facing * share, outline + facing
        faces += facing > 0.3 and share >= VISIBLE_FACE
    return shown / outline, int(faces)


def measure(layouts, seed, rig, calibration, blocks, area):
    physics, renderer = Physics(rig, blocks), Renderer(rig, blocks)
    camera, belief = TwinCamera("front", rig, calibration, renderer), Belief(blocks, rig.table)
    robot, tally, errors, seconds = Kinematics().boxes(fr3.HOME), Counter(), [], []
    for index, layout in enumerate(layouts):
        poses = [BlockPose.of(cube) for cube in layout]
        physics.lay_out(LayOut(id="", stamp=0, seed=[seed, index], blocks=poses))
        truth = physics.advance(0)
        frame, cubes = camera.photograph(truth), [block.cube() for block in truth.blocks]
        began = time.perf_counter()
        belief.assume([])
        belief.update(frame, area.front, robot)
        seconds.append(time.perf_counter() - began)
        tally["false"] += sum(not nearest(cubes, each.position, 0.02) for each in belief.cubes)
        for cube in cubes:
            share, faces = visibility(cube, cubes, area)
            found = nearest(belief.cubes, cube.position, 0.01)
            tally["blocks"] += 1
            if share >= VISIBLE_BLOCK:
                tally["visible"] += 1
                errors += [found.distance(cube.position)] if found else []
            if found:
                turned = angles_between(cube.rotations, found.rotations).min() > np.pi / 4
                wrong = found.label is not None and (found.label != cube.label or turned)
                patterned = bool(blocks.by_label[cube.label].faces)
                unsure = found.label is None or (patterned and len(found.rotations) > 1)
                tally.update(faces=faces, misread=faces * wrong, unsure=faces * unsure)
                tally["wrong_blocks"] += wrong
    renderer.close()
    median, p95 = 1000 * np.percentile(errors, [50, 95])
    return (
        f"found {len(errors)}/{tally['visible']} visible ({len(errors) / tally['visible']:.2%}) "
        f"of {tally['blocks']}, {tally['false']} false; error {median:.2f} mm, p95 {p95:.2f}; "
        f"of {tally['faces']} faces {tally['misread'] / tally['faces']:.2%} misread "
        f"({tally['wrong_blocks']} blocks), {tally['unsure'] / tally['faces']:.2%} unsure; "
        f"{1000 * np.median(seconds):.0f} ms a frame"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--rig", default="twin")
    parser.add_argument("--blocks", default="toyblocks")
    options = parser.parse_args()
    rig, calibration = load_rig(options.rig)
    rig = rig.model_copy(update={"twin": rig.twin.model_copy(update={"calibration_error": 0})})
    blocks = BlockSet.load(locate("blocks", options.blocks))
    area, rng = work_area(rig, calibration, blocks.edge), np.random.default_rng(options.seed)
    scenes = generate_many(options.count, options.seed, blocks, blocks.choose("all"), area)
    threadpool_limits(1)
    for name, layouts in {
        "easy": [scene.lay_out(blocks, area) for scene in scenes],
        "crowded": [crowded(rng, blocks, area) for _ in scenes],
    }.items():
        print(f"{name}: {measure(layouts, options.seed, rig, calibration, blocks, area)}")


if __name__ == "__main__":
    main()
