"""What a run comes to: its counts, its rate and the interval of that rate."""

from collections import Counter, defaultdict

from pydantic import BaseModel

from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.statistics import rate_interval


class Summary(BaseModel):
    """`trials` counts successes and failures. The other outcomes stand beside it."""

    run: str
    rig: str
    trials: int
    successes: int
    interval: tuple[float, float]
    unsure: int
    rig_faults: int
    interrupted: int
    pending: int
    causes: dict[str, int]
    truth_trials: int
    truth_successes: int
    judge_agreement: float | None


def summarise(run: Run) -> Summary:
    verdicts = run.verdicts()
    graded = [verdict for verdict in verdicts if verdict.success is not None]
    by_scene = defaultdict(list)
    for verdict in graded:
        by_scene[verdict.scene].append(bool(verdict.success))
    outcomes = Counter(verdict.outcome for verdict in verdicts)
    audited = [verdict.truth for verdict in verdicts if verdict.truth is not None]
    agreed = [verdict.success == verdict.truth for verdict in graded if verdict.truth is not None]
    return Summary(
        run=str(run.folder),
        rig=run.setup.rig.kind,
        trials=len(graded),
        successes=outcomes["success"],
        interval=rate_interval(list(by_scene.values())),
        unsure=outcomes["unsure"],
        rig_faults=outcomes["rig_fault"],
        interrupted=outcomes["interrupted"],
        pending=len(run.pending()),
        causes=Counter(str(verdict.cause) for verdict in graded if not verdict.success),
        truth_trials=len(audited),
        truth_successes=sum(audited),
        judge_agreement=sum(agreed) / len(agreed) if agreed else None,
    )
