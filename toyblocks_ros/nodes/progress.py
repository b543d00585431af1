"""One line on standard error for each trial as it ends."""

import sys
from collections.abc import Callable
from contextlib import suppress

from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.robot.fr3 import DT
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import IMPROVISED, REHEARSAL


def progress(run: Run) -> Callable[[Verdict], None]:
    done = sum(map(_is_planned, run.listed()))

    def show(verdict: Verdict) -> None:
        nonlocal done
        done += _is_planned(verdict)
        _show(run, verdict, done)

    return show


def _is_planned(verdict: Verdict) -> bool:
    return verdict.finished and verdict.repeat != REHEARSAL and verdict.scene < IMPROVISED


def _show(run: Run, verdict: Verdict, done: int) -> None:
    total = len(run.setup.trials)
    why = ": ".join(
        filter(None, [None if verdict.outcome == "interrupted" else verdict.cause, verdict.detail])
    )
    if run.setup.blind and verdict.finished:  # A policy's own words would give it away.
        why = ""
    line = (
        f"[{done:>{len(str(total))}}/{total}] scene {verdict.scene} {verdict.word}: "
        f"{verdict.outcome} after {verdict.duration_s:.1f} s{f' ({why})' if why else ''}"
    )
    if verdict.rehearsal:
        line += " [rehearsal]"
    if verdict.finished and verdict.control_hz and verdict.control_hz < 0.96 / DT:
        line += f"\n  The control loop reached only {verdict.control_hz} of {1 / DT:.0f} Hz."
    if verdict.incomplete:
        line += f"\n  The recording is incomplete: {', '.join(verdict.incomplete)} went quiet."
    with suppress(OSError):  # A closed terminal must not cost a trial.
        print(line, file=sys.stderr, flush=True)
