import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import pexpect
import psutil
import pytest
import yaml

from toyblocks_ros.drivers.franka import FrankaArm
from toyblocks_ros.drivers.robotiq import RobotiqGripper
from toyblocks_ros.motion.paths import trace
from toyblocks_ros.motion.poses import pose_at
from toyblocks_ros.nodes.in_process import run_in_process
from toyblocks_ros.nodes.processes import dds_environment
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.clock import sleep_until
from toyblocks_ros.robot.controller import Controller
from toyblocks_ros.robot.devices import Trajectory
from toyblocks_ros.robot.envelope import Envelope
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.shipped import locate
from toyblocks_ros.trials.log import read_log
from toyblocks_ros.trials.prepare import Options, load_rig, prepare
from toyblocks_ros.trials.setup import work_area
from toyblocks_ros.twin.emulator.process import emulator_process
from toyblocks_ros.world.blocks import BlockSet

HERE = Path(__file__).parent

# ROS stays on loopback here too, and has to load before pyrealsense2, which has its own Fast DDS.
_SHELL = dict(os.environ)
os.environ.update(dds_environment())
with suppress(ImportError):
    import rclpy  # noqa: F401

SHORT_SCENE = """
  - word: {word}
    time_limit: {limit}
    blocks:
      - {{block: C, x: 0.50, y: -0.12, yaw_deg: 10}}
      - {{block: U, x: 0.48, y: 0.00, yaw_deg: -15}}
      - {{block: P, x: 0.52, y: 0.12}}
      - {{block: red, x: 0.58, y: 0.22}}
"""


class Toyblocks:
    """The real command, in a folder of its own, with the test policies on its path."""

    def __init__(self, folder):
        self.folder = folder
        path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
        self.environment = _SHELL | {
            "PYTHONPATH": path,
            "XDG_STATE_HOME": str(folder / "state"),
        }

    def start(self, *arguments):
        command = [sys.executable, "-m", "toyblocks_ros", *map(str, arguments)]
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

    def __call__(self, *arguments):
        return self.finish(self.start(*arguments))

    def finish(self, process):
        out, err = process.communicate(timeout=300)
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def spell(self, *arguments, out="run"):
        """The summary of a run that has to end well."""
        result = self("spell", *arguments, "--out", out, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def trials(self, out="run"):
        lines = (self.folder / out / "trials.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def scenes(self, *words, limit=60):
        """A file of roomy scenes with C, U, P and a red bystander."""
        body = "".join(SHORT_SCENE.format(word=word, limit=limit) for word in words)
        return self.write("scenes.yaml", f"version: 1\nscenes:{body}")

    def card(self, high_level, low_level="skills"):
        return self.write(
            "card.yaml", f"{{version: 1, high_level: '{high_level}', low_level: '{low_level}'}}"
        )

    def variant(self, shipped, **changes):
        """A shipped card with some keys, or keys of its sections, changed."""
        card = yaml.safe_load(locate("policy", shipped).read_text())
        for key, value in changes.items():
            card[key] = card.get(key, {}) | value if isinstance(value, dict) else value
        return str(self.folder / self.write("card.yaml", json.dumps(card)))

    def prepare(self, policy, word="UP", limit=60):
        """A run of one short scene with no video, made without starting a process."""
        rig = self.write("quiet.yaml", "{version: 1, kind: twin, video_hz: 0}")
        files = {"rig": rig, "scenes": self.scenes(word, limit=limit)}
        paths = {key: str(self.folder / name) for key, name in files.items()}
        return prepare(Options(policy=str(policy), out=self.folder / "run", **paths))

    def drill(self, skill, out="run", policy=None, seed=0, **twin):
        """The log of one skill trial with no video, on a twin with those settings."""
        rig = {"version": 1, "kind": "twin", "video_hz": 0, "twin": twin}
        files = {"rig": self.write("drill.yaml", json.dumps(rig)), "scenes": self.scenes("UP")}
        paths = {key: str(self.folder / name) for key, name in files.items()}
        options = Options(skill=skill, policy=policy, seed=seed, out=self.folder / out, **paths)
        run_in_process(run := prepare(options))
        return run.folder / run.verdicts()[-1].log

    def trial(self, *arguments, **options):
        """That run's last verdict."""
        run_in_process(run := self.prepare(*arguments, **options))
        return run.verdicts()[-1]

    def logged(self, verdict, topic):
        return [each for _, each in read_log(self.folder / "run" / verdict.log, [topic])]

    @contextmanager
    def serving(self, *arguments):
        """The URL of a `toyblocks serve`, which has to end cleanly on Ctrl-C."""
        server = self.start("serve", "--port", 0, "--json", *arguments)
        try:
            line = server.stdout.readline()
            assert line, server.communicate()
            yield json.loads(line)["url"]
        finally:
            server.send_signal(signal.SIGINT)
        assert self.finish(server).returncode == 0

    def wait_for_log(self, process, name, size=2_000_000):
        """Until a trial is well under way: its log has grown past the first looks."""
        path, deadline = self.folder / "run" / name, time.monotonic() + 120
        while not path.exists() or path.stat().st_size < size:
            assert process.poll() is None, process.communicate()
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def nodes(self):
        """The live node processes of this folder's runs, by name."""
        found = {}
        for process in psutil.process_iter(["cmdline"]):
            words = process.info["cmdline"] or []
            if "toyblocks_ros.nodes" in words and any(str(self.folder) in word for word in words):
                found[words[words.index("toyblocks_ros.nodes") + 1]] = process
        return found


@pytest.fixture
def toyblocks(tmp_path):
    command = Toyblocks(tmp_path)
    yield command
    for process in command.nodes().values():
        process.kill()


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """Two short trials, run in process."""
    command = Toyblocks(tmp_path_factory.mktemp("finished"))
    command.spell("--scenes", command.scenes("UP", "CU"), "--in-process", "--seed", 5)
    return command.folder / "run"


@pytest.fixture(scope="session")
def blocks():
    return BlockSet.load(locate("blocks", "toyblocks"))


@pytest.fixture(scope="session")
def twin():
    return load_rig("twin")


@pytest.fixture(scope="session")
def area(twin, blocks):
    return work_area(*twin, blocks.edge)


class Bench:
    """A controller under a lease, ticked by hand. `advance` lets a tick pass and says the time."""

    def __init__(self, rig, arm, gripper, advance):
        self.arm, self.gripper, self.advance = arm, gripper, advance
        self.controller = Controller(arm, gripper, Envelope(rig.table, rig.guard, 0.04), rig.guard)
        self.controller.recover()
        self.controller.grant("mine")
        self.now, self.states = advance(), []
        self.run(1)

    def send(self, positions, lease="mine", period=fr3.TICK):
        times = np.arange(1, len(positions) + 1) * period
        self.controller.submit(Trajectory(self.now, lease, times, np.array(positions)), self.now)

    def run(self, ticks):
        """The commands of that many ticks."""
        commands = []
        for _ in range(ticks):
            self.now = self.advance()
            self.states.append(self.controller.measure(self.now))
            commands.append(self.controller.command(self.states[-1]).position)
        self.commanded = commands[-1]
        return np.array(commands)

    def follow(self, *poses, width=fr3.OPEN):
        """Move slowly along straight legs between gripper poses."""
        kinematics = Kinematics()
        path = trace(
            kinematics, self.commanded, np.array([pose_at(kinematics, self.commanded), *poses]), 0
        )
        self.send(np.column_stack([path, np.full(len(path), width)]), period=2 * fr3.TICK)
        self.run(2 * len(path) + 8)


@pytest.fixture(scope="session")
def bench_of():
    return Bench


@pytest.fixture
def emulator(tmp_path):
    """A running `toyblocks emulate`, whose rig file is `emulator.yaml`."""
    for module in ("franky", "pymodbus", "pyrealsense2"):
        pytest.importorskip(module)
    with emulator_process(out=tmp_path / "emulator.yaml") as link:
        yield link


@pytest.fixture
def emulated_bench(emulator, twin):
    def advance():
        now = (emulator.now() // fr3.TICK + 1) * fr3.TICK
        assert sleep_until(emulator, now, at_most=5)
        return now

    devices = emulator.devices
    with (
        closing(FrankaArm(devices.arm, emulator, twin[0].guard.pressing_force)) as arm,
        closing(RobotiqGripper(devices.gripper, emulator)) as gripper,
    ):
        yield Bench(twin[0], arm, gripper, advance)


@pytest.fixture(scope="session")
def test_data():
    folder = Path(os.environ.get("TOYBLOCKS_TEST_DATA", ""))
    if not (folder / "real-blocks").is_dir():
        pytest.skip("TOYBLOCKS_TEST_DATA names no folder of recorded data")
    return folder


@pytest.fixture(scope="session")
def tiny_maniflow(test_data, tmp_path_factory):
    """A checkpoint folder in the published layout, with the tiny golden case's weights."""
    pytest.importorskip("transformers")
    import golden

    return golden.build(test_data / "maniflow-golden/tiny", tmp_path_factory.mktemp("maniflow"))


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name != "test_tutorial.py")  # The longest goes first.
    for item in items:
        if "emulator" in item.fixturenames:
            item.add_marker(pytest.mark.alone)


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with playwright.sync_playwright() as driver:
        quiet = ["--disable-background-networking", "--disable-gpu"]
        yield (started := driver.chromium.launch(executable_path=chromium, args=quiet))
        started.close()


@pytest.fixture
def page(browser):
    """A script that fails, or a dialog, fails the test."""
    page, errors = browser.new_page(viewport={"width": 1366, "height": 768}), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: errors.append(dialog))
    yield page
    page.close()
    assert not errors


@pytest.fixture
def terminal(toyblocks):
    """Starts the command on a terminal of its own."""
    started = []

    def start(*arguments):
        command = ["-m", "toyblocks_ros", *map(str, arguments)]
        place = {"cwd": toyblocks.folder, "env": toyblocks.environment}
        started.append(
            pexpect.spawn(sys.executable, command, timeout=90, encoding="utf-8", **place)
        )
        return started[-1]

    yield start
    for each in started:
        each.close(force=True)
