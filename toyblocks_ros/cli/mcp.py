"""`toyblocks mcp`."""

import os
import signal
import sys
import threading
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from toyblocks_ros.cli import spell
from toyblocks_ros.cli.options import NAME_OR_FILE, BlocksOption, RigOption, ScenesOption
from toyblocks_ros.errors import InputError, ToyblocksError
from toyblocks_ros.extras import require


def mcp(
    rig: RigOption = None,
    policy: Annotated[
        str | None,
        Option(metavar=NAME_OR_FILE, help="The card whose low level moves the arm. [default: mcp]"),
    ] = None,
    scenes: ScenesOption = None,
    blocks: BlocksOption = None,
    only: spell.OnlyOption = None,
    repeats: spell.RepeatsOption = None,
    seed: spell.SeedOption = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="A new folder. [default: ~/.local/state/toyblocks_ros/runs/…]"),
    ] = None,
    resume: spell.ResumeOption = False,
    practice: spell.PracticeOption = False,
    join: Annotated[
        Path | None, Option(metavar="RUN", help="Work a run that an operator has started.")
    ] = None,
) -> None:
    """Offer the skills as tools to an MCP client, on standard input and output."""
    chosen = {name: value for name, value in locals().items() if name != "join"}
    require("agent", "mcp")
    if join is None:
        _own_run(**chosen)
    elif given := [
        name for name, value in chosen.items() if value is not None and value is not False
    ]:
        raise InputError(f"the run that is joined has its own settings. Leave out --{given[0]}.")
    else:
        _join(join.resolve())


def _join(folder: Path) -> None:
    from toyblocks_ros.trials.run import Run

    if not (run := Run(folder)).setup.over_mcp:
        raise InputError(f"{folder} is no run for an MCP client. Start it with --policy mcp.")
    from toyblocks_ros.agent.server import Tools

    Tools(run, lambda: True).serve()


def _own_run(policy: str | None, **chosen: Any) -> None:
    """The server has a thread of its own, since only the main one is told of signals."""
    from toyblocks_ros import outputs
    from toyblocks_ros.nodes.stopping import Stop
    from toyblocks_ros.trials.prepare import load_rig
    from toyblocks_ros.trials.run import Run
    from toyblocks_ros.workers import ALONE

    # By default not in the client's own folder, since a run holds each scene's answer.
    chosen["out"] = chosen["out"] or outputs.dated(str(outputs.state_folder() / "runs"))
    chosen["resume"] &= chosen["out"].exists()  # A client's command is the same at every start.
    resumed = Run(chosen["out"]).rig if chosen["resume"] else None
    through_ros = (resumed or load_rig(chosen["rig"])[0]).kind != "twin"
    named = [policy] if policy else None if resumed else ["mcp"]
    with redirect_stdout(sys.stderr):
        run = spell.begin(through_ros, policy=named, over_mcp=True, **chosen)
    from toyblocks_ros.agent.server import Tools

    opened, over, left = threading.Event(), threading.Event(), threading.Event()

    def serve() -> None:
        try:
            Tools(run, lambda: not over.is_set()).serve(opened.set)
        finally:
            opened.set()
            left.set()
            if not over.is_set() and run.unfinished(run.listed()):
                Stop(run.folder).blame("the MCP client has left")
                os.kill(os.getpid(), signal.SIGINT)  # This brakes the arm, and closes the log.

    threading.Thread(target=serve, daemon=True).start()
    try:
        opened.wait()
        with redirect_stdout(sys.stderr):
            spell.carry_out(run, through_ros, ALONE, json=False)
    except KeyboardInterrupt:
        raise ToyblocksError(f"{Stop(run.folder).cause} before the first trial") from None
    except ToyblocksError:
        over.set()
        left.wait(1)  # For the call under way to be told.
        raise
    over.set()
    left.wait()
