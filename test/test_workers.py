"""Sharing work among processes and on a Dask cluster, and the generalisation splits."""

import json
import multiprocessing
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import psutil
import pytest

from toyblocks_ros.nodes.in_process import run_in_process
from toyblocks_ros.report.report import write_report
from toyblocks_ros.trials.prepare import Options, prepare
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.summary import summarise
from toyblocks_ros.workers import Workers
from toyblocks_ros.world.layout import above
from toyblocks_ros.world.splits import SPLITS, split_scenes

QUIET = "{version: 1, kind: twin, video_hz: 0}"
SAME = ("scene", "repeat", "outcome", "truth", "duration_s", "steps", "layout", "log")


@pytest.fixture
def cluster(toyblocks):
    """A scheduler's address, and its two workers. They run in a folder that has none of a run."""
    distributed = pytest.importorskip("distributed")
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "n_workers": 0,
        "scheduler_port": 0,
    }
    with distributed.LocalCluster(**local, processes=True) as started, ExitStack() as stack:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", started.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        (away := toyblocks.folder / "away").mkdir()
        place = {"cwd": away, "env": toyblocks.environment | {"TMPDIR": str(away)}}
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL, **place) for _ in range(2)]
        for worker in workers:
            stack.callback(worker.wait)
            stack.callback(worker.kill)
        started.wait_for_workers(2, 60)
        yield started.scheduler_address, workers


def test_a_cluster_that_loses_a_worker_gives_each_result_once(toyblocks, cluster):
    address, workers = cluster
    options = ["skill", "pick", "--only", "1-4", "--rig", toyblocks.write("quiet.yaml", QUIET)]
    shared = toyblocks.start(*options, "--cluster", address, "--out", "run")
    while "[1/4]" not in (line := shared.stderr.readline()):
        assert line
    workers[0].kill()
    assert toyblocks.finish(shared).returncode == 0
    rig, out = str(toyblocks.folder / "quiet.yaml"), toyblocks.folder / "alone"
    run_in_process(prepare(Options(skill="pick", only="1-4", rig=rig, out=out)))
    there, here = (
        sorted([each[key] for key in SAME] for each in toyblocks.trials(out))
        for out in ("run", "alone")
    )
    assert len(there) == len([*toyblocks.folder.glob("run/*.mcap")]) == 4 and there == here

    logs = [f"run/{row[-1]}" for row in there[:2]]
    alone = toyblocks("replay", *logs, "--json")
    away = toyblocks("replay", *logs, "--json", "--cluster", address, "--no-video", "--out", "page")
    assert json.loads(away.stdout) == json.loads(alone.stdout)
    assert len([*toyblocks.folder.glob("page/*.png")]) == 2


def test_a_killed_run_leaves_no_worker_and_loses_no_finished_trial(toyblocks):
    rig = toyblocks.write("quiet.yaml", QUIET)
    run = toyblocks.start("skill", "pick", "--rig", rig, "--workers", 2, "--out", "run")
    while "[ 1/30]" not in (line := run.stderr.readline()):
        assert line
    children = psutil.Process(run.pid).children()
    run.kill()
    _, alive = psutil.wait_procs(children, 10)
    assert children and all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
    assert len(Run(toyblocks.folder / "run").pending()) <= 29


def test_leaving_the_workers_in_mid_result_does_not_hang():
    results = Workers(2).each(bytes, [50_000_000] * 20)
    assert len(next(results)) == 50_000_000
    results.close()
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("split", SPLITS)
def test_each_side_of_a_split_keeps_to_its_region(split, blocks, area):
    skills = ["stack", "unstack", "flip left", "rotate cw"]
    scenes = split_scenes(split, skills, range(1, 7), 5, blocks, area)
    assert len(scenes) == 24
    for number, scene in scenes.items():
        cubes, task = {c.label: c for c in scene.lay_out(blocks, area)}, scene.task
        places = [cubes[name].position[:2] for name in (task.block, task.on) if name]
        places = np.array(places + [(task.x, task.y)] * (task.x is not None))
        away = np.abs(places - (0.55, 0)).max(axis=1)
        tallest = 1 + max(len(above(c, [*cubes.values()], area.edge)) for c in cubes.values())
        top = {"stack": (task.on, 2), "unstack": (task.block, 1)}.get(task.skill)
        height = area.level(cubes[top[0]].position) + top[1] if top else tallest
        holds = {
            "left": (places[:, 1] < 0).all(),
            "right": (places[:, 1] > 0).all(),
            "inner": (away < 0.1).all(),
            "outer": (away > 0.13).all(),
            "low": height in (2, 3),
            "high": height in (4, 5),
        }
        assert scene.side.shifted == (number % 2 == 0) and holds[SPLITS[split][scene.side.shifted]]


def test_the_report_sets_in_region_beside_shifted(toyblocks):
    rig = str(toyblocks.folder / toyblocks.write("quiet.yaml", QUIET))
    card = str(toyblocks.folder / toyblocks.card("planner", "faulty_policies:LeftHanded"))
    options = {"skill": "pick", "scenes": "Left-to-Right", "out": toyblocks.folder / "run"}
    run_in_process(run := prepare(Options(rig=rig, policy=card, only="2-3", **options)))
    assert not prepare(Options(resume=True, **options)).pending()
    assert {side: (r.successes, r.trials) for side, r in summarise(run).sides.items()} == {
        "in region": (1, 1),
        "shifted": (0, 1),
    }
    report = write_report([str(run.folder)], out := toyblocks.folder / "report")
    (shift,) = report.groups[0].shifts
    assert (shift.in_region.successes, shift.shifted.trials, shift.interval[0]) == (1, 1, -1)
    assert "In region, and shifted" in (out / "report.html").read_text()
