"""Comparing two rates, and joining simulated trials to real ones."""

from collections.abc import Sequence
from math import ceil, copysign, inf, log, sqrt
from statistics import NormalDist, correlation, fmean, pstdev
from typing import Literal, NamedTuple

import numpy as np

from toyblocks_ros.trials.statistics import ALPHA, Estimate, log_e_value, wilson

Finding = Literal["equivalent", "different", "undecided"]

_MOST = 1_000_000
_FEWEST = 3  # With fewer trials, a Wilson interval misses some rates more than one time in ten.


def newcombe(
    first: Estimate, second: Estimate, level: float = 1 - ALPHA, related: float = 0.0
) -> tuple[float, float]:
    """An interval for the first rate less the second. `related` is their correlation by scene."""
    (low, high), (other_low, other_high) = (wilson(*each, level) for each in (first, second))

    def reach(one: float, other: float) -> float:
        return sqrt(max(one**2 + other**2 - 2 * related * one * other, 0))

    gap = first.rate - second.rate
    return (
        gap - reach(first.rate - low, other_high - second.rate),
        gap + reach(high - first.rate, second.rate - other_low),
    )


def pearson(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Undefined where either is constant."""
    varied = len(first) > 1 and pstdev(first) and pstdev(second)
    return correlation(first, second) if varied else None


def relatedness(first: Sequence[float], second: Sequence[float]) -> float:
    """Their correlation, drawn towards 0 so that few scenes in full agreement prove little."""
    found = pearson(first, second) or 0.0
    return copysign(max(abs(found) - 2 / len(first), 0), found)


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value."""
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)))


def confidence_sequence(pairs: float, first: float, second: float) -> tuple[float, float]:
    """An interval for the mean difference of pairs that holds whenever the run was stopped.

    It has each mean against which the bets of `log_e_value`, made about that mean, have not paid.
    """
    means, shares = np.linspace(-1, 1, 1001)[1:-1, None], (np.arange(300) + 0.5) / 300
    bets = (shares / (1 + means)) - (1 - shares) / (1 - means)
    counts = {1: first, -1: second, 0: pairs - first - second}
    wealth = sum(count * np.log1p(bets * (gain - means)) for gain, count in counts.items())
    kept = means[np.logaddexp.reduce(wealth, axis=1) - log(len(shares)) < -log(ALPHA)]
    return float(kept.min()), float(kept.max())


def duel_finding(pairs: float, first: float, second: float, margin: float) -> Finding:
    if log_e_value(first, second) >= -log(ALPHA):
        return "different"
    low, high = confidence_sequence(pairs, first, second)
    return "equivalent" if -margin < low and high < margin else "undecided"


def duel_needed(pairs: int, first: int, second: int, margin: float) -> "Needed | None":
    for times in np.geomspace(1.05, 300, 40):
        found = duel_finding(times * pairs, times * first, times * second, margin)
        if found != "undecided":
            return Needed(more := ceil((times - 1) * pairs), more, found)
    return None


def bradley_terry(only_first: int, only_second: int) -> float | None:
    """The log odds that the first is preferred. Undefined until each has been."""
    return log(only_first / only_second) if only_first and only_second else None


def finding(first: Estimate, second: Estimate, margin: float, related: float = 0.0) -> Finding:
    """Equivalence is two one-sided tests, and so takes the 90% interval."""
    low, high = newcombe(first, second, 1 - 2 * ALPHA, related)
    if -margin < low and high < margin:
        return "equivalent"
    low, high = newcombe(first, second, related=related)
    too_few = min(first.trials, second.trials) < _FEWEST
    return "undecided" if too_few or low <= 0 <= high else "different"


class Needed(NamedTuple):
    """Further trials of each side, after which the present rates would be `finding`."""

    first: int
    second: int
    finding: Finding


def needed(
    first: Estimate, second: Estimate, margin: float, related: float = 0.0, together: bool = False
) -> Needed | None:
    """The fewest for the first side, which is the dear one. The second grows only if it has to,
    and then in proportion. Both count independent trials, such as one of each new scene."""
    for alone in (False,) if together else (True, False):
        for total in np.unique(np.geomspace(first.trials + 1, _MOST, 1500).round()):
            other = second.trials * (1 if alone else total / first.trials)
            if alone and total > 5 * max(first.trials, second.trials):
                break
            grown = Estimate(first.rate, total), Estimate(second.rate, other)
            if (found := finding(*grown, margin, related)) != "undecided":
                return Needed(ceil(total - first.trials), ceil(other - second.trials), found)
    return None


class Powered(NamedTuple):
    rate: float
    interval: tuple[float, float]
    weight: float


def prediction_powered(
    real: Sequence[float], same: Sequence[float], further: Sequence[float]
) -> Powered:
    """PPI++, from scenes with `real` and simulated outcomes, and `further` simulated ones."""
    y, f, s = map(np.asarray, (real, same, further))
    pooled = np.var(np.concatenate([f, s]), ddof=1) * (1 + len(y) / len(s))
    weight = float(np.clip(np.cov(y, f, ddof=0)[0, 1] / (pooled or inf), 0, 1))
    rate = float(y.mean() + weight * (s.mean() - f.mean()))
    error = sqrt(np.var(y - weight * f) / len(y) + weight**2 * np.var(s) / len(s))
    half = NormalDist().inv_cdf(1 - ALPHA / 2) * error
    return Powered(min(max(rate, 0), 1), (max(rate - half, 0), min(rate + half, 1)), weight)


def mmrv(real: Sequence[float], simulated: Sequence[float]) -> float:
    """The mean maximum rank violation."""
    pairs = list(zip(real, simulated, strict=True))
    return fmean(max(abs(r - q) * ((s > t) != (r > q)) for q, t in pairs) for r, s in pairs)
