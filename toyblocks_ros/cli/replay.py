"""`toyblocks replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from toyblocks_ros.cli.options import (
    NAME_OR_FILE,
    ClusterOption,
    JsonOption,
    LogsArgument,
    new,
)

if TYPE_CHECKING:
    from toyblocks_ros.replay.result import Replays


def replay(
    logs: LogsArgument,
    rig: Annotated[
        str | None,
        Option(metavar=NAME_OR_FILE, help="Whose dynamics the twin has. [default: each log's]"),
    ] = None,
    out: Annotated[Path | None, new("A new folder for a page, videos and plots.")] = None,
    no_video: Annotated[bool, Option("--no-video", help="Leave the videos out of it.")] = False,
    exact: Annotated[bool, Option("--exact", help="Begin from a twin's own true state.")] = False,
    closed_loop: Annotated[
        bool, Option("--closed-loop", help="Also let a policy act from the logged start.")
    ] = False,
    policy: Annotated[
        str | None,
        Option(metavar=f"{NAME_OR_FILE}|URL", help="That policy. [default: a log's built-in one]"),
    ] = None,
    samples: Annotated[
        int, Option(min=1, max=1000, help="Starts to try, within perception's uncertainty.")
    ] = 1,
    seed: Annotated[int, Option(min=0, help="Seeds those starts.")] = 0,
    workers: Annotated[
        int | None,
        Option(min=1, max=256, help="Processes that share the logs. [default: by the cores]"),
    ] = None,
    cluster: ClusterOption = None,
    json: JsonOption = False,
) -> None:
    """Play logs again on the twin, and say where the two part."""
    from toyblocks_ros.policies.choice import read_card
    from toyblocks_ros.replay.batch import PAGE, Options, replay_logs
    from toyblocks_ros.robot.rig import read_dynamics
    from toyblocks_ros.workers import CORES, Workers

    dynamics, card = read_dynamics(rig) if rig else None, read_card(policy) if policy else None
    options = Options(dynamics, exact, closed_loop, card, samples, seed, out, not no_video)
    # A worker takes as long to start as a log to play. A policy's server may take one client only.
    usual = 1 if closed_loop or cluster else max(min(CORES, len(logs) // 4), 1)
    replays = replay_logs(logs, options, Workers(workers or usual, cluster))
    if json:
        print(replays.model_dump_json())
        return
    _print(replays)
    print(f"See {out / PAGE}" if out else "For videos and plots, add --out DIR.")


def _print(replays: "Replays") -> None:
    from toyblocks_ros.cli.table import print_table
    from toyblocks_ros.replay.wording import milli, outcomes, remarks, totals

    rows = []
    for trial in replays.trials:
        errors = (trial.joint_rms, trial.gripper_error, trial.block_error)
        rows.append([Path(trial.log).stem, trial.goal, *outcomes(trial), *map(milli, errors)])
        for skill in trial.skills if len(replays.trials) == 1 else ():
            errors = (skill.joint_rms, skill.gripper_error, skill.block_error)
            alike = "ends alike" if skill.agrees else "ends otherwise"
            rows.append([f"  at {skill.time} s", skill.instruction, "", alike, *map(milli, errors)])
    units = ["Joints (mrad)", "Gripper (mm)", "Blocks (mm)"]
    print_table(["Log", "Goal", "Logged", "Replayed", *units], rows)
    for trial in replays.trials:
        for line in remarks(trial):
            print(f"{Path(trial.log).stem}. {line}.")
    for each in replays.skipped:
        print(f"Not replayed: {each.reason}")
    print(totals(replays))
