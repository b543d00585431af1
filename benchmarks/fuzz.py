"""Spoiled inputs for every parser: how many it reads, how many it refuses, and any other error.

An input gets 5 s and 2 GB. Those that fail are kept, and so is the last if the process dies.
"""

import argparse
import faulthandler
import resource
import shutil
import sys
import tempfile
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from fuzzing import fuzz, parsers

if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("names", nargs="*", help="parsers; all by default")
    options.add_argument("--seed", type=int, default=1)
    options.add_argument("--count", type=int, default=2000, help="inputs for each parser")
    given = options.parse_args()
    faulthandler.enable()
    folder, tried, failed = Path(tempfile.mkdtemp(prefix="fuzz-")), 0, 0
    every = parsers(folder)
    print(f"{'parser':22}{'inputs':>8}{'read':>8}{'refused':>8}{'errors':>8}")
    for name in given.names or every:
        most = psutil.Process().memory_info().vms + 2 * 10**9
        resource.setrlimit(resource.RLIMIT_AS, (most, resource.getrlimit(resource.RLIMIT_AS)[1]))
        with redirect_stderr(StringIO()):
            tally, errors = fuzz(every[name], given.seed, given.count)
        print(f"{name:22}{given.count:8}{tally['read']:8}{tally['refused']:8}{len(errors):8}")
        kinds = {(said[:12], said[-12:]): (said, data) for said, data in errors}
        for number, (said, data) in enumerate(list(kinds.values())[:8]):
            (kept := folder / f"failed-{number}-{every[name].path.name}").write_bytes(data)
            print(f"  {kept}: {said[:100] + said[100:][-100:]!a}")
        sys.stdout.flush()
        tried, failed = tried + given.count, failed + len(errors)
    print(f"{tried} inputs, {failed} unforeseen errors")
    if failed:
        sys.exit(1)
    shutil.rmtree(folder)
