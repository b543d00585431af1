"""Orientations, scenes and the success rules."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from toyblocks_ros import files
from toyblocks_ros.motion.poses import gripper_bases, reaching
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.shipped import locate
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.generate import generate_many
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.orientations import (
    ORIENTATIONS,
    QUARTER_TURNS,
    about_z,
    angles_between,
    first_turn,
    showing,
)
from toyblocks_ros.world.rules import Rules
from toyblocks_ros.world.scenes import SceneFile, dump_scenes
from toyblocks_ros.world.table import DEPOT

UPRIGHT = showing("front")


def test_the_orientations_are_the_cubes_rotation_group_with_upstreams_upright():
    group = Rotation.create_group("O").as_matrix()
    assert sorted(angles_between(ORIENTATIONS, group).argmin(axis=1)) == list(range(24))
    assert Rotation.from_quat([0, 0, -0.7071, 0.7071]).as_matrix() == pytest.approx(UPRIGHT)


def test_flips_roll_the_top_as_upstream_means_them():
    tops = {name: tuple(turn[:, 2]) for name, turn in QUARTER_TURNS.items() if "flip" in name}
    assert tops == {
        "flip forward": (-1, 0, 0),
        "flip backward": (1, 0, 0),
        "flip left": (0, -1, 0),
        "flip right": (0, 1, 0),
    }
    assert QUARTER_TURNS["rotate cw"] == pytest.approx(about_z(-np.pi / 2))


@pytest.mark.parametrize(
    ("turns", "most"), [(list(QUARTER_TURNS), 3), (list(QUARTER_TURNS)[2:], 4)]
)
def test_first_turns_lead_every_orientation_upright(turns, most):
    for orientation in ORIENTATIONS:
        for _ in range(most):
            if not np.allclose(orientation, UPRIGHT):
                orientation = (
                    QUARTER_TURNS[first_turn(orientation, UPRIGHT[None], turns)] @ orientation
                )
        assert orientation == pytest.approx(UPRIGHT)


def test_the_shipped_set_has_upstreams_split_and_survives_packing(blocks):
    held_out = {block.label for block in blocks.choose("held_out")}
    assert held_out == {*"ABIORT24", "yellow", "pink", "gray", "purple"}
    assert len(blocks.choose("seen")) == 20 + 3 + 4
    again = BlockSet.unpack(blocks.pack())
    assert again.file.model_dump() == blocks.file.model_dump()
    assert np.array_equal(again.images, blocks.images)


def test_the_thirty_scenes(blocks, area):
    scenes = files.load(locate("scenes", "thirty"), SceneFile).scenes
    layouts = [scene.lay_out(blocks, area) for scene in scenes]
    cubes = [cube for layout in layouts for cube in layout]
    assert len({scene.word for scene in scenes}) == len(scenes) == 30
    assert {len(scene.word) for scene in scenes} == {3}
    assert {len(layout) for layout in layouts} == set(range(4, 11))
    assert len({cube.label for cube in cubes}) == 16
    assert {blocks.by_label[cube.label].split for cube in cubes} == {"seen"}
    assert {area.level(cube.position) for cube in cubes} == {0, 1}
    assert (np.ptp([cube.position for cube in cubes], axis=0)[:2] > (0.22, 0.55)).all()
    assert min(cube.position[0] for cube in cubes) - DEPOT[0, 0] >= 0.07


def test_the_depot_holds_the_spare_blocks_in_reach_and_in_sight(area):
    kinematics = Kinematics()
    assert len(DEPOT) == 16 - 4
    for x, y in DEPOT:
        assert area.problem(area.centre(x, y)) is None
        goal = gripper_bases(reaching(area.centre(x, y), 0.009, np.pi / 2, 0)[None])[0]
        assert kinematics.inverse(goal, fr3.HOME) is not None


@pytest.mark.parametrize("level", ["easy", "medium", "hard"])
def test_generated_scenes_keep_upstreams_recipe_and_read_back(tmp_path, blocks, area, level):
    scenes = generate_many(20, 7, blocks, blocks.choose("all"), area, level)
    (path := tmp_path / "scenes.yaml").write_text(dump_scenes(scenes))
    assert files.load(path, SceneFile).scenes == scenes
    assert generate_many(20, 7, blocks, blocks.choose("all"), area, level) == scenes
    for scene in scenes:
        cubes, rules = scene.lay_out(blocks, area), Rules(scene.word, blocks, 0.01)
        assert sum(blocks.by_label[cube.label].is_letter for cube in cubes) == 4
        assert all(area.in_spawn_area(cube.position) for cube in cubes)
        grounded = [cube.position for cube in cubes if not area.level(cube.position)]
        assert all(np.abs(a - b).max() > 0.0699 for a, b in combinations(grounded, 2))
        lettered = [cube for cube in cubes if cube.label in scene.word]
        assert {rules.upright(cube, cube.label) for cube in lettered} == {level == "easy"}
        assert rules.miss(cubes, cubes, fr3.OPEN) is not None


def cube(label, x=0.5, y=0.0, level=0, rotation=UPRIGHT):
    return Cube(np.array([x, y, 0.03 + 0.04 * level]), rotation[None], label)


def tilted(degrees):
    return Rotation.from_euler("y", degrees, degrees=True).as_matrix() @ UPRIGHT


START = [
    cube("S", y=-0.2),
    cube("blue", y=-0.2, level=1),
    cube("K", y=0.1),
    cube("Y"),
    cube("red", y=0.2),
]
END = {
    "S": cube("S", level=2),
    "K": cube("K", level=1),
    "Y": cube("Y"),
    "red": START[-1],
    "blue": cube("blue", x=0.4),
}


@pytest.mark.parametrize(
    ("changed", "miss"),
    [
        ([], None),
        ([cube("S", x=0.519, y=-0.019, level=2)], None),
        ([cube("S", x=0.521, level=2)], "not_stacked"),
        ([cube("blue", level=3)], "not_stacked"),
        ([cube("S", level=1), cube("K", level=2)], "wrong_order"),
        ([cube("S", level=2, rotation=showing("back", 2))], None),
        ([cube("K", level=1, rotation=showing("back"))], "wrong_orientation"),
        ([cube("K", level=1, rotation=showing("front", 2))], "wrong_orientation"),
        ([cube("Y", rotation=about_z(np.radians(39)) @ UPRIGHT)], None),
        ([cube("Y", rotation=about_z(np.radians(41)) @ UPRIGHT)], "wrong_orientation"),
        ([cube("S", level=2, rotation=tilted(4))], None),
        ([cube("S", level=2, rotation=tilted(6))], "wrong_orientation"),
        ([cube("red", y=0.219)], None),
        ([cube("red", y=0.221)], "disturbed_bystander"),
        ([cube("red", y=0.2, rotation=about_z(np.radians(16)) @ UPRIGHT)], "disturbed_bystander"),
    ],
)
def test_the_success_rules(blocks, changed, miss):
    end = END | {each.label: each for each in changed}
    assert Rules("SKY", blocks, 0.01).miss(START, [*end.values()], fr3.OPEN) == miss


def test_the_gripper_must_be_open_and_the_tower_still(blocks):
    rules, end = Rules("SKY", blocks, 0.01), [*END.values()]
    assert rules.miss(START, end, 0.04) == "gripper_closed"
    assert rules.miss(START, end, fr3.OPEN, moving=True) == "still_moving"


@pytest.mark.parametrize(
    "doubtful",
    [
        {"K": replace(END["K"], label=None)},
        {"red": replace(END["red"], seen=False)},
        {"S": cube("S", x=0.519, level=2)},
    ],
)
def test_doubtful_evidence_splits_the_lenient_from_the_strict(blocks, doubtful):
    end = [*(END | doubtful).values()]
    assert Rules("SKY", blocks, 0.01, doubt=1).miss(START, end, fr3.OPEN) is None
    assert Rules("SKY", blocks, 0.01, doubt=-1).miss(START, end, fr3.OPEN) is not None
