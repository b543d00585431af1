"""Skill trials, and spelling that has to turn, search or refuse."""

import json
from dataclasses import replace

import numpy as np
import pytest

from toyblocks_ros.errors import InputError
from toyblocks_ros.graph import topics
from toyblocks_ros.motion.paths import targets_for
from toyblocks_ros.nodes.in_process import run_in_process
from toyblocks_ros.robot import fr3
from toyblocks_ros.trials.prepare import Options, prepare
from toyblocks_ros.trials.run import Run
from toyblocks_ros.world.drills import drills
from toyblocks_ros.world.generate import generate_many
from toyblocks_ros.world.orientations import QUARTER_TURNS
from toyblocks_ros.world.scenes import Scene
from toyblocks_ros.world.tasks import SKILLS

STACKED = "{block: U, x: 0.5, y: -0.05}, {block: P, x: 0.5, y: 0.2}, {block: red, on: P}"


def run_of(toyblocks, scene, **options):
    rig = toyblocks.write("quiet.yaml", "{version: 1, kind: twin, video_hz: 0}")
    scenes = toyblocks.write("s.yaml", f"{{version: 1, scenes: [{scene}]}}")
    paths = {"rig": str(toyblocks.folder / rig), "scenes": str(toyblocks.folder / scenes)}
    run_in_process(run := prepare(Options(out=toyblocks.folder / "run", **paths, **options)))
    return run


def test_every_skill_succeeds_and_each_turn_goes_upstreams_way(toyblocks):
    scenes = toyblocks.write(
        "s.yaml", f"{{version: 1, scenes: [{{word: UP, blocks: [{STACKED}]}}]}}"
    )
    rig = toyblocks.write("quiet.yaml", "{version: 1, kind: twin, video_hz: 0}")
    result = toyblocks(
        "skill", "ALL", "--scenes", scenes, "--rig", rig, "--in-process", "--out", "run", "--json"
    )
    summary = json.loads(result.stdout)
    assert {name: rate["successes"] for name, rate in summary["skills"].items()} == dict.fromkeys(
        SKILLS, 1
    )
    assert summary["truth_successes"] == 10
    # Where the glyph and the top of U end up. +x is towards the camera, and +y right in its image.
    ends = {
        "flip forward": ([0, 0, 1], [-1, 0, 0]),
        "flip backward": ([0, 0, -1], [1, 0, 0]),
        "flip left": ([1, 0, 0], [0, -1, 0]),
        "flip right": ([1, 0, 0], [0, 1, 0]),
        "rotate cw": ([0, -1, 0], [0, 0, 1]),
        "rotate ccw": ([0, 1, 0], [0, 0, 1]),
    }
    for verdict in Run(toyblocks.folder / "run").verdicts()[4:]:
        rotation = toyblocks.logged(verdict, topics.TRUTH)[-1].blocks[0].cube().rotations[0]
        assert np.allclose(rotation.T[1:], ends[verdict.skill], atol=0.45)


def test_a_low_level_that_does_nothing_fails_every_skill(toyblocks):
    card = toyblocks.folder / toyblocks.card("planner", "faulty_policies:Limp")
    run = run_of(toyblocks, f"{{word: UP, blocks: [{STACKED}]}}", skill="all", policy=str(card))
    causes = ["not_lifted", "not_placed", "not_stacked", "not_placed"] + ["wrong_orientation"] * 6
    assert [(each.cause, each.truth_cause) for each in run.verdicts()] == list(
        zip(causes, causes, strict=True)
    )


def test_a_flip_with_no_room_is_made_elsewhere_and_disturbs_nothing(toyblocks):
    blocks = "{block: U, x: 0.6, y: 0.1}, {block: P, x: 0.53, y: 0.1}, {block: red, on: P}"
    run = run_of(toyblocks, f"{{task: {{skill: Flip-Forward, block: u}}, blocks: [{blocks}]}}")
    assert [(each.outcome, each.truth) for each in run.verdicts()] == [("success", True)]


def test_a_turn_passes_its_own_rule_and_no_other(blocks, area):
    scenes = dict(enumerate(generate_many(6, 1, blocks, blocks.choose("seen"), area, "hard"), 1))
    made = drills(scenes, list(QUARTER_TURNS), 0, blocks, area)
    assert len(made) >= 24
    for scene in made.values():
        rules, start = scene.rules(blocks, area), scene.lay_out(blocks, area)
        for name, turn in QUARTER_TURNS.items():
            end = [
                replace(cube, rotations=turn @ cube.squared().rotations)
                if cube.label == rules.word[0]
                else cube
                for cube in start
            ]
            assert (rules.miss(start, end, 0.085) is None) == (name == scene.task.skill)


@pytest.mark.parametrize(
    ("task", "said"),
    [
        ({"skill": "pick", "block": "P"}, "covered"),
        ({"skill": "unstack", "block": "U", "x": 0.6, "y": 0}, "not on another"),
        ({"skill": "flip left", "block": "red"}, "on the table"),
        ({"skill": "place", "block": "U", "x": 0.5, "y": 0.2}, "taken"),
        ({"skill": "place", "block": "U", "x": 500, "y": 0}, "out of reach"),
        ({"skill": "stack", "block": "U", "on": "u"}, "needs block 'U'"),
    ],
)
def test_a_task_that_cannot_be_set_is_refused(blocks, area, task, said):
    placed = [
        {"block": "U", "x": 0.5, "y": 0},
        {"block": "P", "x": 0.5, "y": 0.2},
        {"block": "red", "on": "P"},
    ]
    with pytest.raises(InputError, match=said):
        Scene(task=task, blocks=placed).lay_out(blocks, area)


def test_a_skill_run_resumes_by_whatever_began_it_and_by_nothing_else(tmp_path):
    began = Options(skill="flip", scenes="thirty", only="2-3", reset="robot", out=tmp_path / "run")
    trials = prepare(began).pending()
    again = replace(began, resume=True, only=None)
    for options in (again, replace(again, scenes=None), replace(again, scenes=None, skill=None)):
        assert prepare(options).pending() == trials
    with pytest.raises(InputError, match="other skills"):
        prepare(replace(again, scenes=None, skill="pick"))


def test_an_unknown_skill_is_refused(tmp_path):
    with pytest.raises(InputError, match="flip-left"):
        prepare(Options(skill="flip-lft", out=tmp_path / "run"))


@pytest.mark.parametrize(("shows", "turns"), [("top", 3), ("back", 2)])
def test_an_unpatterned_block_is_turned_over_only_if_no_look_finds_its_letter(
    toyblocks, shows, turns
):
    """With its top to the camera the glyph is underneath, and one flip forward mends that."""
    blocks = f"{{block: U, x: 0.52, y: -0.05, shows: {shows}}}, {{block: P, x: 0.5, y: 0.2}}"
    (verdict,) = run_of(
        toyblocks, f"{{word: UP, blocks: [{blocks}]}}", blocks="unpatterned"
    ).verdicts()
    reasons = [step.reason for step in toyblocks.logged(verdict, topics.STEP)]
    assert (verdict.outcome, verdict.truth, verdict.turns <= turns) == ("success", True, True)
    assert reasons.count("it may hide U") == (shows == "top")


@pytest.mark.parametrize(
    ("word", "policy", "cause"),
    [
        ("UK", "planner", None),
        ("UK", "faulty_policies:Idle", "not_refused"),
        ("UP", "faulty_policies:Denying", "wrongly_refused"),
    ],
)
def test_only_a_right_refusal_is_a_success(toyblocks, word, policy, cause):
    scene = f"{{word: {word}, impossible: {word == 'UK'}, blocks: [{STACKED}]}}"
    (verdict,) = run_of(
        toyblocks, scene, policy=str(toyblocks.folder / toyblocks.card(policy))
    ).verdicts()
    assert (verdict.cause, verdict.success, verdict.truth, verdict.turns) == (
        cause,
        not cause,
        not cause,
        0,
    )


def test_infeasible_scenes_lack_one_block_and_hard_ones_hide_every_glyph(blocks, area):
    scenes = generate_many(20, 4, blocks, blocks.choose("seen"), area, "hard", 0.5)
    assert sum(scene.impossible for scene in scenes) == 10
    for scene in scenes:
        cubes = scene.lay_out(blocks, area)
        assert len(set(scene.word) - {cube.label for cube in cubes}) == scene.impossible
        glyphs = [
            cube.squared().rotations[0][:, 1] for cube in cubes if blocks.by_label[cube.label].faces
        ]
        assert np.array(glyphs)[:, [0, 2]].max() < 0.1


def test_a_path_is_slowed_only_where_it_would_break_a_limit():
    share = np.linspace(0, 1, 100)[:, None]
    smooth = fr3.HOME + 0.3 * (1 - np.cos(np.pi * share))
    kinked = smooth + np.eye(7)[4] * 0.3 * np.tanh(60 * (share - 0.5))
    targets = targets_for(kinked)
    assert np.abs(np.diff(targets, 2, axis=0)).max() < fr3.MAX_ACCELERATION * fr3.DT**2
    assert np.allclose(targets[-1], kinked[-1])
    assert len(targets_for(smooth)) < len(targets) < 2 * len(smooth)
