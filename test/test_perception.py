"""The twin's cameras, and perception on their frames and on real ones."""

import csv
from contextlib import closing

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from toyblocks_ros.graph.messages import BlockPose, LayOut
from toyblocks_ros.perception.belief import Belief
from toyblocks_ros.perception.detect import detect
from toyblocks_ros.perception.scan import Scan
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Frame
from toyblocks_ros.robot.rig import TwinSettings
from toyblocks_ros.twin.camera import TwinCamera
from toyblocks_ros.twin.physics import Physics
from toyblocks_ros.twin.render import Renderer
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.generate import generate_many
from toyblocks_ros.world.layout import Cube, nearest
from toyblocks_ros.world.optics import Intrinsics, View
from toyblocks_ros.world.orientations import ORIENTATIONS, about_z, angles_between, showing
from toyblocks_ros.world.table import Table


class Studio:
    def __init__(self, twin, blocks, **settings):
        self.rig = twin[0].model_copy(update={"twin": TwinSettings(**settings)})
        self.physics, self.renderer = Physics(self.rig, blocks), Renderer(self.rig, blocks)
        self.camera = TwinCamera("front", self.rig, twin[1], self.renderer)
        self.close = self.renderer.close

    def frame(self, cubes, seed=0):
        poses = [BlockPose.of(cube) for cube in cubes]
        self.physics.lay_out(LayOut(id="", stamp=0, seed=[seed], blocks=poses))
        return self.camera.photograph(self.physics.advance(0))


@pytest.fixture(scope="module")
def exact(twin, blocks):
    with closing(Studio(twin, blocks, calibration_error=0)) as studio:
        yield studio


def perceive(frame, blocks, area):
    belief = Belief(blocks, area.table)
    belief.update(frame, area.front)
    return belief.cubes


def test_generated_scenes_are_found_and_read(exact, blocks, area):
    errors, read = [], []
    for seed, scene in enumerate(generate_many(12, 3, blocks, blocks.choose("all"), area)):
        cubes = scene.lay_out(blocks, area)
        found = perceive(exact.frame(cubes, seed), blocks, area)
        assert len(found) == len(cubes)
        for cube in cubes:
            match = nearest(found, cube.position, 0.01)
            assert match.label in (None, cube.label)
            errors.append(match.distance(cube.position))
            read.append(match.label is not None)
    assert np.median(errors) < 0.0015
    assert np.mean(read) >= 0.94


def test_all_24_orientations_are_told_apart(exact, blocks, area):
    for start in range(0, 24, 6):
        cubes = [
            Cube(area.centre(0.5, y), about_z(y) @ ORIENTATIONS[[start + index]], label)
            for index, (label, y) in enumerate(
                zip("BDNPSZ", np.linspace(-0.25, 0.25, 6), strict=True)
            )
        ]
        found = perceive(exact.frame(cubes, start), blocks, area)
        for cube in cubes:
            match = nearest(found, cube.position, 0.005)
            assert match.label == cube.label
            assert angles_between(match.rotations, cube.rotations).max() < np.radians(5)


def test_a_row_of_touching_cubes_with_one_on_top(exact, blocks, area):
    places = [(0.5, -0.0405, 0), (0.5, 0, 0), (0.5, 0.0405, 0), (0.505, 0.003, 1)]
    cubes = [
        Cube(area.centre(*place), showing("front")[None], label)
        for place, label in zip(places, "KEYS", strict=True)
    ]
    found = perceive(exact.frame(cubes), blocks, area)
    assert [nearest(found, cube.position, 0.004).label for cube in cubes] == list("KEYS")


def test_a_hidden_cube_is_remembered_and_a_removed_one_is_not(exact, blocks, area):
    def upright(label, *place):
        return Cube(area.centre(*place), showing("front")[None], label)

    belief, behind = Belief(blocks, area.table), upright("K", 0.45, 0)
    belief.update(exact.frame([behind, upright("E", 0.5, 0.2)]), area.front)
    belief.update(
        exact.frame([behind, *(upright(label, 0.53, 0, n) for n, label in enumerate("MUD"))]),
        area.front,
    )
    assert sorted(cube.label for cube in belief.cubes) == list("DKMU")


def test_a_users_own_set_needs_no_training_and_look_alikes_are_left_unsure(
    tmp_path, twin, blocks, area
):
    entries = []
    for label, glyph in [("A", "A"), ("B", "B"), ("six", "6"), ("nine", "6")]:
        image = Image.new("RGBA", (200, 200))
        ImageDraw.Draw(image).text(
            (100, 100), glyph, "navy", ImageFont.load_default(170), "mm", stroke_width=4
        )
        image.rotate(180 * (label == "nine")).save(tmp_path / f"{label}.png")
        entries.append(
            f"{{label: {label}, colour: [0.9, 0.9, 0.8], copies: 2, faces: {{front: {label}.png}}}}"
        )
    (tmp_path / "set.yaml").write_text(f"{{version: 1, blocks: [{', '.join(entries)}]}}")
    own = BlockSet.load(tmp_path / "set.yaml")
    labels = ["A", "B", "A", "six"]
    cubes = [
        Cube(area.centre(0.5, n / 10 - 0.15), showing("front")[None], label)
        for n, label in enumerate(labels)
    ]
    with closing(Studio(twin, own)) as studio:
        frame = studio.frame(cubes)

    def read(block_set):
        found = perceive(frame, block_set, area)
        return [nearest(found, cube.position, 0.01).label for cube in cubes]

    assert read(own) == ["A", "B", "A", None]
    assert read(blocks) == [None] * 4


def test_the_twin_is_imperfect_by_default_and_seeded(twin, blocks, area):
    cubes = [Cube(area.centre(0.5, 0), showing("front")[None], "K")]
    with closing(Studio(twin, blocks)) as studio:
        frames = [studio.frame(cubes, seed) for seed in (1, 2, 3, 4, 1)]
    assert np.array_equal(frames[0].colour, frames[-1].colour)
    assert np.array_equal(frames[0].depth, frames[-1].depth)
    assert np.abs(frames[0].colour[600, 300] - frames[1].colour[600, 300].astype(int)).max() > 15
    table = frames[0].depth[450:452, 300:500].astype(float)
    assert 0.002 < np.mean(frames[0].depth[400:700, 300:900] == 0) < 0.05
    assert 1.5 < np.std(table[table > 0]) < 5
    offsets = [perceive(frame, blocks, area)[0].distance(cubes[0].position) for frame in frames]
    assert 0.001 < np.mean(offsets) < 0.006


def test_a_frame_arrives_after_the_cameras_latency(exact):
    arrivals = []
    for now in range(fr3.TICK, 6 * fr3.TICK, fr3.TICK):
        arrivals.append(exact.camera.capture(now, after=2 * fr3.TICK))
        exact.camera.on_truth(exact.physics.advance(now))
    assert [frame and frame.stamp // fr3.TICK for frame in arrivals] == [None, None, None, 2, 3]


def test_the_large_cubes_of_a_real_depth_frame_are_found(test_data):
    """An L515 frame by Ziqi Han, Siyuan Yin and Hongjiao Qiang (ROB550 Arm Lab, MIT licence)."""
    folder = test_data / "real-blocks"
    depth = cv2.imread(str(folder / "depth_image4.png"), cv2.IMREAD_UNCHANGED)
    lens = Intrinsics(1280, 720, 918.249, 912.061, 636.453, 365.238)
    tilt, pose = np.radians(13), np.eye(4)  # The data set's own figures; the scan levels the rest.
    pose[1:3, 1:] = [[-np.cos(tilt), -np.sin(tilt), 0], [np.sin(tilt), -np.cos(tilt), 0.9885]]
    robot = [(np.array([0.025, -0.42, 0.2]), np.eye(3), np.array([0.06, 0.2, 0.2]))]
    table = Table(height=0, x=(-0.45, 0.46), y=(-0.51, 0.08))
    scan = Scan(Frame(0, lens, np.empty(0), depth), View(lens, pose), table, robot)
    found = np.array(
        [scan.colour_view.project(box.position + (0, 0, 0.019)) for box in detect(scan, 0.038)]
    )
    with (folder / "cubes_image4.csv").open() as file:
        large = np.array(
            [(row["u"], row["v"]) for row in csv.DictReader(file) if row["size"] == "large"], float
        )
    assert len(found) == len(large) == 29
    assert np.linalg.norm(found[:, None] - large, axis=2).min(axis=0).max() < 10
