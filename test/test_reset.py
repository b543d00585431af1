"""A rig that lays out its own scenes, or tells a person how; and a person's grades."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from toyblocks_ros.errors import InputError
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.nodes.in_process import run_in_process
from toyblocks_ros.trials.itinerary import tour
from toyblocks_ros.trials.layout_check import Tolerance, corrections
from toyblocks_ros.trials.prepare import Options, prepare
from toyblocks_ros.twin.physics import Physics
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.orientations import ORIENTATIONS, about_z
from toyblocks_ros.world.scenes import Scene

FIRST = (
    "{word: UP, blocks: [{block: U, x: 0.5, y: -0.1}, {block: P, x: 0.5, y: 0.1},"
    " {block: C, x: 0.6, y: 0}]}"
)
SECOND = (
    "{word: UP, blocks: [{block: P, x: 0.45, y: -0.15, yaw_deg: 25}, {block: red, on: P},"
    " {block: U, x: 0.55, y: 0.15, yaw_deg: -20, turns: 2}]}"
)


def resetting(toyblocks, policy, *scenes, **options):
    rig = toyblocks.write("quiet.yaml", "{version: 1, kind: twin, video_hz: 0}")
    scenes = toyblocks.write("s.yaml", f"{{version: 1, scenes: [{', '.join(scenes)}]}}")
    names = {"rig": rig, "scenes": scenes, "policy": toyblocks.card(policy), "out": "run"}
    paths = {key: toyblocks.folder / name for key, name in names.items()}
    return prepare(Options(reset="robot", **paths | {"policy": str(paths["policy"])}, **options))


def test_the_robot_lays_out_the_next_scene_from_a_fallen_tower(toyblocks, monkeypatch):
    stagings, lay_out = [], Physics.lay_out
    monkeypatch.setattr(Physics, "lay_out", lambda *both: stagings.append(1) or lay_out(*both))
    run = resetting(
        toyblocks, "faulty_policies:Knocking", FIRST, SECOND.replace("UP,", "UP, time_limit: 1,")
    )
    run_in_process(run)
    first, second = run.verdicts()
    assert (first.cause, first.truth, len(stagings), second.calls) == ("not_stacked", False, 1, 0)
    cubes = {each.label: each.cube() for each in toyblocks.logged(second, topics.TRUTH)[0].blocks}
    cubes["red"] = replace(cubes["red"], rotations=cubes["red"].rotations @ ORIENTATIONS)
    goals = run.setup.scenes[2].lay_out(run.blocks, run.area)
    for goal, logged in zip(goals, second.layout, strict=True):
        assert Tolerance(0.005, np.radians(5)).admits(cubes[goal.label], goal)
        assert logged.cube().distance(goal.position) < 0.005
    look, goal = (toyblocks.logged(second, t)[0] for t in (topics.FROM_LOGGER.blocks, topics.GOAL))
    assert look.stamp < goal.stamp
    assert run.area.parked(cubes["C"].position)


def test_a_block_on_the_floor_calls_a_person(toyblocks, monkeypatch, capfd):
    lay_out = Physics.lay_out

    def losing_u(physics, request):
        if request.id == "stock":
            request.blocks[0].position[1] = -0.6
        return lay_out(physics, request)

    monkeypatch.setattr(Physics, "lay_out", losing_u)
    run_in_process(run := resetting(toyblocks, "faulty_policies:Idle", FIRST))
    assert [verdict.calls for verdict in run.verdicts()] == [1]
    assert "Put block U flat on the table" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("scene", "options", "said"),
    [
        (FIRST.replace("x: 0.6", "x: 0.33"), {}, "in the depot"),
        (FIRST, {"dry_run": True}, "Leave out --dry-run"),
        (
            ", ".join(FIRST.replace("C,", f"{each},") for each in "CDEFGHJKLMNQSV"),
            {},
            "The depot takes 12",
        ),
    ],
)
def test_what_the_robot_cannot_reset_is_refused(toyblocks, scene, options, said):
    with pytest.raises(InputError, match=said):
        resetting(toyblocks, "planner", scene, **options)
    assert not (toyblocks.folder / "run").exists()


def scene_of(labels):
    placed = [{"block": each, "x": 0.5, "y": 0.1 * index} for index, each in enumerate(labels)]
    return Scene(word=labels[:2], blocks=placed)


def test_scenes_that_share_blocks_follow_each_other():
    scenes = dict(enumerate(map(scene_of, ["CUP", "HEN", "CUD", "CUP", "HUD"]), 1))
    assert tour(scenes) == [1, 4, 3, 5, 2]


def test_an_operator_is_told_of_each_block_to_move_and_no_other(blocks, area):
    c, u, p = goals = (scene := scene_of("CUP")).lay_out(blocks, area)
    assert not list(corrections(scene, goals, [replace(c, position=c.position + 0.004), u, p]))
    askew = Cube(u.position + (0.02, -0.01, 0), about_z(np.radians(-15)) @ u.rotations, "U")
    stray = Cube(area.centre(0.6, -0.2), c.rotations, "K")
    assert [" ".join(line.split()) for line in corrections(scene, goals, [c, askew, stray])] == [
        "U 20 mm towards the robot, 10 mm to the camera's right, 15 degrees anticlockwise",
        "P x 500, y 200, yaw +0 degrees",
        "K off the table, from x 600, y -200",
    ]


def test_an_unsure_trial_waits_for_a_person_and_its_first_verdict_stays(toyblocks, finished_run):
    run = shutil.copytree(finished_run, toyblocks.folder / "run")
    first, second = map(
        Verdict.model_validate_json, (run / "trials.jsonl").read_text().splitlines()
    )
    unsure = second.model_copy(update={"outcome": "unsure", "cause": "wrong_orientation"})
    (run / "trials.jsonl").write_text(
        before := f"{first.model_dump_json()}\n{unsure.model_dump_json()}\n"
    )

    def review():
        return json.loads(toyblocks("review", "run", "--json").stdout)

    waiting = review()
    assert (waiting["trials"], waiting["unsure"], waiting["queue"][0]["trial"]) == (1, 1, second.id)
    assert Image.open(toyblocks.folder / waiting["queue"][0]["picture"]).size == (1920, 540)
    assert toyblocks("regrade", "run", "scene9", "failure", "--reason", "x").returncode == 2
    assert toyblocks("regrade", "run", second.log, "Failure", "--reason", "U leans").returncode == 0
    done = review()
    assert (done["trials"], done["successes"], done["regraded"], done["queue"]) == (2, 1, 1, [])
    assert (run / "trials.jsonl").read_text() == before
    assert json.loads((run / "regrades.jsonl").read_text())["reason"] == "U leans"
