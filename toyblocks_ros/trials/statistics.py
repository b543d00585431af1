"""Intervals for a success rate."""

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def wilson(rate: float, trials: float) -> tuple[float, float]:
    """The 95% Wilson interval. `trials` may be an effective number, and so not whole."""
    pull = _Z**2 / trials
    middle = (rate + pull / 2) / (1 + pull)
    half = _Z * sqrt(rate * (1 - rate) / trials + pull / (4 * trials)) / (1 + pull)
    return 0.0 if rate == 0 else middle - half, 1.0 if rate == 1 else middle + half


def rate_interval(scenes: Sequence[Sequence[bool]]) -> tuple[float, float]:
    """Wilson's interval for outcomes grouped by scene. Repeats that agree count for less."""
    trials, groups = sum(map(len, scenes)), len(scenes)
    if not trials:
        return 0.0, 1.0
    rate = sum(map(sum, scenes)) / trials
    if groups in (1, trials):  # With one scene, this is the rate on that scene.
        return wilson(rate, trials)
    if rate in (0, 1):  # Nothing shows how far repeats agree, so assume the worst.
        return wilson(rate, groups)
    spread = sum((sum(scene) - rate * len(scene)) ** 2 for scene in scenes)
    variance = spread / trials**2 * groups / (groups - 1)
    return wilson(rate, trials / max(1, variance / (rate * (1 - rate) / trials)))
