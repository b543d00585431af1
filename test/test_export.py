import csv
import json
import os
import subprocess

import av
import numpy as np
import pytest
from conftest import HERE

from toyblocks_ros.exporting.export import export
from toyblocks_ros.identification.joint_logs import read_joint_log
from toyblocks_ros.robot import fr3
from toyblocks_ros.spreadsheets import write_csv
from toyblocks_ros.trials.run import Run
from toyblocks_ros.world.orientations import angles_between
from toyblocks_ros.world.scene_files import read_scenes


@pytest.fixture(scope="module")
def data_set(finished_run, tmp_path_factory):
    pytest.importorskip("pyarrow")
    export([finished_run], "lerobot", out := tmp_path_factory.mktemp("export") / "set")
    return out


def test_a_data_set_has_upstreams_columns(data_set):
    import pandas as pd

    rows = pd.read_parquet(data_set / "data/chunk-000/file-001.parquet")
    episodes = pd.read_parquet(data_set / "meta/episodes")
    assert rows["index"].tolist() == list(range(episodes["length"][0], episodes["length"].sum()))
    state, action, target = (
        np.stack(rows[name]) for name in ("observation.state", "action", "action.joint_target")
    )
    assert np.allclose((state[:, :7] + action[:, :7])[:-1], target[:-1], atol=1e-6)
    assert rows["action.is_valid"].tolist() == [True] * (len(rows) - 1) + [False]
    assert state[action[:, 7] == 1, 7].max() > 0.4 and state[0, 7] < 0.01  # Closed is the larger.
    assert set(rows["goal.action"]) == {"", "pick", "place", "done"}
    assert rows["pddl_goal"][0] == "(and (on block_c block_u))"
    for video in data_set.glob("videos/*/chunk-000/file-001.mp4"):
        with av.open(video) as film:
            assert film.streams.video[0].frames == len(rows)


def test_lerobot_itself_loads_it(data_set):
    if not (python := os.environ.get("TOYBLOCKS_LEROBOT_PYTHON")):
        pytest.skip("TOYBLOCKS_LEROBOT_PYTHON names no Python that has lerobot")
    loaded = json.loads(subprocess.check_output([python, HERE / "load_lerobot.py", data_set]))
    assert loaded["tasks"][::2] == ["stack U P", "stack C U"]
    assert (loaded["valid"][::2], loaded["targets"]) == ([True, False], [2, 7])
    assert loaded["pictures"] == [[3, 360, 640]] * 2
    assert np.allclose(loaded["state"][:7], fr3.HOME, atol=1e-3)


def test_setups_are_the_scenes_again(toyblocks, finished_run):
    assert toyblocks("export", finished_run, "--format", "SETUPS", "--out", "o").returncode == 0
    run = Run(finished_run)
    scenes = read_scenes(toyblocks.folder / "o/setups.json", run.blocks)
    for read, original in zip(scenes, run.setup.scenes.values(), strict=True):
        assert run.blocks.word(read.word) == run.blocks.word(original.word)
        for a, b in zip(*(s.lay_out(run.blocks, run.area) for s in (read, original)), strict=True):
            assert a.label == b.label and a.distance(b.position) < 0.007
            assert angles_between(a.rotations, b.rotations).min() < 0.06


def test_joints_and_videos_are_exported(finished_run, tmp_path):
    log = finished_run / "scene01_repeat1_try1.mcap"
    for form in ("csv", "mp4"):
        export([log], form, tmp_path / form)
    table, logged = read_joint_log(tmp_path / f"csv/{log.stem}.csv"), read_joint_log(log)
    assert np.allclose(
        [table.targets, table.measured], [logged.targets, logged.measured], atol=1e-6
    )
    assert "UP,success" in (tmp_path / "csv/details/trials.csv").read_text()
    with av.open(tmp_path / f"mp4/{log.stem}_wrist.mp4") as film:
        assert film.streams.video[0].frames == len(logged.times)


def test_text_is_never_a_formula(tmp_path):
    write_csv(path := tmp_path / "a.csv", ["x"], [["=1+1"], [" @cmd"], [-1.5], ['a,"b']])
    assert list(csv.reader(path.read_text().splitlines()))[1:] == [
        ["'=1+1"],
        ["' @cmd"],
        ["-1.5"],
        ['a,"b'],
    ]
