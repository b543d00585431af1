"""`toyblocks score`."""

import json as json_module
import shlex
from math import degrees
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from toyblocks_ros.cli.options import (
    NAME_OR_FILE,
    JsonOption,
    LogsArgument,
    PolicyOption,
    existing,
    new,
)

app = Typer(help="Score world models and policies, with no robot.", no_args_is_help=True)


@app.command()
def trajectories(
    out: Annotated[Path, new("A new folder for the set.")],
    pairs: Annotated[int, Option(min=1, max=500, help="For each of the four tasks.")] = 10,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same set.")] = 0,
    json: JsonOption = False,
) -> None:
    """Make a set of trajectories for world models, half of which fail through a small change."""
    from toyblocks_ros.scoring.trajectories import make_set

    count = len(make_set(out, pairs, seed).cases)
    line = f"Wrote {count} cases. Try: toyblocks score world-model {shlex.quote(str(out))}"
    print(json_module.dumps({"out": str(out), "cases": count}) if json else line)


@app.command()
def world_model(
    folder: Annotated[Path, existing("From `toyblocks score trajectories`.", "SET")],
    model: Annotated[
        str, Option(metavar="still|twin|DIR", help="Nothing moves, the twin, or your predictions.")
    ] = "twin",
    rig: Annotated[
        str | None, Option(metavar=NAME_OR_FILE, help="Whose dynamics the twin has.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Score a world model on block error, gripper error and outcome accuracy."""
    from toyblocks_ros.cli.table import print_table
    from toyblocks_ros.replay.wording import milli
    from toyblocks_ros.robot.rig import read_dynamics
    from toyblocks_ros.scoring.world_model import score_world_model

    result = score_world_model(folder, model, read_dynamics(rig) if rig else None)
    if json:
        print(result.model_dump_json())
        return
    rows = [
        [
            *(scope, task, str(each.cases), str(each.missing)),
            milli(each.block_error),
            "" if each.turn_error is None else f"{degrees(each.turn_error):.0f}",
            milli(each.gripper_error),
            "{:.0%} ({:.0%} to {:.0%})".format(each.outcome_accuracy, *each.interval),
        ]
        for scope, by_task in result.scores.items()
        for task, each in by_task.items()
    ]
    print_table(
        [
            "Scope",
            "Task",
            "Cases",
            "Missing",
            "Blocks (mm)",
            "Turn (°)",
            "Gripper (mm)",
            "Outcomes",
        ],
        rows,
    )
    print(f"'{model}' against {result.simulator}.")


@app.command()
def policy(logs: LogsArgument, policy: PolicyOption = None, json: JsonOption = False) -> None:
    """Ask a policy what it would do at logged observations, and compare with what was done."""
    from toyblocks_ros.cli.table import print_table
    from toyblocks_ros.policies.choice import read_card
    from toyblocks_ros.scoring.policy import score_policy

    result = score_policy(logs, read_card(policy))
    if json:
        print(result.model_dump_json())
        return
    if high := result.high_level:
        scores = high.classes | {"macro": high.macro, "micro": high.micro}
        rows = [[name, *(_figure(value) for _, value in each)] for name, each in scores.items()]
        print_table([f"High level, {high.steps} steps", "Precision", "Recall", "F1"], rows)
        print(
            f"Invalid: {high.invalid_percent:.1f}%. Median point error: "
            f"{_figure(result.point_error_px)} px. The commonest prediction is "
            f"{high.collapse:.0%} of them, and the commonest truth {high.truth_collapse:.0%}."
        )
    if low := result.low_level:
        errors = {"MAE": low.mae, "MSE": low.mse}
        rows = [[name, *(_figure(value) for _, value in each)] for name, each in errors.items()]
        heads = ["Mean", "Normalised", "Quantile-filtered", "Max-relative"]
        print_table([f"Low level, {low.steps} actions", *heads], rows)
        print(f"Invalid: {low.invalid_percent:.1f}%. Cosine: {_figure(result.cosine_similarity)}.")
    for reason in result.invalid:
        print(f"No answer: {reason}")
    for each in result.skipped:
        print(f"Not used: {each.reason}")


def _figure(value: float | None) -> str:
    return "none" if value is None else f"{value:.3g}"
