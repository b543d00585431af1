"""`toyblocks review` and `toyblocks regrade`."""

import json as json_module
import shlex
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from toyblocks_ros.cli.options import JsonOption, existing

RunArgument = Annotated[Path, existing("A run's folder.", "RUN")]


def review(
    folder: RunArgument,
    console: Annotated[bool, Option("--console", help="Grade in a browser, until Ctrl-C.")] = False,
    json: JsonOption = False,
) -> None:
    """Show a run's results as they stand, and a picture of each trial that waits for a grade."""
    from toyblocks_ros.cli.table import print_run
    from toyblocks_ros.trials import regrades
    from toyblocks_ros.trials.evidence import draw_evidence
    from toyblocks_ros.trials.run import Run
    from toyblocks_ros.trials.summary import summarise

    run = Run(folder)
    if console:
        from toyblocks_ros.console.server import serving

        with serving(run, None), suppress(KeyboardInterrupt):
            threading.Event().wait()
    summary = summarise(run)
    waiting = [
        {"trial": each.id, "doubt": each.cause, "picture": str(draw_evidence(folder, each))}
        for each in regrades.queue(run)
    ]
    if json:
        print(json_module.dumps(summary.model_dump() | {"queue": waiting}))
        return
    print_run(regrades.graded(run), summary)
    for each in waiting:
        print(f"\nIn doubt: {each['doubt']}. See {each['picture']}, and then")
        print(
            f"  toyblocks regrade {shlex.quote(str(folder))} {each['trial']} OUTCOME --reason TEXT"
        )


def regrade(
    folder: RunArgument,
    trial: Annotated[str, Argument(help="The name of its log, such as scene03_repeat1_try1.")],
    outcome: Annotated[Literal["success", "failure"], Argument(case_sensitive=False)],
    reason: Annotated[str, Option(help="What you saw.")],
    json: JsonOption = False,
) -> None:
    """Grade a trial yourself. The judge's verdict stays on record."""
    from toyblocks_ros.trials import regrades
    from toyblocks_ros.trials.run import Run

    added = regrades.append(run := Run(folder), trial, outcome, reason)
    left = f"{added.log} now counts as a {outcome}. Still unsure: {len(regrades.queue(run))}"
    print(added.model_dump_json() if json else left)
