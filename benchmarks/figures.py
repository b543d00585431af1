"""Every figure, measured afresh, beside its baseline: its section of docs/measurements.md.

That has the recorded figure and any peer's. All take most of a day on two cores, so name some.
Real data are found through TOYBLOCKS_TEST_DATA.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
# `bench` runs a script of this folder, and `rate` prints the last lines of a run's table.
PRELUDE = """
set -eo pipefail
bench() { python "$ROOT/benchmarks/$1.py" "${@:2}"; }
rate() { toyblocks "$@" | grep -E ' of [0-9]+'; }
scenes() { toyblocks scenes generate --out "$1.yaml" --seed "${@:2}"; }
generated() { scenes "$@" && rate spell --scenes "$1.yaml" --seed "$2" --workers 2; }
"""
COMMANDS = {
    "Spelling": """
        rate spell
        rate spell --rig emulated
        generated easy 2040 --count 200
        generated medium 2032 --count 200 --level medium
        generated hard 2032 --count 200 --level hard
        generated infeasible 2035 --count 100 --level hard --infeasible 0.5
        generated held_out 2035 --count 100 --level hard --use held_out
        scenes enrolled 2035 --count 100 --level hard && bench enrolled enrolled.yaml --seed 2035
    """,
    "Skills": """
        scenes skills 2032 --count 150
        rate skill all --scenes skills.yaml --only 1-102 --seed 2032 --workers 2
        rate skill unstack --scenes skills.yaml --only 103-130 --seed 2032 --workers 2
    """,
    "Resetting and judging": """
        rate spell --reset robot --repeats 10 --policy "$ROOT/test/erratic.yaml" --seed 2034 --out a
        bench reset a
        rate skill all --reset robot --only 1-12 --seed 2034 --out b
        bench reset b
        bench judge --seed 2034
    """,
    "Replay": """
        bench replay --seed 2036
        bench replay --seed 2039 --rig emulated --scenes 2 --part held_out
        bench droid
        toyblocks score trajectories --pairs 8 --seed 2037 --out set
        toyblocks score world-model set --model still
        toyblocks score world-model set --model twin
    """,
    "Reports": """
        bench inference --seed 2038
        rate skill stack --workers 2 --out stacks && bench report stacks
    """,
    "Perception": "bench perception --seed 2028",
    "Calibration": """
        toyblocks calibrate solve "$TOYBLOCKS_TEST_DATA/fr3-eye-to-hand" --mount fixed
        bench calibration --first-seed 1000 --drift-seed 2001
    """,
    "Learned policies": """
        bench maniflow
        bench schedule --scenes 20 --seed 2030
    """,
    "`maniflow-mini`": "bench mini skills thirty emulated",
    "Generalisation": "bench generalisation",
    "Agents": "bench agent",
    "Speed": """
        bench speed
        bench workers
    """,
    "Each interface": "bench timing",
    "Endurance": """
        bench endurance soak
        bench endurance kills --longest 7 --seed 2047
    """,
    "Fuzzing": "bench fuzz --seed 4",
    "The guard": "bench guard --seed 2046 --count 30000",
    "The command period": "bench period",
}


def main():
    page = (ROOT / "docs/measurements.md").read_text()
    recorded = dict(re.findall(r"^## (.+?)\n(.*?)(?=^## |\Z)", page, re.DOTALL | re.MULTILINE))
    assert recorded.keys() == COMMANDS.keys(), recorded.keys() ^ COMMANDS.keys()
    parser = argparse.ArgumentParser(description=__doc__, epilog=", ".join(COMMANDS))
    parser.add_argument("sections", nargs="*", help="any part of a section's name")
    named = [each.lower() for each in parser.parse_args().sections] or [""]
    if unknown := [each for each in named if each not in "\n".join(COMMANDS).lower()]:
        parser.error(f"no section is called '{unknown[0]}'. Choose from: {parser.epilog}")
    environment = os.environ | {
        "ROOT": str(ROOT),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "test")]),
    }
    failed = []
    for name in (name for name in COMMANDS if any(each in name.lower() for each in named)):
        print(f"# {name}, now\n", flush=True)
        with TemporaryDirectory() as scratch:
            shell = ["bash", "-c", PRELUDE + COMMANDS[name]]
            failed += [name] * bool(subprocess.call(shell, cwd=scratch, env=environment))
        print(f"\n# {name}, as recorded\n{recorded[name]}", flush=True)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
