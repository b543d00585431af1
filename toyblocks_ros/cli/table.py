"""Results for the terminal."""

import shlex

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.trials.summary import Summary

_STYLES = {"success": "green", "failure": "red"}


def _console() -> Console:
    console = Console(markup=False, highlight=False, soft_wrap=True, emoji=False)
    console.width = console.width if console.is_terminal else 160
    return console


def print_table(heads: list[str], rows: list[list[str]]) -> None:
    table = Table(*heads, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    _console().print(table)


def print_run(verdicts: list[Verdict], summary: Summary) -> None:
    console = _console()
    table = Table(
        "Scene", "Goal", "Outcome", "Cause", "Steps", "Time (s)", "Truth", box=box.SIMPLE_HEAD
    )
    for verdict in sorted(verdicts, key=lambda verdict: (verdict.scene, verdict.repeat)):
        early = verdict.ended in ("impossible", "gave_up", "time_limit")
        table.add_row(
            str(verdict.scene),
            verdict.word,
            Text(
                verdict.outcome + " (rehearsal)" * verdict.rehearsal,
                _STYLES.get(verdict.outcome, "yellow"),
            ),
            ", ".join(filter(None, [verdict.cause, verdict.ended if early else None])),
            str(verdict.steps),
            f"{verdict.duration_s:.1f}",
            {True: "success", False: "failure", None: ""}[verdict.truth],
        )
    console.print(table)
    for name, rate in [*summary.skills.items(), *summary.sides.items(), *summary.policies.items()]:
        low, high = rate.interval
        console.print(
            f"{name:>14}: {rate.successes} of {rate.trials} ({low:.1%} to {high:.1%})"
            + f", and {rate.unsure} unsure" * bool(rate.unsure)
        )
    low, high = summary.interval
    scenes = len(
        {
            verdict.scene
            for verdict in verdicts
            if verdict.success is not None and not verdict.rehearsal
        }
    )
    repeats = ", allowing for repeated scenes" if 1 < scenes < summary.trials else ""
    if summary.trials:
        console.print(
            f"{summary.successes} of {summary.trials} succeeded on the {summary.rig}: "
            f"{summary.successes / summary.trials:.1%} "
            f"(95% Wilson interval {low:.1%} to {high:.1%}{repeats})",
            style="bold",
        )
    console.print(
        f"Not counted: {summary.unsure} unsure, {summary.rig_faults} rig faults, "
        f"{summary.interrupted} interrupted, {summary.rehearsals} rehearsals"
    )
    also = [("rig faults", summary.rig_faults, summary.interval_with_rig_faults)]
    also.append(("unsure trials", summary.unsure, summary.interval_with_unsure))
    # Off the twin, Ctrl-C may be a stop for safety. An agent may leave a task that goes badly.
    if summary.interrupted and (summary.rig != "twin" or any(v.tool_calls for v in verdicts)):
        both = summary.rig_faults + summary.interrupted
        also.append(("rig faults and interrupted trials", both, summary.interval_with_interrupted))
    for name, count, (low, high) in also:
        if count:
            tried = summary.trials + count
            console.print(
                f"With {name} as failures: {summary.successes} of {tried}, "
                f"{summary.successes / tried:.1%} ({low:.1%} to {high:.1%})"
            )
    notes = {
        f"Grade the unsure trials: toyblocks review {shlex.quote(summary.run)}": summary.unsure,
        f"Regraded by a person: {summary.regraded}": summary.regraded,
        f"Calls for a person to help with a layout: {summary.calls}": summary.calls,
        f"Decided: {summary.better} is the better on these scenes": summary.better,
        f"Compare them: toyblocks report {shlex.quote(summary.run)} --out report": summary.policies,
        summary.other_blocks: bool(summary.other_blocks),
    }
    for note in filter(notes.get, notes):
        console.print(note)
    if summary.guard_altered is not None:
        console.print(f"The guard altered {summary.guard_altered:.1%} of the policy's commands")
    if summary.truth_trials:
        console.print(f"By the twin's truth: {summary.truth_successes} of {summary.truth_trials}")
    console.print(f"Logs: {summary.run}")
