"""One line on standard error for each trial as it ends."""

import sys
from contextlib import suppress

from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.trials.run import Run


def show_progress(run: Run, verdict: Verdict) -> None:
    done = sum(each.finished for each in run.listed())
    total = len(run.setup.trials)
    why = ": ".join(filter(None, [verdict.cause if verdict.finished else None, verdict.detail]))
    line = (
        f"[{done:>{len(str(total))}}/{total}] scene {verdict.scene} {verdict.word}: "
        f"{verdict.outcome} after {verdict.duration_s:.1f} s{f' ({why})' if why else ''}"
    )
    with suppress(OSError):  # A closed terminal must not cost a trial.
        print(line, file=sys.stderr, flush=True)
