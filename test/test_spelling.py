"""Whole trials in process: the policies, and the judge against the twin's truth."""

import signal
import time

import pytest


def test_a_stacked_scene_of_the_thirty_is_spelled_within_the_guards_limits(toyblocks):
    summary = toyblocks.spell("--only", 1, "--in-process")
    assert (summary["trials"], summary["successes"], summary["judge_agreement"]) == (1, 1, 1)
    assert summary["interval"] == pytest.approx([0.2065, 1], abs=1e-4)
    (trial,) = toyblocks.trials()
    assert (trial["truth"], trial["success"], trial["interventions"]) == (True, True, {})


def test_any_word_is_spelled_held_out_letters_and_colours_too(toyblocks):
    toyblocks.spell("a 2 Gray", "--in-process")
    assert [(trial["outcome"], trial["truth"]) for trial in toyblocks.trials()] == [
        ("success", True)
    ]


def test_the_oracle_spells(toyblocks):
    assert (
        toyblocks.spell("--scenes", toyblocks.scenes("UP"), "--policy", "oracle", "--in-process")[
            "truth_successes"
        ]
        == 1
    )


@pytest.mark.parametrize("fault", ["missed_grasps", "dropped_blocks"])
def test_the_planner_recovers(toyblocks, fault):
    rig = toyblocks.write(
        "rig.yaml", f"{{version: 1, kind: twin, video_hz: 0, twin: {{{fault}: 1}}}}"
    )
    toyblocks.spell("--scenes", toyblocks.scenes("UP"), "--rig", rig, "--in-process")
    (trial,) = toyblocks.trials()
    assert trial["truth"]
    assert trial["steps"] > 3  # Pick, place and done suffice when nothing goes wrong.


def test_a_block_on_its_side_is_turned_upright(toyblocks):
    blocks = "[{block: U, x: 0.5, y: -0.1, shows: top, turns: 1}, {block: P, x: 0.5, y: 0.2}]"
    scenes = toyblocks.write("s.yaml", f"{{version: 1, scenes: [{{word: UP, blocks: {blocks}}}]}}")
    summary = toyblocks.spell("--scenes", scenes, "--in-process")
    assert (summary["successes"], summary["truth_successes"]) == (1, 1)


def test_a_block_that_the_front_camera_cannot_see_is_found_with_the_wrist(toyblocks):
    wall = [f"{{block: {top}, on: {under}}}" for under, top in (("red", "blue"), ("blue", "green"))]
    blocks = ", ".join(
        [
            "{block: red, x: 0.53, y: 0}",
            *wall,
            "{block: U, x: 0.44, y: 0}, {block: P, x: 0.5, y: 0.2}",
        ]
    )
    scenes = toyblocks.write(
        "s.yaml", f"{{version: 1, scenes: [{{word: UP, blocks: [{blocks}]}}]}}"
    )
    summary = toyblocks.spell("--scenes", scenes, "--in-process")
    assert (summary["successes"], summary["truth_successes"]) == (1, 1)


@pytest.mark.parametrize(
    ("policy", "cause", "ended"),
    [
        ("Idle", "not_stacked", "done"),
        ("Stalled", "not_stacked", "time_limit"),
        ("Backwards", "wrong_order", "done"),
        ("Clumsy", "disturbed_bystander", "done"),
        ("Diving", "guard", "stopped"),
        ("Broken", "policy_error", "policy_error"),
        ("Quitting", "policy_error", "policy_error"),
        ("Flat", "policy_error", "policy_error"),
        ("Peeking", "policy_error", "policy_error"),
    ],
)
def test_a_faulty_policy_scores_nothing_for_the_right_cause(toyblocks, policy, cause, ended):
    scenes = toyblocks.scenes("CUP", limit=2 if policy == "Stalled" else 60)
    card = toyblocks.card(f"faulty_policies:{policy}")
    summary = toyblocks.spell("--scenes", scenes, "--policy", card, "--in-process")
    assert (summary["trials"], summary["successes"], summary["causes"]) == (1, 0, {cause: 1})
    (trial,) = toyblocks.trials()
    assert (trial["truth"], trial["truth_cause"], trial["ended"]) == (False, cause, ended)


def test_a_tower_that_touches_another_stack_is_not_failed(toyblocks):
    blocks = (
        "{block: P, x: 0.52, y: 0}, {block: U, on: P}, {block: C, on: U}, "
        "{block: red, x: 0.52, y: 0.0405}, {block: blue, on: red}"
    )
    scenes = toyblocks.write(
        "s.yaml", f"{{version: 1, scenes: [{{word: CUP, blocks: [{blocks}]}}]}}"
    )
    card = toyblocks.card("faulty_policies:Idle")
    summary = toyblocks.spell("--scenes", scenes, "--policy", card, "--repeats", 8, "--in-process")
    assert (summary["truth_successes"], summary["causes"]) == (8, {})
    assert summary["successes"] >= 7


def test_a_second_ctrl_c_breaks_into_a_stuck_policy(toyblocks):
    card = toyblocks.card("faulty_policies:Blocked")
    process = toyblocks.start("spell", "UP", "--policy", card, "--in-process", "--out", "run")
    while not (toyblocks.folder / "blocked").exists():
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    time.sleep(1.2)
    process.send_signal(signal.SIGINT)
    assert toyblocks.finish(process).returncode == 1
    assert [trial["outcome"] for trial in toyblocks.trials()] == ["interrupted"]


def test_workers_and_order_do_not_change_a_trial(toyblocks, finished_run):
    toyblocks.spell("--scenes", toyblocks.scenes("UP", "CU"), "--workers", 2, "--seed", 5)

    def results(folder):
        return sorted(
            (trial | {"stamp": 0} for trial in toyblocks.trials(folder)),
            key=lambda trial: trial["scene"],
        )

    assert results("run") == results(finished_run)
