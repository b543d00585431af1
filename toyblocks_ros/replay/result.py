"""What a replay of one log comes to, and of several."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from pydantic import BaseModel

from toyblocks_ros import files
from toyblocks_ros.replay.comparison import Comparison, Errors, median
from toyblocks_ros.replay.divergence import Divergence, Kind, first_divergence
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.simulate import play_skills, play_whole
from toyblocks_ros.replay.source import Skipped
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import is_holding
from toyblocks_ros.robot.dynamics import Dynamics
from toyblocks_ros.trials.statistics import Rate
from toyblocks_ros.world.rules import MAX_OFFSET


class SkillReplay(Errors):
    """It `agrees` if both end with a full or an empty hand, and the blocks alike within 2 cm."""

    instruction: str
    time: float
    start_seen: bool
    agrees: bool


class TrialReplay(Errors):
    """`agrees` is null where the log has no outcome, or one that physics did not decide."""

    log: str
    rig: str
    goal: str
    outcome: str | None
    cause: str | None
    twin_success: bool
    twin_cause: str | None
    agrees: bool | None
    divergence: Divergence | None
    camera_offset: float | None
    skills: list[SkillReplay]
    notes: list[str]
    open_loop: Rate | None = None
    closed_loop: Rate | None = None


class Replays(BaseModel):
    """`outcome_agreement` is the share of the `outcomes` that could be compared."""

    version: files.Version = 1
    simulator: str = "the MuJoCo twin"
    joint_rms: float
    gripper_error: float
    block_error: float | None
    outcome_agreement: float | None
    outcomes: int
    divergences: dict[Kind, int]
    trials: list[TrialReplay]
    skipped: list[Skipped]

    @classmethod
    def of(cls, trials: list[TrialReplay], skipped: list[Skipped]) -> "Replays":
        lengths = [trial.seconds for trial in trials]
        agreed = [trial.agrees for trial in trials if trial.agrees is not None]
        return cls(
            joint_rms=np.average([trial.joint_rms**2 for trial in trials], weights=lengths) ** 0.5,
            gripper_error=np.average([trial.gripper_error for trial in trials], weights=lengths),
            block_error=median([error for trial in trials for _, error in trial.blocks]),
            outcome_agreement=sum(agreed) / len(agreed) if agreed else None,
            outcomes=len(agreed),
            divergences=Counter(each.divergence.kind for each in trials if each.divergence),
            trials=trials,
            skipped=skipped,
        )


def replay(log: Logged, dynamics: Dynamics | None = None) -> tuple[TrialReplay, Comparison]:
    """Without `dynamics`, the twin has those of the log's own rig file."""
    with ThreadPoolExecutor(1) as beside:  # MuJoCo lets go of the interpreter's lock.
        skills = beside.submit(_skills, log, dynamics)
        track, miss = play_whole(log, dynamics)
    whole, verdict = Comparison(log, track), log.verdict
    success = verdict.success if verdict and _decided_by_physics(log) else None
    agrees = None if success is None else success == (miss is None)
    result = TrialReplay(
        **dict(whole.errors()),
        log=str(log.path),
        rig=log.setup.rig.description,
        goal=log.scene.title,
        outcome=verdict.outcome if verdict else None,
        cause=verdict.cause if verdict else None,
        twin_success=miss is None,
        twin_cause=miss,
        agrees=agrees,
        divergence=first_divergence(whole, agrees is not False),
        camera_offset=median([float(np.linalg.norm(offset)) for _, offset in log.offsets]),
        skills=skills.result(),
        notes=log.gaps,
    )
    return result, whole


def _decided_by_physics(log: Logged) -> bool:
    """A refusal, an error or a stop settles a trial whatever the blocks do."""
    ended = log.verdict.ended if log.verdict else None
    return ended in ("done", "gave_up", "time_limit") and not log.scene.impossible


def _skills(log: Logged, dynamics: Dynamics | None) -> list[SkillReplay]:
    skills = []
    for (step, first, last, seen), track in () if log.exact else play_skills(log, dynamics):
        errors, commanded = Comparison(log, track, first, last).errors(), log.motion.commanded[last]
        full = {is_holding(each[last], commanded) for each in (log.motion.measured, track.joints)}
        skills.append(
            SkillReplay(
                **dict(errors),
                instruction=step.instruction,
                time=round(first * fr3.DT, 2),
                start_seen=seen,
                agrees=len(full) == 1
                and not errors.turned
                and all(error <= MAX_OFFSET for _, error in errors.blocks),
            )
        )
    return skills
