"""Wall time through each interface, on a usual input and on one ten times its size.

With --against, each case is also run under that git revision, directly after.
"""

import argparse
import asyncio
import io
import json
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tarfile
import time
from contextlib import closing
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from websockets.sync.client import connect

from toyblocks_ros.policies.wire.client import Socket
from toyblocks_ros.robot import fr3
from toyblocks_ros.shipped import ROOT, locate
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import Trial
from toyblocks_ros.world.blocks import BlockSet

sys.path.append(str(ROOT / "test"))
from conftest import Toyblocks
from test_block_sets import photograph

READ = """
import sys, pathlib
from toyblocks_ros.trials.log import read_log
for path in pathlib.Path(sys.argv[1]).glob("*.mcap"):
    assert sum(1 for _ in read_log(path))
"""
_names = map("out{}".format, count())


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def command(line, status=0):
    """`{}` in it stands for the size, and OUT for a new name."""

    def once(toyblocks, size):
        result = toyblocks(*line.replace("OUT", next(_names)).format(size).split())
        assert result.returncode == status, result.stderr

    def best(toyblocks, size):
        first = timed(work := partial(once, toyblocks, size))
        return min(first, timed(work), timed(work)) if first < 1.5 else first

    return best


def program(toyblocks, *words):
    place = {"cwd": toyblocks.folder, "env": toyblocks.environment, "capture_output": True}
    return timed(lambda: subprocess.run(words, check=True, **place))


def launch(toyblocks, size):
    settings = "scenes:=scenes30.yaml", f"only:=1-{size}", f"out:={next(_names)}"
    return program(toyblocks, "ros2", "launch", ROOT / "launch/spell.launch.py", *settings)


def python(toyblocks, size):
    return program(toyblocks, sys.executable, "-c", READ, f"run{size}")


def websocket(toyblocks, size):
    rng = np.random.default_rng(0)
    frames = rng.integers(256, size=(2, 360, 640, 3), dtype=np.uint8)
    request = dict(zip(("front_rgb", "gripper_rgb"), frames, strict=True))
    request |= {"agent_pos": np.array([*fr3.HOME[:7], 0, -1]), "task_name": "pick"}
    request |= {"point": np.array([320, 200])}
    with toyblocks.serving("--policy", "maniflow-mini") as url, closing(Socket(url)) as server:
        return timed(lambda: [server.infer(request, 5) for _ in range(size)])


def mcp(toyblocks, size):
    """From the start of the server until it has given that many images."""
    from test_mcp import connected

    async def look():
        began = time.perf_counter()
        async with connected(toyblocks, "--only", 1, "--out", next(_names)) as call:
            await call("get_task")
            for _ in range(size):
                await call("get_image_observation")
            return time.perf_counter() - began

    return asyncio.run(look())


def console(toyblocks, size):
    """From connecting until the results are there, and then a trial's picture."""
    server = toyblocks.start("review", f"run{size}", "--console")
    url = re.search(r"http://\S+", server.stderr.readline())[0]

    def until(line, key):
        while key not in (news := json.loads(line.recv())):
            line.send('{"do": "taken"}')
        line.send('{"do": "taken"}')
        return news[key]

    def look():
        with connect(url.replace("http", "ws").replace("/?", "/socket?"), proxy=None) as line:
            line.send(json.dumps({"do": "show", "trial": until(line, "results")["rows"][0]["id"]}))
            assert until(line, "picture")

    seconds = statistics.median(timed(look) for _ in range(3))
    server.send_signal(signal.SIGINT)
    toyblocks.finish(server)
    return seconds


def refusal(line):
    return command(line, status=2), None, ""


SPELL = "spell --scenes scenes30.yaml --only 1-{} --out OUT"
CASES = {
    "--help": (command("--help"), None, ""),
    "refuse a word": refusal("spell C?T"),
    "refuse a rig file": refusal("spell --rig typo.yaml"),
    "refuse a scene file": refusal("spell --scenes typo.yaml"),
    "refuse a card": refusal("spell --policy typo.yaml"),
    "refuse a layout": refusal("spell --scenes far.yaml"),
    "refuse a log": refusal("replay nothing"),
    "refuse a run": refusal("report photos3 --out OUT"),
    "refuse views": refusal("calibrate solve typo.yaml --mount fixed"),
    "refuse training data": refusal("train nothing --out OUT"),
    "doctor": (command("doctor"), None, ""),
    "scenes generate": (command("scenes generate --count {} --out OUT"), 30, "scenes"),
    "blocks enroll": (command("blocks enroll photos{} --out OUT"), 3, "blocks"),
    "calibrate solve": (command("calibrate solve views{} --mount wrist"), 20, "views"),
    "spell": (command(SPELL), 1, "trials"),
    "spell --in-process": (command(f"{SPELL} --in-process"), 1, "trials"),
    "ros2 launch": (launch, 1, "trials"),
    "review": (command("review run{}"), 30, "trials"),
    "report": (command("report run{} --out OUT"), 30, "trials"),
    "replay": (command("replay run{}"), 1, "logs"),
    "replay --out": (command("replay run{} --out OUT"), 1, "logs"),
    "identify": (command("identify run{} --out OUT.yaml"), 1, "logs"),
    "export csv": (command("export run{} --format csv --out OUT"), 1, "logs"),
    "export lerobot": (command("export run{} --format lerobot --out OUT"), 1, "logs"),
    "score policy": (command("score policy run{}"), 1, "logs"),
    "Python: read_log": (python, 1, "logs"),
    "WebSocket": (websocket, 10, "chunks"),
    "MCP": (mcp, 1, "looks"),
    "console": (console, 30, "trials"),
}


def repeat_run(source, folder, trials):
    """A run of that many trials, whose logs are links to the source's."""
    shutil.copytree(source.folder, folder, ignore=shutil.ignore_patterns("*.mcap"))
    with (folder / "trials.jsonl").open("w") as lines:
        for repeat, verdict in zip(range(1, trials + 1), cycle(source.listed())):
            trial = f"{Trial(verdict.scene, repeat).name}_try1"
            (folder / f"{trial}.mcap").symlink_to(source.folder / verdict.log)
            changes = {"id": trial, "log": f"{trial}.mcap", "repeat": repeat}
            print(verdict.model_copy(update=changes).model_dump_json(), file=lines)


def make_inputs(toyblocks, seed):
    folder = toyblocks.folder
    toyblocks("scenes", "generate", "--seed", seed, "--out", "scenes30.yaml")
    toyblocks.spell("--scenes", "scenes30.yaml", "--only", "1-10", "--workers", 2, out="run10")
    for trials in (1, 30, 300):
        repeat_run(Run(folder / "run10"), folder / f"run{trials}", trials)
    toyblocks("calibrate", "run", "--seed", seed, "--in-process", "--out", "sweep")
    blocks = BlockSet.load(locate("blocks", "toyblocks"))
    for times in (1, 10):
        photograph(folder / f"photos{3 * times}", blocks, list(blocks.by_label)[: 3 * times])
        views = shutil.copytree(folder / "sweep/wrist", folder / f"views{20 * times}") / "views.csv"
        head, *rows = views.read_text().splitlines(keepends=True)
        views.write_text("".join([head, *islice(cycle(rows), 20 * times)]))
    toyblocks.write("typo.yaml", "{version: 1, knid: twin}")
    far = "[{block: U, x: 0.9, y: 0}, {block: P, x: 0.5, y: 0}]"
    toyblocks.write("far.yaml", f"{{version: 1, scenes: [{{word: UP, blocks: {far}}}]}}")


def under(revision, folder):
    """The command as that revision has it."""
    packed = subprocess.run(["git", "archive", revision], cwd=ROOT, check=True, capture_output=True)
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as archive:
        archive.extractall(folder / revision, filter="data")
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / revision], check=True)
    other = Toyblocks(folder)
    other.environment["PYTHONPATH"] = str(folder / revision)
    return other


def main(args, folder):
    folder.mkdir(exist_ok=True)
    for old in folder.glob("out*"):
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    sides = [Toyblocks(folder), *([under(args.against, folder)] if args.against else [])]
    if not (folder / "far.yaml").exists():
        make_inputs(sides[-1], args.seed)  # By the older code, whose runs both can read.
    print("Seconds" + f", with those of {args.against} in brackets" * bool(args.against))
    for name, (case, usual, unit) in CASES.items():
        if not re.search(args.only, name) or (case is launch and not shutil.which("ros2")):
            continue
        cells = []
        for size in (usual, 10 * usual) if usual else (None,):
            now, *before = (case(side, size) for side in sides)
            figures = f"{now:6.2f}" + "".join(f" ({each:.2f})" for each in before)
            cells.append(f"{f'{size} {unit}' if size else '':>12} {figures:<15}")
        print(f"{name:<21}", *cells, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="REVISION")
    parser.add_argument("--only", default="", help="a pattern for the cases' names")
    parser.add_argument("--seed", type=int, default=2045)
    parser.add_argument("--inputs", type=Path, help="a folder that keeps them for the next time")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        main(args, (args.inputs or Path(scratch)).resolve())
