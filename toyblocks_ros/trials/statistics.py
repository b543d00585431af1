"""Intervals for a success rate, and the test that may be looked at after every pair."""

from collections.abc import Iterable, Sequence
from math import lgamma, log, sqrt
from statistics import NormalDist
from typing import NamedTuple

from pydantic import BaseModel

ALPHA = 0.05


def wilson(rate: float, trials: float, level: float = 1 - ALPHA) -> tuple[float, float]:
    """Wilson's interval. `trials` may be an effective number, and so not whole."""
    if not trials:
        return 0.0, 1.0
    z = NormalDist().inv_cdf((1 + level) / 2)
    pull = z**2 / trials
    middle = (rate + pull / 2) / (1 + pull)
    half = z * sqrt(rate * (1 - rate) / trials + pull / (4 * trials)) / (1 + pull)
    return 0.0 if rate == 0 else middle - half, 1.0 if rate == 1 else middle + half


class Estimate(NamedTuple):
    """A rate, and how many independent trials it is worth."""

    rate: float
    trials: float

    @classmethod
    def of(cls, scenes: Sequence[Sequence[bool]]) -> "Estimate":
        """From outcomes grouped by scene. Repeats that agree count for less."""
        trials, groups = sum(map(len, scenes)), len(scenes)
        rate = sum(map(sum, scenes)) / (trials or 1)
        if groups in (1, trials):  # With one scene, this is the rate on that scene.
            return cls(rate, trials)
        if rate in (0, 1):  # Nothing shows how far repeats agree, so assume the worst.
            return cls(rate, groups)
        spread = sum((sum(scene) - rate * len(scene)) ** 2 for scene in scenes)
        variance = spread / trials**2 * groups / (groups - 1)
        return cls(rate, trials / max(1, variance / (rate * (1 - rate) / trials)))


def rate_interval(scenes: Sequence[Sequence[bool]]) -> tuple[float, float]:
    return wilson(*Estimate.of(scenes))


class Rate(BaseModel):
    trials: int
    successes: int
    interval: tuple[float, float]

    @classmethod
    def of(cls, scenes: Iterable[Sequence[bool]]) -> "Rate":
        """From outcomes grouped by scene."""
        scenes = list(scenes)
        counts = {"trials": sum(map(len, scenes)), "successes": sum(map(sum, scenes))}
        return Rate(**counts, interval=rate_interval(scenes))

    @classmethod
    def share(cls, count: int, total: int) -> "Rate | None":
        return cls.of([[True] * count + [False] * (total - count)]) if total else None


def log_e_value(first: float, second: float) -> float:
    """The evidence that two policies differ, when each alone has succeeded so many times."""
    both = first + second
    return both * log(2) + lgamma(first + 1) + lgamma(second + 1) - lgamma(both + 2)


class Duel(NamedTuple):
    """`leader` is 0 or 1 once the e-value has reached 1 / ALPHA. No later pair is counted."""

    pairs: int
    only_first: int
    only_second: int
    leader: int | None

    @classmethod
    def of(cls, outcomes: Iterable[tuple[bool, bool]]) -> "Duel":
        pairs = first = second = 0
        for one, other in outcomes:
            pairs, first, second = pairs + 1, first + (one > other), second + (other > one)
            if log_e_value(first, second) >= -log(ALPHA):
                return cls(pairs, first, second, int(second > first))
        return cls(pairs, first, second, None)
