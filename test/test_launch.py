"""The real `ros2 launch`, after a real `colcon build`."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

pytest.importorskip("launch_ros")
pytestmark = pytest.mark.skipif(
    not (shutil.which("colcon") and shutil.which("ros2")), reason="needs colcon and ros2"
)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    checkout = Path(__file__).resolve().parents[1]
    subprocess.run(["colcon", "build", "--paths", checkout], cwd=folder, check=True)
    return folder


@pytest.fixture
def launch(workspace, toyblocks):
    def start(*arguments, file="spell"):
        script = 'source "$0/install/setup.bash" && exec ros2 launch toyblocks_ros "$@"'
        return subprocess.Popen(
            ["bash", "-c", script, workspace, f"{file}.launch.py", *arguments],
            cwd=toyblocks.folder,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

    return start


def test_scene_one_reaches_a_verdict(toyblocks, launch):
    result = toyblocks.finish(launch("only:=1", "out:=run"))
    assert result.returncode == 0
    assert "1 of 1 succeeded" in result.stdout
    assert [trial["truth"] for trial in toyblocks.trials()] == [True]
    assert not toyblocks.nodes()


def test_skills_are_launched(toyblocks, launch):
    result = toyblocks.finish(launch("skill:=rotate", "only:=1", "out:=run", file="skills"))
    assert (result.returncode, "2 of 2 succeeded" in result.stdout) == (0, True)


def test_a_replay_is_launched(toyblocks, launch, finished_run):
    result = toyblocks.finish(launch(f"log:={finished_run}", "out:=page", file="replay"))
    assert (result.returncode, "2 of 2" in result.stdout) == (0, True)
    assert (toyblocks.folder / "page/index.html").exists()


def test_a_sweep_is_launched(toyblocks, launch):
    assert toyblocks.finish(launch("out:=sweep", file="calibrate")).returncode == 0
    assert (toyblocks.folder / "sweep/calibration.yaml").exists()


@pytest.mark.parametrize("victim", ["ctrl-c", "control"])
def test_a_stopped_launch_resumes(toyblocks, launch, victim):
    process = launch(f"scenes:={toyblocks.scenes('UP')}", "out:=run")
    toyblocks.wait_for_log(process, "scene01_repeat1_try1.mcap")
    if victim == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        toyblocks.nodes()[victim].kill()
    assert toyblocks.finish(process).returncode != 0
    assert not toyblocks.nodes()
    assert toyblocks.finish(launch("resume:=true", "out:=run")).returncode == 0
    assert [trial["outcome"] for trial in toyblocks.trials()] == ["interrupted", "success"]


@pytest.mark.parametrize(
    ("argument", "fix"), [("sceens:=x", "'scenes'"), ("word:=C?T", "no block '?'")]
)
def test_bad_arguments_are_refused(toyblocks, launch, argument, fix):
    result = toyblocks.finish(launch(argument, "out:=run"))
    assert result.returncode != 0
    assert fix in result.stdout + result.stderr
    assert not (toyblocks.folder / "run").exists()
