"""Collecting demonstrations, training on them, and the shipped small ManiFlow."""

import json
import os
import shutil
import signal

import numpy as np
import pytest
from conftest import Toyblocks

from toyblocks_ros.errors import InputError
from toyblocks_ros.motion.following import follow
from toyblocks_ros.motion.poses import gripper_bases, poses_at
from toyblocks_ros.policies.choice import read_card
from toyblocks_ros.policies.molmo import grammar
from toyblocks_ros.policies.settings import MolmoSettings
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")
pd = pytest.importorskip("pandas")

from toyblocks_ros.learning import mini_course, train  # noqa: E402
from toyblocks_ros.learning.dataset import DataSet  # noqa: E402
from toyblocks_ros.learning.recipe import Recipe  # noqa: E402
from toyblocks_ros.learning.variation import varied  # noqa: E402
from toyblocks_ros.policies.maniflow.mini import legs, overhead  # noqa: E402

QUICK = ("--frames", "decisions", "--seed", 3)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """A word and a turn."""
    command = Toyblocks(tmp_path_factory.mktemp("collected"))
    result = command(
        "collect", "easy", "rotate-cw", "--count", 2, *QUICK, "--out", "data", "--json"
    )
    assert json.loads(result.stdout)["episodes"] == 2, result.stderr
    return command.folder / "data"


def trained(folder, **recipe):
    return train.train(folder, "cpu", train.begin(folder, Recipe(**{"batch": 8} | recipe)))


def test_collected_episodes_hold_detours_and_molmos_words(data):
    word, turn = (pd.read_parquet(path) for path in sorted(data.glob("data/*/*.parquet")))
    assert word["is_episode_successful"].iloc[-1] and not word["action.is_valid"][:-1].all()
    assert set(turn["goal.hl_reply"]) == {""} and "rotate cw" in set(turn["goal.action"])
    steps = word[word["goal.action"] != ""].drop_duplicates("goal.hl_question")
    previous = ""
    for _, row in steps.iterrows():
        command = grammar.read_reply(row["goal.hl_reply"], MolmoSettings())
        assert row["goal.hl_question"] == grammar.question(row["goal.hl_prompt"], previous, "plan")
        assert command.instruction == row["goal.action"]
        assert command.point is None or np.abs(command.point - row["goal.position"]).max() <= 1
        previous = command.words
    assert previous == "done" and " not on " in steps["goal.hl_reply"].iloc[0]


def test_the_variation_spans_upstreams_ranges(twin, blocks):
    rng = np.random.default_rng(0)
    drawn = [varied(rng, 1, *twin, blocks) for _ in range(200)]
    shifts = np.abs([c.front.pose[:3, 3] - twin[1].front.pose[:3, 3] for _, c, _ in drawn])
    edges, focals = zip(
        *((b.edge, r.intrinsics("front", 640).fx) for r, _, b in drawn), strict=True
    )
    assert 0.029 < shifts.max() <= 0.03 and np.allclose(
        [min(edges), max(edges)], [0.03, 0.05], atol=5e-4
    )
    assert np.allclose(np.ptp(np.degrees(2 * np.arctan(320 / np.array(focals)))), 6, atol=0.2)
    assert varied(rng, 0, *twin, blocks)[2].edge == blocks.edge


@pytest.mark.thorough
def test_a_killed_collection_resumes_to_the_same_data_set(toyblocks):
    options = ("collect", "pick", "--count", 21, *QUICK)
    cut = toyblocks.start(*options, "--out", "cut")
    assert cut.stderr.readline().startswith("[10/21]")
    cut.send_signal(signal.SIGKILL)
    cut.wait()
    assert "other seed" in toyblocks("collect", "--resume", "--seed", 4, "--out", "cut").stderr
    assert toyblocks("collect", "--resume", "--out", "cut").stderr.count("/21]") == 2
    assert toyblocks(*options, "--workers", 2, "--out", "whole").returncode == 0
    cut, whole = (
        {
            path.relative_to(folder): path.read_bytes()
            for path in folder.rglob("*.*")
            if path.is_file()
        }
        for folder in (toyblocks.folder / "cut", toyblocks.folder / "whole")
    )
    assert len(cut) > 63 and cut == whole


def test_a_stopped_training_resumes_to_the_same_weights(data, tmp_path, monkeypatch):
    recipe = {"data": [data, data], "shares": [3, 1], "steps": 40, "mirror": True}
    whole = trained(tmp_path / "whole", **recipe)
    assert whole.curve[-1].loss < 0.6 * whole.curve[0].loss

    def stop_midway(self, mark=train._Training._mark):
        if self._step == 26:
            raise KeyboardInterrupt
        mark(self)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(train._Training, "_mark", stop_midway)
        trained(tmp_path / "cut", **recipe)
    resumed = train.train(tmp_path / "cut", "cpu")
    assert resumed.curve == whole.curve
    first, second = (
        tmp_path / name / "checkpoints/steps_40_model.safetensors" for name in ("cut", "whole")
    )
    assert first.read_bytes() == second.read_bytes()

    further = trained(tmp_path / "more", data=[data], start=str(tmp_path / "cut"), steps=2)
    assert read_card(further.out).table_height == 0.01
    assert further.curve[0].loss < 0.6 * whole.curve[0].loss
    with pytest.raises(InputError, match="has `point` actions"):
        trained(tmp_path / "other", data=[data], start=str(tmp_path / "cut"), actions="delta")


def test_a_published_checkpoint_is_trained_further_in_its_own_layout(data, tiny_maniflow, tmp_path):
    from safetensors.torch import load_file

    from toyblocks_ros.policies.maniflow import ManiFlow

    result = trained(
        tmp_path / "mid", data=[data], start=str(tiny_maniflow), steps=2, batch=4, rate=1e-3
    )
    before, after = map(load_file, (next(tiny_maniflow.glob("checkpoints/*")), result.weights))
    assert {n: t.shape for n, t in before.items()} == {n: t.shape for n, t in after.items()}
    moved = {name: float((after[name] - before[name].float()).abs().max()) for name in before}
    assert max(moved.values()) < 0.01 and all(v > 0 for n, v in moved.items() if "attn.qkv.w" in n)
    assert not any(value for name, value in moved.items() if "language_encoder" in name)
    ManiFlow.load(tmp_path / "mid", "cpu")


def test_a_broken_data_set_is_refused_with_its_cause(data, tmp_path):
    with pytest.raises(InputError, match="no LeRobot data set"):
        DataSet(tmp_path)
    shutil.copytree(data, copy := tmp_path / "copy")
    next(copy.glob("videos/*/*/file-000.mp4")).write_bytes(b"cut")
    with pytest.raises(InputError, match=r"file-000\.mp4.*Copy the data set again"):
        trained(tmp_path / "out", data=[copy])
    table = pd.read_parquet(path := next(copy.glob("data/*/file-000.parquet")))
    table.assign(**{"action.joint_target": table["observation.state"]}).to_parquet(path)
    with pytest.raises(InputError, match=r"action\.joint_target is not 7 wide"):
        trained(tmp_path / "wide", data=[copy])


def test_bad_input_is_refused_before_torch_loads(toyblocks):
    toyblocks.write("torch.py", "raise ImportError('torch was loaded')")
    toyblocks.environment["PYTHONPATH"] += os.pathsep + str(toyblocks.folder)
    refusals = {
        "no such folder": ("nowhere", "--out", "new"),
        "no LeRobot data set": (".", "--out", "new"),
        "does not exist": (".", "--start", "nothing", "--out", "new"),
        "--share once": ("nowhere", "--share", 0, "--out", "new"),
        "already exists": ("nowhere", "--out", "."),
        "holds no recipe.json": ("--resume", "--out", "new"),
    }
    for words, arguments in refusals.items():
        result = toyblocks("train", *arguments)
        assert result.returncode == 2 and words in result.stderr
    assert not (toyblocks.folder / "new").exists()


def test_a_moved_sample_keeps_its_label_on_its_block():
    rng, count, side = np.random.default_rng(1), 40, 80
    offsets, spot = rng.uniform(-0.05, 0.05, (count, 2)), np.tile([0.5, 0.1, 0.03], (count, 1))
    grid = (np.indices((side, side)).transpose(1, 2, 0) - (side - 1) / 2) * overhead.PITCH
    blobs = np.exp(-np.square(grid - offsets[:, None, None]).sum(-1) / 0.008**2)
    images = torch.tensor(blobs[:, None].repeat(6, 1), dtype=torch.float32)
    leg = np.zeros((count, legs.ROWS, legs.COLUMNS))
    leg[..., :2] = (spot[:, :2] + offsets)[:, None]
    zeros = np.zeros(count)
    stance = overhead.Stance(leg[:, 0, :6], zeros, zeros, spot, offsets, spot)
    images, stance, leg = mini_course._moved(
        images, stance, leg, rng.choice([1, -1], count), zeros, rng
    )
    weights = images[:, 0].numpy()[..., None]
    found = (weights * grid[8:-8, 8:-8]).sum((1, 2)) / weights.sum((1, 2))
    assert np.abs(stance.spot[:, :2] + found - leg[:, -1, :2]).max() < 3e-4
    for actions in ("point", "delta", "absolute"):
        assert np.allclose(
            legs.decoded(legs.encoded(leg, stance, actions), stance, actions), leg, atol=1e-5
        )


def test_a_lean_along_the_arm_is_followed_past_the_wrists_singularity():
    kinematics, rng = Kinematics(), np.random.default_rng(2)
    for x, y in rng.uniform((0.42, -0.2), (0.52, 0.2), (6, 2)):
        heights, leans = (
            [0.04, 0.08, *[0.12] * 13, 0.08, 0.04],
            np.linspace(1.05, -1.05, 17).clip(-0.78, 0.78),
        )
        poses = np.array([(x, y, z, 0, lean, 0) for z, lean in zip(heights, leans, strict=True)])
        start = kinematics.inverse(gripper_bases(poses)[0], np.array([0, 0.3, 0, -2.2, 0, 1.6, 0]))
        path, arrives = follow(kinematics, start, poses)
        assert arrives and np.abs(poses_at(kinematics, path) - poses)[:, :3].max() < 0.015
        assert (path > fr3.LOWER).all() and (path < fr3.UPPER).all()
    assert not follow(kinematics, start, poses + np.linspace(0, 0.8, 17)[:, None] * np.eye(6)[0])[1]


def test_a_small_networks_folder_runs_as_the_shipped_card_but_on_any_table():
    shipped = read_card("maniflow-mini")
    anywhere = shipped.model_copy(update={"trained_on": None})
    assert read_card(shipped.actions.weights) == anywhere


def test_the_shipped_policy_spells_here_and_from_a_server(toyblocks):
    here = toyblocks.trial("maniflow-mini")
    assert (here.outcome, here.truth) == ("success", True) and here.actions.chunks >= 4
    shutil.rmtree(toyblocks.folder / "run")
    with toyblocks.serving("--policy", "maniflow-mini") as url:
        there = toyblocks.trial(url)
    assert (there.outcome, there.actions) == ("success", here.actions)
