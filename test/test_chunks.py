"""Chunked policies on the twin and over the wire: schedules, conventions, and what can go wrong."""

import json
import time
from contextlib import closing
from itertools import count

import json_numpy
import numpy as np
import pytest
from stand_ins import UPSTREAM, PickAndPlace, holding_still, http, openpi

from toyblocks_ros.errors import InputError
from toyblocks_ros.graph import topics
from toyblocks_ros.nodes.in_process import run_in_process
from toyblocks_ros.policies.chunks.conventions import targets_from
from toyblocks_ros.policies.chunks.timeline import Timeline
from toyblocks_ros.policies.settings import ActionSettings
from toyblocks_ros.policies.wire.client import Socket
from toyblocks_ros.policies.wire.endpoint import MAX_BYTES, LinkFault
from toyblocks_ros.policies.wire.packing import pack
from toyblocks_ros.robot import fr3
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.summary import summarise

TRAJECTORY = topics.FROM_POLICY.trajectory


def gaps(toyblocks, verdict):
    """The ticks between one trajectory's end and the next one's start, within each skill."""
    sent, steps = (toyblocks.logged(verdict, topic) for topic in (TRAJECTORY, topics.STEP))
    skills = np.searchsorted([step.stamp for step in steps], [each.stamp for each in sent])
    return [
        (sent[index].stamp - sent[index - 1].end) // fr3.TICK
        for index in np.flatnonzero(np.diff(skills) == 0) + 1
    ]


@pytest.mark.parametrize(("latency", "steps"), [(0.1, 25), (0.45, 25), (0.6, 50)])
def test_p1_the_arm_never_waits_within_a_skill(toyblocks, latency, steps):
    with openpi(PickAndPlace()) as url:
        actions = {"url": url, "latency": latency, "steps": steps, "crop": 1}
        verdict = toyblocks.trial(toyblocks.variant("planner-remote", actions=actions))
    waits, counts = gaps(toyblocks, verdict), verdict.actions
    assert (verdict.truth, counts.idle_s) == (True, 0)
    assert len(waits) >= 4 and max(waits) <= 0
    frames = toyblocks.logged(verdict, topics.FROM_POLICY.capture)
    looks = sum(request.camera == "wrist" and not request.depth for request in frames)
    assert looks == counts.chunks + sum(counts.dropped.values())
    assert counts.received == counts.chunks * steps == counts.executed + counts.discarded


def test_blocking_plays_each_chunk_as_given_and_follows_the_play_mode(toyblocks):
    policy, heard = PickAndPlace(), []

    def answer(request):
        heard.append((request, policy(request)))
        return heard[-1][1]

    with openpi(answer) as url:
        actions = {"url": url, "schedule": "blocking", "latency": 0.2, "crop": 1}
        verdict = toyblocks.trial(toyblocks.variant("planner-remote", actions=actions))
    assert verdict.truth and min(gaps(toyblocks, verdict)) >= 5 and verdict.actions.idle_s > 1
    mode = 1
    for (request, reply), sent in zip(
        heard[1:], toyblocks.logged(verdict, TRAJECTORY), strict=True
    ):
        chunk = reply["actions"][:, 0]
        playable = chunk[chunk[:, 8] >= 0]
        assert np.array_equal(sent.positions[1:, :7], playable[:, :7])
        assert request["agent_pos"][0, 0, 8] == mode
        mode = chunk[-1, 8] if len(playable) == 25 else 1
    states = np.array([request["agent_pos"][0, 0] for request, _ in heard])
    assert set(states[:, 8]) == {0, 1} and 0.4 < states[:, 7].max() < 0.5
    altered = sum(verdict.interventions.values()) / verdict.commands
    assert 0 < altered == summarise(Run(toyblocks.folder / "run")).guard_altered


@pytest.mark.parametrize("seed", range(20))
def test_chunks_are_aligned_to_their_observation_and_join_without_a_jump(seed):
    """Each chunk is the same smooth motion from its observation on, but for an offset."""
    rng = np.random.default_rng(seed)
    rate, delay = rng.choice([15, 25, 50]), rng.integers(2, 12)
    line, rest, played = Timeline(rate), np.zeros(8), {}

    def motion(seconds):
        return 1 - np.cos(np.maximum(seconds, 0))

    observed = 0
    for _ in range(10):
        chunk = np.zeros((2 * rate, 9))
        seconds = max(observed - delay - 1, 0) * fr3.DT + np.arange(2 * rate) / rate
        chunk[:, 0] = motion(seconds) + rng.uniform(-0.02, 0.02)
        now = observed + delay
        played |= enumerate(line.add(chunk, observed, now, rest, 1, join=True)[:, 0], now)
        observed += rng.integers(delay, 20)
    path = np.array(list(played.values()))
    assert np.abs(path - motion((np.arange(len(path)) - 1) * fr3.DT))[:-1].max() < 0.035
    assert np.abs(np.diff(path[:-1], 2)).max() / fr3.DT**2 < fr3.MAX_ACCELERATION / 2


def test_a_join_goes_no_further_than_either_chunk():
    line, chunk = Timeline(25), np.zeros((25, 9))
    chunk[:, 0] = np.minimum(np.arange(25) * 0.05, 0.5)
    line.add(chunk, 0, 0, np.zeros(8), 1, join=True)
    chunk[:, 0] = 0.5
    assert line.add(chunk, 8, 10, np.zeros(8), 1, join=True)[:, 0].max() <= 0.5


def test_p2_actions_are_counted_and_a_stall_is_named(toyblocks, caplog):
    with openpi(holding_still) as url:
        verdict = toyblocks.trial(
            toyblocks.variant("planner-remote", actions={"url": url}), limit=8
        )
    stalled = next(
        each.counts for each in toyblocks.logged(verdict, topics.CHUNK) if each.counts.stalls
    )
    (warning,) = [record.message for record in caplog.records if "stalled" in record.message]
    assert (
        f"{stalled.received} received, {stalled.executed} executed, {stalled.discarded} disc"
        in warning
    )
    assert stalled.executed >= 125 and verdict.actions.stalls == 1


def test_p3_a_late_reply_never_answers_the_next_request():
    def answer(request):
        time.sleep(request["wait"])
        return request

    with openpi(answer) as url, closing(Socket(url)) as server:
        with pytest.raises(LinkFault, match="deadline"):
            server.infer({"wait": 0.3}, deadline=0.1)
        time.sleep(0.3)
        assert server.infer({"wait": 0}, deadline=5) == {"wait": 0}


def swung(request):
    reply = holding_still(request)
    reply["actions"][..., 0] += 0.3
    return reply


def not_finite(request):
    reply = swung(request)
    reply["actions"][20, 0, 3] = np.nan
    return reply


@pytest.mark.parametrize(
    ("wrong", "outcome", "says"),
    [
        pytest.param(
            lambda request: time.sleep(1.2) or swung(request),
            "rig_fault",
            "deadline of 1 s",
            id="p3",
        ),
        pytest.param(lambda _: None, "rig_fault", "closed the connection", id="dies"),
        pytest.param(lambda _: bytes(MAX_BYTES + 1), "rig_fault", "limit of 64 MiB", id="huge"),
        pytest.param(
            lambda request: pack(swung(request))[:-9], "rig_fault", "no msgpack", id="cut"
        ),
        pytest.param(
            lambda _: "Traceback\n\x1b[2Jout of memory", "rig_fault", "Traceback [2Jout", id="error"
        ),
        pytest.param(not_finite, "failure", "not finite", id="nan"),
    ],
)
def test_a_bad_answer_is_named_the_arm_holds_and_the_log_is_whole(toyblocks, wrong, outcome, says):
    calls = count()
    with openpi(lambda request: (wrong if next(calls) == 1 else holding_still)(request)) as url:
        card = toyblocks.variant("planner-remote", actions={"url": url, "deadline": 1})
        last = toyblocks.trial(card, limit=1)
    first = toyblocks.trials()[0]
    cause = "policy_link" if outcome == "rig_fault" else "bad_actions"
    assert (first["outcome"], first["cause"], first["incomplete"]) == (outcome, cause, [])
    assert says in first["detail"] and last.finished
    verdict = last.model_copy(update={"log": first["log"]})
    assert toyblocks.logged(verdict, topics.VERDICT) and not toyblocks.logged(verdict, TRAJECTORY)


def test_a_server_that_stays_dead_ends_the_run_and_fails_no_trial(toyblocks):
    with openpi(holding_still) as url:
        run = toyblocks.prepare(toyblocks.variant("planner-remote", actions={"url": url}))
    run_in_process(run)
    assert "cannot be reached" in (run.folder / ".stopping").read_text()
    assert run.pending() and not run.verdicts()


@pytest.mark.parametrize(
    ("metadata", "actions", "says"),
    [
        (
            {"action_mode": "velocity"},
            {},
            "kind: the card has absolute, but the model has velocity",
        ),
        ({}, {"kind": "delta"}, "kind: the card has delta"),
        ({}, {"rate": 15}, "rate"),
        ({}, {"gripper": {"open": 0, "closed": 1, "state": "angle"}}, "gripper, open"),
        ({"state_dim": 19}, {}, "state's size"),
        ({"action_dim8": "pd_mode"}, {}, "play_mode"),
        ({"obs_keys": ["front_depth"]}, {}, "front_depth"),
        ({"language_mode": "action_goal"}, {}, "prompt"),
        ({"has_action_stats": False}, {}, "normalised"),
        ({}, {"steps": 50}, "expects 50 rows of 9"),
    ],
)
def test_p4_a_card_that_its_server_contradicts_is_refused(toyblocks, metadata, actions, says):
    with openpi(holding_still, UPSTREAM | metadata) as url, pytest.raises(InputError, match=says):
        toyblocks.prepare(toyblocks.variant("planner-remote", actions={"url": url} | actions))
    assert not (toyblocks.folder / "run").exists()


@pytest.mark.parametrize(
    ("card", "row", "says"),
    [
        ("molmoact2", [0.3] * 8, "look like deltas or velocities"),
        ("molmoact2", [*np.degrees(fr3.HOME), 0], "not radians"),
        ("pi05", [*fr3.HOME, 0], "look like joint angles"),
        ("pi05", [0.0] * 32, "rows of 8"),
        ("pi05", [*[0.0] * 7, 255], "far outside"),
        ("pi05", [*[0.0] * 7, 0.5], "neither"),
    ],
)
def test_p4_a_server_with_no_metadata_is_judged_by_an_answer(toyblocks, card, row, says):
    reply = {"actions": np.tile(row, (15, 1))}
    with openpi(lambda _: reply, {}) as url, pytest.raises(InputError, match=says):
        toyblocks.prepare(toyblocks.variant(card, actions={"url": url}))


def test_p4_a_remote_card_has_to_declare_its_conventions(toyblocks):
    card = {"version": 1, "high_level": "planner", "low_level": "remote", "actions": {"rate": 15}}
    with pytest.raises(InputError, match="add url, kind, gripper, play_mode, images, keys"):
        toyblocks.prepare(toyblocks.folder / toyblocks.write("card.yaml", json.dumps(card)))


def test_the_three_kinds_of_action_give_the_same_targets():
    rng = np.random.default_rng(0)
    steps, closed = rng.uniform(-0.02, 0.02, (10, 7)), rng.random(10) < 0.5
    path = fr3.HOME + steps.cumsum(axis=0)
    for kind, arm, scale, (opened, shut) in (
        ("absolute", path, 1, (1, -1)),
        ("delta", steps, 1, (0, 1)),
        ("velocity", steps * 15 / 0.8, 0.8, (1, 0)),
    ):
        gripper = {"open": opened, "closed": shut, "state": "fraction"}
        settings = ActionSettings(
            kind=kind, scale=scale, rate=15, steps=10, play_mode=False, gripper=gripper
        )
        actions = np.column_stack([arm, np.where(closed, shut, opened)])
        found = targets_from({"actions": actions}, np.append(fr3.HOME, 0), settings)
        assert np.allclose(found[:, :8], np.column_stack([path, fr3.OPEN * ~closed]))


def test_deltas_in_degrees_are_refused_unless_the_card_scales_them():
    reply, home = (
        {"actions": np.tile([0, 0, 0, -3, 0, 0, 0, 1, 1], (25, 1))},
        np.append(fr3.HOME, 0),
    )
    with pytest.raises(ValueError, match="top speed"):
        targets_from(reply, home, ActionSettings(kind="delta"))
    targets = targets_from(reply, home, ActionSettings(kind="delta", scale=np.radians(1)))
    assert targets[-1, 3] == pytest.approx(home[3] - np.radians(75))


def test_a_server_that_is_busy_with_a_dropped_request_is_waited_for():
    greetings = iter([UPSTREAM, "another client is connected", UPSTREAM])
    with (
        openpi(lambda request: request or None, lambda: next(greetings)) as url,
        closing(Socket(url)) as server,
    ):
        with pytest.raises(LinkFault):
            server.infer({}, deadline=5)
        assert server.infer({"a": 1}, deadline=5) == {"a": 1}


def test_pi05_gets_droids_inputs_and_its_velocities_turn_the_arm(toyblocks):
    heard = []

    def answer(request):
        heard.append(request)
        return {"actions": np.tile([0, 0, 0, 0, 0, 0, 0.5, 1], (15, 1))}

    with openpi(answer, {}) as url:
        verdict = toyblocks.trial(toyblocks.variant("pi05", actions={"url": url}), limit=2.5)
    image = heard[-1]["observation/exterior_image_1_left"]
    assert (image.shape, image.dtype, image[:49].any(), image[49].any()) == (
        (224, 224, 3),
        np.uint8,
        False,
        True,
    )
    assert heard[-1]["prompt"] == "stack the blocks U P, from top to bottom"
    closedness = [request["observation/gripper_position"][0] for request in heard]
    assert closedness[1] < 0.05 and closedness[-1] > 0.9
    turning = toyblocks.logged(verdict, TRAJECTORY)[0].positions[1:-1, 6]
    assert np.allclose(np.diff(turning) / fr3.DT, 0.5 * 0.8) and verdict.ended == "time_limit"


def test_molmoact2_is_driven_over_its_own_http(toyblocks):
    def answer(path, body):
        request = json_numpy.loads(body)
        assert (path, request["external_cam"].shape, request["wrist_cam"].dtype) == (
            "/act",
            (360, 640, 3),
            np.uint8,
        )
        rows = np.tile(request["state"], (15, 1))
        rows[:, 0] += np.linspace(0, 0.2, 15)
        return json_numpy.dumps({"actions": rows})

    with http(answer) as url:
        verdict = toyblocks.trial(
            toyblocks.variant("molmoact2", actions={"url": f"{url}/act"}), limit=1.5
        )
    assert 0.17 < toyblocks.logged(verdict, topics.JOINT_STATES)[-1].position[0] < 0.23


@pytest.mark.alone
@pytest.mark.thorough
def test_on_the_emulator_a_slow_server_neither_stops_the_arm_nor_hangs_the_node(toyblocks):
    for module in ("rclpy", "franky", "pymodbus", "pyrealsense2"):
        pytest.importorskip(module)
    policy = PickAndPlace()
    with openpi(lambda request: time.sleep(0.3) or policy(request)) as url:
        card = toyblocks.variant("planner-remote", actions={"url": url, "steps": 50, "crop": 1})
        toyblocks.spell(
            "--rig", "emulated", "--policy", card, "--scenes", toyblocks.scenes("UP", limit=6)
        )
    trial = toyblocks.trials()[-1]
    assert (trial["ended"], trial["steps"], trial["actions"]["idle_s"]) == ("time_limit", 2, 0)
