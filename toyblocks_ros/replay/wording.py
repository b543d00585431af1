"""A replay's figures in words, for the terminal and the page alike."""

from toyblocks_ros.replay.result import Replays, TrialReplay
from toyblocks_ros.trials.statistics import Rate


def milli(value: float | None) -> str:
    return "" if value is None else f"{1000 * value:.{1 if value > 1e-4 else 3}f}"


def outcomes(trial: TrialReplay) -> tuple[str, str]:
    """The log's and the twin's."""
    logged = f"{trial.outcome or 'none'}{f' ({trial.cause})' if trial.cause else ''}"
    return logged, f"failure ({trial.twin_cause})" if trial.twin_cause else "success"


def remarks(trial: TrialReplay) -> list[str]:
    lines = [f"The log is not whole: {note}" for note in trial.notes]
    if parted := trial.divergence:
        lines.append(f"They part at {parted.time} s, likely by {parted.kind}: {parted.detail}")
    chances = {"The logged commands": trial.open_loop, "The policy, acting anew": trial.closed_loop}
    return lines + [f"{name}: {_chance(chance)}" for name, chance in chances.items() if chance]


def _chance(chance: Rate) -> str:
    low, high = chance.interval
    return f"{chance.successes} of {chance.trials} succeed ({low:.0%} to {high:.0%})"


def totals(replays: Replays) -> str:
    errors = f"Joints {milli(replays.joint_rms)} mrad, gripper {milli(replays.gripper_error)} mm"
    if replays.block_error is not None:
        errors += f", blocks {milli(replays.block_error)} mm"
    agreed = round((replays.outcome_agreement or 0) * replays.outcomes)
    return f"{errors}. Outcomes that {replays.simulator} repeats: {agreed} of {replays.outcomes}."
