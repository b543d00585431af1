import json
import tracemalloc
from dataclasses import replace

import av
import numpy as np
import pytest
from conftest import HERE, Toyblocks
from real_logs import TRUTH, rewritten

from toyblocks_ros.errors import InputError
from toyblocks_ros.graph import topics
from toyblocks_ros.replay.batch import Options, replay_logs
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.motion import STREAMS
from toyblocks_ros.replay.result import replay
from toyblocks_ros.replay.start import start_of
from toyblocks_ros.robot.dynamics import Dynamics
from toyblocks_ros.trials.log import LogWriter, read_attachments, read_log
from toyblocks_ros.twin import camera


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    return Toyblocks(tmp_path_factory.mktemp("stack")).drill("stack")


def test_a_run_is_replayed_to_a_page(toyblocks, finished_run):
    result = toyblocks("replay", finished_run, "--out", "page", "--json")
    found = json.loads(result.stdout)
    assert found["outcome_agreement"] == 1 and found["outcomes"] == 2
    assert 0 < found["block_error"] < 0.005 and 0 < found["gripper_error"] < 0.003
    assert 0 < found["joint_rms"] < 0.003 and not found["divergences"]
    trial = found["trials"][0]
    assert [each["instruction"] for each in trial["skills"]] == ["pick", "place"]
    assert all(each["agrees"] and each["start_seen"] for each in trial["skills"])
    page = toyblocks.folder / "page"
    assert "scene01_repeat1_try1.png" in (page / "index.html").read_text()
    with av.open(page / "scene01_repeat1_try1.mp4") as film:
        frames = [frame.to_ndarray(format="gray")[28:] for frame in film.decode(video=0)]
    assert len(frames) == round(25 * trial["seconds"])
    real, twin = np.hsplit(frames[len(frames) // 2], 2)
    assert np.corrcoef(real.ravel(), twin.ravel())[0, 1] > 0.7
    assert toyblocks("replay", finished_run, "--out", "page").returncode == 2


def test_a_twin_repeats_its_own_log(toyblocks):
    log = toyblocks.drill("flip-left", dynamics={"delay": 0.013}, dropped_blocks=1)
    result, whole = replay(Logged(log, exact=True))
    assert max(each.error for each in whole.sightings) < 1e-4 > whole.gripper.max()
    assert result.agrees


def test_a_replay_never_reads_the_truth(stack, tmp_path):
    whole, stripped = (
        replay(Logged(each))[0] for each in (stack, rewritten(stack, tmp_path / "a"))
    )
    assert whole.block_error == pytest.approx(stripped.block_error, abs=1e-6)
    with pytest.raises(InputError, match="no state of a twin"):
        Logged(tmp_path / "a", exact=True)


def test_a_failure_fails_again(toyblocks):
    result, _ = replay(Logged(toyblocks.drill("stack", policy=str(HERE / "fumbling.yaml"), seed=1)))
    assert (result.outcome, result.twin_success, result.agrees) == ("failure", False, True)


@pytest.mark.parametrize("kind", ["tracking", "contact", "calibration"])
def test_a_planted_fault_is_named(toyblocks, monkeypatch, kind):
    planted = {"tracking": {"delay": 0.04}, "contact": {"pad_friction": 0.004}}.get(kind, {})
    monkeypatch.setattr(camera, "SHIFT", 0.012 if kind == "calibration" else camera.SHIFT)
    log = Logged(rewritten(toyblocks.drill("stack", dynamics=planted), toyblocks.folder / "real"))
    result, _ = replay(log)
    assert result.divergence.kind == kind
    if planted:
        assert replay(log, Dynamics(**planted))[0].divergence is None
    if kind == "contact":
        assert not result.skills[0].agrees


def test_a_turn_that_only_one_side_makes_is_seen(toyblocks):
    log = Logged(toyblocks.drill("rotate-cw"))
    same, slipping = (replay(log, each)[0] for each in (None, Dynamics(pad_friction=0.002)))
    assert (same.skills[0].agrees, same.turned) == (True, [])
    assert (slipping.skills[0].agrees, slipping.turned) == (False, [log.scene.task.block])


def test_the_start_is_as_seen_and_not_as_declared(stack, tmp_path):
    scenes = json.loads(read_attachments(stack)["run.json"])["scenes"]
    for scene in scenes.values():
        scene["blocks"] = [entry | {"turns": 1} for entry in scene["blocks"][:3]]
    declared, seen = (
        start_of(Logged(each)) for each in (stack, rewritten(stack, tmp_path / "a", scenes=scenes))
    )
    assert [cube.label for cube in seen] == ["C", "U", "P", "red"]
    assert np.allclose(
        [c.rotations for c in seen[:3]], [c.rotations for c in declared[:3]], atol=0.01
    )
    with pytest.raises(InputError, match="dry run"):
        Logged(rewritten(stack, tmp_path / "b", dry_run=True))


def test_a_block_that_jumps_untouched_is_perceptions_fault(stack):
    log = Logged(stack)
    red = next(cube for cube in log.looks[-1].cubes if cube.label == "red")
    log.looks[-1].cubes[:] = [replace(red, position=red.position + (0.02, 0, 0))]
    parted = replay(log)[0].divergence
    assert (parted.kind, "block red" in parted.detail) == ("perception", True)


def test_starts_are_sampled_open_and_closed_loop(stack, tmp_path):
    (opened,) = replay_logs([stack], Options(samples=3)).trials
    assert (opened.open_loop.successes, opened.open_loop.trials) == (3, 3)
    slippery = Options(Dynamics(pad_friction=0.003), closed_loop=True, samples=2)
    (closed,) = replay_logs([stack], replace(slippery, out=tmp_path / "o", video=False)).trials
    assert (closed.closed_loop.successes, closed.closed_loop.trials) == (0, 2)
    (run,) = (tmp_path / "o").glob("*/run.json")
    first, second = (each["blocks"] for each in json.loads(run.read_text())["scenes"].values())
    assert 0 < abs(first[0]["x"] - second[0]["x"]) < 0.01


def test_a_log_does_not_choose_code_to_run(stack, tmp_path):
    card = {"version": 1, "high_level": "scripted", "low_level": "antigravity:Fly"}
    entrant = {"name": "theirs", "card": card, "digest": "", "weights": {}}
    log = rewritten(stack, tmp_path / "a.mcap", policies=[entrant])
    with pytest.raises(InputError, match="with --policy"):
        replay_logs([log], Options(closed_loop=True))


def test_a_cut_log_replays_what_is_whole_or_says_why_not(stack, tmp_path):
    data, rng, seconds = stack.read_bytes(), np.random.default_rng(0), []
    for size in [0, 5, 8, 40, *sorted(rng.integers(100, len(data), 8)), len(data) - 1]:
        (cut := tmp_path / f"{size}.mcap").write_bytes(data[:size])
        try:
            seconds.append(replay_logs([cut], Options()).trials[0].seconds)
        except InputError as error:
            assert not seconds and str(cut) in str(error)
    assert seconds == sorted(seconds) and len(set(seconds)) > 1
    mixed = replay_logs([tmp_path / "40.mcap", stack], Options())
    assert (len(mixed.trials), len(mixed.skipped)) == (1, 1)


def test_missing_streams_are_done_without_or_named(stack, tmp_path):
    def without(*lacking):
        path = rewritten(stack, tmp_path / f"{len(list(tmp_path.iterdir()))}", (*TRUTH, *lacking))
        return replay(Logged(path))[0]

    beliefs = topics.FROM_POLICY.blocks, topics.FROM_LOGGER.blocks
    perceived = without(*beliefs)
    assert perceived.block_error < 0.005 and not perceived.notes
    blind = without(*beliefs, topics.CAMERA["front"].depth, topics.STEP, topics.VERDICT)
    assert (blind.twin_success, blind.agrees, len(blind.notes)) == (True, None, 3)
    with pytest.raises(InputError, match="no joint_commands"):
        without(topics.JOINT_COMMANDS)


def test_a_newer_log_is_refused(stack, tmp_path):
    with pytest.raises(InputError, match="Upgrade"):
        Logged(rewritten(stack, tmp_path / "a", version=2))


def test_memory_does_not_follow_a_logs_images(stack, tmp_path):
    wanted = [*STREAMS, topics.CAMERA["front"].depth, topics.CAMERA["front"].video]
    messages = list(read_log(stack, wanted))
    span, peaks = messages[-1][1].stamp, []
    for copies in (1, 10):
        log = LogWriter(path := tmp_path / f"{copies}", read_attachments(stack))
        for copy in range(copies):
            for topic, message in messages:
                log.write(0, topic, replace(message, stamp=message.stamp + copy * span))
        log.close()
        tracemalloc.start()
        Logged(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
