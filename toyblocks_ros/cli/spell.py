"""`toyblocks spell` and `toyblocks skill`."""

import shlex
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from toyblocks_ros.cli.options import (
    NAME_OR_FILE,
    BlocksOption,
    ClusterOption,
    InProcessOption,
    JsonOption,
    RigOption,
    ScenesOption,
    WorkersOption,
)
from toyblocks_ros.errors import InputError, ToyblocksError

if TYPE_CHECKING:
    from toyblocks_ros.nodes.processes import ProcessGraph
    from toyblocks_ros.trials.run import Run
    from toyblocks_ros.workers import Workers

OnlyOption = Annotated[str | None, Option(metavar="1-5,9", help="Run these scenes alone.")]
RepeatsOption = Annotated[
    int | None, Option(min=1, max=1000, help="Trials of each scene. [default: 1]")
]
SeedOption = Annotated[
    int | None,
    Option(min=0, help="Seeds the twin, a word's scene and a skill's block. [default: 0]"),
]
OutOption = Annotated[
    Path | None, Option(metavar="DIR", help="A new folder for the run. [default: runs/<time>]")
]
ResumeOption = Annotated[bool, Option("--resume", help="Go on with the run in --out.")]
SpeedOption = Annotated[
    float | None,
    Option(
        min=0.05, max=1, help="A share of full speed. Under 1, trials are rehearsals. [default: 1]"
    ),
]
JudgeOption = Annotated[
    Literal["camera", "operator"] | None,
    Option(case_sensitive=False, help="Who grades. [default: camera]"),
]
DryRunOption = Annotated[
    bool, Option("--dry-run", help="Show each scene's first step, without moving.")
]
ResetOption = Annotated[
    Literal["robot", "operator"] | None,
    Option(
        case_sensitive=False,
        help="Who lays out the scenes. [default: the operator, or a simulated rig's stage]",
    ),
]
PoliciesOption = Annotated[
    list[str] | None,
    Option(
        metavar=f"{NAME_OR_FILE}|URL",
        help="A card, a ManiFlow training folder, or a `toyblocks serve`. "
        "Repeat it for a blind comparison. [default: builtin]",
    ),
]
UntilDecidedOption = Annotated[
    bool, Option("--until-decided", help="Stop once one of two policies is shown to be better.")
]
ConsoleOption = Annotated[bool, Option("--console", help="Work the run from a browser.")]
PracticeOption = Annotated[
    bool, Option("--practice", help="Let an agent experiment, and rewrite its tools' descriptions.")
]
DescribeOption = Annotated[bool, Option("--describe", hidden=True)]


def spell(
    word: Annotated[
        str | None, Argument(help="A word such as CAT, or labels such as 'K 3 red', top first.")
    ] = None,
    rig: RigOption = None,
    policy: PoliciesOption = None,
    scenes: ScenesOption = None,
    blocks: BlocksOption = None,
    only: OnlyOption = None,
    repeats: RepeatsOption = None,
    seed: SeedOption = None,
    out: OutOption = None,
    resume: ResumeOption = False,
    in_process: InProcessOption = False,
    workers: WorkersOption = 1,
    cluster: ClusterOption = None,
    speed: SpeedOption = None,
    judge: JudgeOption = None,
    reset: ResetOption = None,
    dry_run: DryRunOption = False,
    until_decided: UntilDecidedOption = False,
    console: ConsoleOption = False,
    practice: PracticeOption = False,
    json: JsonOption = False,
    describe: DescribeOption = False,
) -> None:
    """Run spelling trials: by default the thirty scenes, on the twin, through ROS 2."""
    _run(**locals())


def skill(
    skill: Annotated[
        str,
        Argument(
            metavar="NAME",
            help="pick, place, stack, unstack, flip-forward, flip-backward, flip-left, flip-right, "
            "rotate-cw, rotate-ccw; or flip, rotate or all.",
        ),
    ],
    rig: RigOption = None,
    policy: PoliciesOption = None,
    scenes: ScenesOption = None,
    blocks: BlocksOption = None,
    only: OnlyOption = None,
    repeats: RepeatsOption = None,
    seed: SeedOption = None,
    out: OutOption = None,
    resume: ResumeOption = False,
    in_process: InProcessOption = False,
    workers: WorkersOption = 1,
    cluster: ClusterOption = None,
    speed: SpeedOption = None,
    judge: JudgeOption = None,
    reset: ResetOption = None,
    dry_run: DryRunOption = False,
    until_decided: UntilDecidedOption = False,
    console: ConsoleOption = False,
    json: JsonOption = False,
    describe: DescribeOption = False,
) -> None:
    """Run trials of single skills, with the policy's low level alone."""
    _run(**locals())


def _run(
    in_process: bool, workers: int, cluster: str | None, json: bool, describe: bool, **chosen: Any
) -> None:
    from toyblocks_ros.workers import Workers

    crew = Workers(workers, cluster)
    through_ros = not (in_process or crew.several)
    if crew.several and (chosen["judge"] == "operator" or chosen["console"]):
        raise InputError(
            "one operator cannot attend several workers. Leave out --workers or --cluster."
        )
    run = begin(through_ros, **chosen)
    if run.setup.over_mcp:
        print(
            f"A client joins by: toyblocks mcp --join {shlex.quote(str(run.folder))}",
            file=sys.stderr,
        )
    if describe:  # For the launch file, which starts the nodes itself and then calls `conclude`.
        from toyblocks_ros.nodes.processes import describe_graph

        announce(run, graph := describe_graph(run))
        print(graph.model_dump_json())
    else:
        carry_out(run, through_ros, crew, json)


def begin(through_ros: bool, **chosen: Any) -> "Run":
    from toyblocks_ros.nodes.preflight import preflight
    from toyblocks_ros.nodes.processes import require_ros, tidy_after
    from toyblocks_ros.trials.prepare import Options, prepare

    if through_ros:
        require_ros()
    policy, *rivals = chosen.pop("policy") or [None]
    options = Options(policy=policy, rivals=rivals, **chosen)
    run = prepare(options, partial(preflight, through_ros=through_ros))
    with run.claimed():
        run.console = options.console
        tidy_after(run.folder / "run.json")  # An earlier start may have been killed.
    return run


def announce(run: "Run", graph: "ProcessGraph | None") -> int:
    """Returns how many trials there are to run."""
    way = f"through ROS 2 in {graph.namespace}" if graph else "without ROS"
    pending = len(run.pending())
    notes = [f"Trials to run: {pending}, on the {run.rig.description}, {way}. Logs: {run.folder}"]
    if run.setup.presses:
        notes.append(f"A policy may press with up to {run.rig.guard.pressing_force.vertical:g} N.")
    print("\n".join(filter(None, [*notes, run.other_blocks])), file=sys.stderr)
    return pending


def carry_out(run: "Run", through_ros: bool, crew: "Workers", json: bool) -> None:
    from toyblocks_ros.nodes import processes

    graph = processes.describe_graph(run) if through_ros else None
    if (pending := announce(run, graph)) and graph:
        processes.supervise(graph)
    elif pending and crew.several and not run.setup.in_order:
        from toyblocks_ros.nodes.shared_trials import run_shared

        run_shared(run, crew)
    elif pending:
        from toyblocks_ros.nodes.in_process import run_in_process

        if crew.several:
            print("Each of these trials depends on the last, so none is shared.", file=sys.stderr)
        run_in_process(run)
    conclude(run.folder, json)


def conclude(folder: Path, json: JsonOption = False) -> None:
    """Tidy up after a run's processes, and print what it came to."""
    from toyblocks_ros.cli.table import print_run
    from toyblocks_ros.nodes.processes import tidy_after
    from toyblocks_ros.trials.regrades import graded
    from toyblocks_ros.trials.run import Run
    from toyblocks_ros.trials.summary import summarise

    run = Run(folder)
    with run.claimed():
        cause, run.console = tidy_after(folder / "run.json"), False
        run.mend(cause)
    if run.setup.dry_run:
        from toyblocks_ros.trials.dry_run import draw_dry_run

        for verdict in run.verdicts():
            print(draw_dry_run(folder / verdict.log, run.area.front), file=sys.stderr)
    summary = summarise(run)
    if json:
        print(summary.model_dump_json())
    else:
        print_run(graded(run), summary)
    if run.setup.practice:
        from toyblocks_ros.trials.practice import write_cards

        print(write_cards(run), file=sys.stderr)
    if summary.pending:
        verb = "mcp" if run.setup.over_mcp and run.rig.kind != "real" else "spell"
        raise ToyblocksError(
            f"{cause}. Trials left: {summary.pending}. "
            f"Go on with: toyblocks {verb} --resume --out {shlex.quote(str(folder))}"
        )
