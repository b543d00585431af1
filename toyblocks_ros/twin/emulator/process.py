"""Running `toyblocks emulate` for the length of a `with` block."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.twin.emulator.link import Link, folder_for


@contextmanager
def emulator_process(rig: Path | str = "emulated", out: Path | None = None) -> Iterator[Link]:
    """`out` is where its rig file goes, if that is wanted."""
    with tempfile.TemporaryDirectory() as scratch:
        out = out or Path(scratch) / "rig.yaml"
        command = [sys.executable, "-P", "-m", "toyblocks_ros", "emulate", "--json"]
        command += [f"--rig={rig}", f"--out={out}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                if not process.stdout or not process.stdout.readline():
                    raise ToyblocksError("the emulator did not start")
                yield Link(folder_for(out))
            finally:
                process.terminate()
