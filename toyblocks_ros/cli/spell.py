"""`toyblocks spell`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from toyblocks_ros.cli.options import (
    BlocksOption,
    InProcessOption,
    JsonOption,
    PolicyOption,
    RigOption,
    ScenesOption,
)
from toyblocks_ros.errors import InputError, ToyblocksError
from toyblocks_ros.nodes.stopping import Stop


def spell(
    word: Annotated[
        str | None, Argument(help="A word such as CAT, or labels such as 'K 3 red', top first.")
    ] = None,
    rig: RigOption = None,
    policy: PolicyOption = None,
    scenes: ScenesOption = None,
    blocks: BlocksOption = None,
    only: Annotated[str | None, Option(metavar="1-5,9", help="Run these scenes alone.")] = None,
    repeats: Annotated[
        int | None, Option(min=1, max=1000, help="Trials of each scene. [default: 1]")
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, help="Seeds the twin, and a word's scene. [default: 0]")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new folder for the run. [default: runs/<time>]")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out.")] = False,
    in_process: InProcessOption = False,
    workers: Annotated[
        int,
        Option(
            min=1, max=256, help="Processes that share the trials. Over 1 implies --in-process."
        ),
    ] = 1,
    speed: Annotated[
        float | None,
        Option(
            min=0.05,
            max=1,
            help="A share of full speed. Under 1, trials are rehearsals. [default: 1]",
        ),
    ] = None,
    judge: Annotated[
        Literal["camera", "operator"] | None,
        Option(case_sensitive=False, help="Who grades. [default: camera]"),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show each scene's first step, without moving.")
    ] = False,
    json: JsonOption = False,
    describe: Annotated[bool, Option("--describe", hidden=True)] = False,
) -> None:
    """Run spelling trials: by default the thirty scenes, on the twin, through ROS 2."""
    from toyblocks_ros.nodes import processes
    from toyblocks_ros.nodes.preflight import preflight
    from toyblocks_ros.trials.prepare import Options, prepare
    from toyblocks_ros.twin.emulator import link

    through_ros = not in_process and workers == 1
    if through_ros:
        processes.require_ros()
    options = Options(
        word, rig, policy, scenes, blocks, only, repeats, seed, out, resume, speed, judge, dry_run
    )
    if judge == "operator" and workers > 1:
        raise InputError("one operator cannot judge several workers. Leave out --workers.")
    run = prepare(options, partial(preflight, through_ros=through_ros))
    Stop(run.folder).clear()
    link.remove(link.folder_for(run.folder))
    graph, pending = processes.describe_graph(run), len(run.pending())
    way = f"through ROS 2 in {graph.namespace}" if through_ros else "in process"
    print(
        f"Trials to run: {pending}, on the {run.setup.rig.description}, {way}. Logs: {run.folder}",
        file=sys.stderr,
    )
    if describe:  # For the launch file, which starts the nodes itself and then calls `conclude`.
        print(graph.model_dump_json())
        return
    if pending and through_ros:
        processes.supervise(graph)
    elif pending:
        from toyblocks_ros.nodes.in_process import run_in_process

        run_in_process(run, workers)
    conclude(run.folder, json, shared_memory=through_ros)


def conclude(folder: Path, json: JsonOption = False, shared_memory: bool = True) -> None:
    """Tidy up after a run's processes, and print what it came to."""
    import shlex

    from toyblocks_ros.cli.table import print_run
    from toyblocks_ros.nodes.processes import free_shared_memory
    from toyblocks_ros.trials.run import Run
    from toyblocks_ros.trials.summary import summarise
    from toyblocks_ros.twin.emulator import link

    run, stop = Run(folder), Stop(folder)
    with run.claimed():
        cause = stop.cause
        run.mend(cause)
        stop.clear()
    if shared_memory:
        free_shared_memory(since=(folder / "run.json").stat().st_mtime)
    link.remove(link.folder_for(folder))
    if run.setup.dry_run:
        from toyblocks_ros.trials.dry_run import draw_dry_run

        for verdict in run.verdicts():
            print(draw_dry_run(folder / verdict.log, run.area.front), file=sys.stderr)
    summary = summarise(run)
    if json:
        print(summary.model_dump_json())
    else:
        print_run(run.verdicts(), summary)
    if summary.pending:
        raise ToyblocksError(
            f"{cause.rstrip('.')}. Trials left: {summary.pending}. "
            f"Go on with: toyblocks spell --resume --out {shlex.quote(str(folder))}"
        )
