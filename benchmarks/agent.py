"""A scripted agent, which has only the MCP tools and their images, on generated scenes.

This shows that the tools suffice. It says nothing of any model. Run it with PYTHONPATH=test.
"""

import argparse
import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from conftest import Toyblocks
from scripted_agent import ScriptedAgent
from test_mcp import ToolError, own_run

from toyblocks_ros.trials.run import Run

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--level", default="hard")
parser.add_argument("--count", type=int, default=6)
parser.add_argument("--seed", type=int, default=2043)
args = parser.parse_args()


async def work(toyblocks):
    async with own_run(toyblocks, "scenes.yaml") as call:
        run = Run(toyblocks.folder / "run")
        for _ in range(args.count):
            try:
                await ScriptedAgent(call, run.blocks, run.area).do_task()
            except (ToolError, AssertionError) as error:
                print(f"The script is stuck: {error}")
                if "has been ended" not in str(error):
                    await call("finish", result="done")


with TemporaryDirectory() as name:
    toyblocks = Toyblocks(Path(name))
    options = "--level", args.level, "--count", args.count, "--seed", args.seed
    toyblocks("scenes", "generate", *options, "--infeasible", 0.2, "--out", "scenes.yaml")
    asyncio.run(work(toyblocks))
    for each in toyblocks.trials():
        print(*(each[key] for key in ("word", "ended", "outcome", "cause", "turns", "tool_calls")))
