"""What a run comes to: its counts, its rate and the interval of that rate."""

from collections import Counter, defaultdict

from pydantic import BaseModel

from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.robot.faults import LIMITS
from toyblocks_ros.trials import regrades
from toyblocks_ros.trials.duel import duel
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.statistics import Rate
from toyblocks_ros.world.tasks import SKILLS


class Tally(Rate):
    unsure: int


class Summary(BaseModel):
    """`trials` counts successes and failures. The other outcomes stand beside it.

    `guard_altered` is the share of the policy's commands in those trials that the guard changed.
    A comparison names its `policies` once it is over, and the `better` if it ran until decided.
    """

    run: str
    rig: str
    trials: int
    successes: int
    interval: tuple[float, float]
    unsure: int
    rig_faults: int
    interval_with_rig_faults: tuple[float, float]
    interval_with_interrupted: tuple[float, float]
    interval_with_unsure: tuple[float, float]
    regraded: int
    skills: dict[str, Tally]
    sides: dict[str, Tally]
    policies: dict[str, Tally]
    better: str | None
    calls: int
    other_blocks: str
    rehearsals: int
    interrupted: int
    pending: int
    causes: dict[str, int]
    guard_altered: float | None
    truth_trials: int
    truth_successes: int
    judge_agreement: float | None


def rate_of(verdicts: list[Verdict]) -> Tally:
    graded = _rate([each for each in verdicts if each.success is not None])
    return Tally(**dict(graded), unsure=sum(each.outcome == "unsure" for each in verdicts))


def _rate(verdicts: list[Verdict]) -> Rate:
    by_scene = defaultdict(list)
    for verdict in verdicts:
        by_scene[verdict.scene].append(bool(verdict.success))
    return Rate.of(by_scene.values())


def summarise(run: Run) -> Summary:
    everything = regrades.graded(run)
    verdicts = [verdict for verdict in everything if not verdict.rehearsal]
    graded = [verdict for verdict in verdicts if verdict.success is not None]
    faulted = [verdict for verdict in verdicts if verdict.outcome == "rig_fault"]
    outcomes = Counter(verdict.outcome for verdict in verdicts)
    audited = [verdict.truth for verdict in verdicts if verdict.truth is not None]
    judged = [each for each in run.verdicts() if each.success is not None and not each.rehearsal]
    agreed = [verdict.success == verdict.truth for verdict in judged if verdict.truth is not None]
    unsure = [verdict for verdict in verdicts if verdict.outcome == "unsure"]
    by_skill = {skill: [each for each in verdicts if each.skill == skill] for skill in SKILLS}
    setup, pending = run.setup, len(run.pending())
    by_side = defaultdict(list)
    for each in verdicts:
        if (scene := setup.scenes.get(each.scene)) and scene.side:
            by_side[scene.side.title].append(each)
    names = [each.name for each in setup.policies] if setup.blind and not pending else []
    leader = duel(setup, everything).leader if setup.until_decided else None
    commands = sum(verdict.commands for verdict in graded)
    altered = sum(n for each in graded for why, n in each.interventions.items() if why in LIMITS)
    return Summary(
        run=str(run.folder),
        rig=run.setup.rig.description,
        trials=len(graded),
        successes=outcomes["success"],
        interval=_rate(graded).interval,
        unsure=outcomes["unsure"],
        rig_faults=outcomes["rig_fault"],
        interval_with_rig_faults=_rate(graded + faulted).interval,
        interval_with_interrupted=_rate([e for e in verdicts if e.outcome != "unsure"]).interval,
        interval_with_unsure=_rate(graded + unsure).interval,
        regraded=len({regrade.log for regrade in regrades.read(run)}),
        skills={skill: rate_of(ours) for skill, ours in by_skill.items() if ours},
        sides={side: rate_of(by_side[side]) for side in sorted(by_side)},
        policies={
            name: rate_of([each for each in verdicts if each.policy == index])
            for index, name in enumerate(names)
        },
        better=None if leader is None else names[leader],
        calls=sum(verdict.calls for verdict in everything),
        other_blocks=run.other_blocks,
        rehearsals=len(everything) - len(verdicts),
        interrupted=outcomes["interrupted"],
        pending=pending,
        causes=Counter(str(verdict.cause) for verdict in graded if not verdict.success),
        guard_altered=altered / commands if commands else None,
        truth_trials=len(audited),
        truth_successes=sum(audited),
        judge_agreement=sum(agreed) / len(agreed) if agreed else None,
    )
