"""Groups against each other: policies in one world, and one policy in two."""

from collections.abc import Iterator
from itertools import combinations
from math import exp
from operator import sub
from statistics import fmean
from typing import Any

from pydantic import BaseModel

from toyblocks_ros.report import inference
from toyblocks_ros.report.groups import Group
from toyblocks_ros.report.inference import Finding
from toyblocks_ros.trials.statistics import ALPHA, Duel, Estimate, log_e_value

_SHARED = 0.8  # Of each side's scenes, for the two to be paired.
_FEWEST_POWERED = 30  # Real scenes. The prediction-powered interval is for large samples.


class Pairing(BaseModel):
    """Each scene counts once. A run that may stop early has an e-value in place of a p-value."""

    pairs: int
    only_first: int
    only_second: int
    p_value: float | None = None
    e_value: float | None = None
    log_odds: float | None


class Comparison(BaseModel):
    """`difference` is the first rate less the second. A real group comes first."""

    first: str
    second: str
    same_world: bool
    difference: float
    interval: tuple[float, float]
    verdict: Finding
    pairing: Pairing | None
    more_trials: dict[str, int] | None
    would_be: Finding | None


class Powered(BaseModel):
    real: str
    simulated: str
    shared_scenes: int
    further_scenes: int
    rate: float
    interval: tuple[float, float]
    weight: float


class Ranking(BaseModel):
    simulator: str
    policies: list[str]
    mmrv: float
    pearson_r: float | None


def comparisons(groups: list[Group], margin: float) -> list[Comparison]:
    groups = sorted((each for each in groups if each.scenes), key=lambda each: not each.real)
    return [
        compare(one, other, margin)
        for one, other in combinations(groups, 2)
        if one.world == other.world or one.policy == other.policy or len(groups) == 2
        if {one.of_skills, other.of_skills} != {True, False}
    ]


def compare(one: Group, other: Group, margin: float) -> Comparison:
    about = {"first": one.name, "second": other.name, "same_world": one.world == other.world}
    if one.duel and one.duel.pairs and one.duel is other.duel:
        found = _sequential(one.duel, margin)
    else:
        found = _fixed(one.scenes, other.scenes, margin)
    more = found.pop("more")
    trials = more and {one.name: more.first, other.name: more.second}
    return Comparison(**about | found, more_trials=trials, would_be=more and more.finding)


def _sequential(duel: Duel, margin: float) -> dict[str, Any]:
    pairs, first, second, _ = duel
    verdict = inference.duel_finding(pairs, first, second, margin)
    return {
        "difference": (first - second) / pairs,
        "interval": inference.confidence_sequence(pairs, first, second),
        "verdict": verdict,
        "pairing": _pairing(pairs, first, second, e_value=exp(log_e_value(first, second))),
        "more": inference.duel_needed(*duel[:3], margin) if verdict == "undecided" else None,
    }


def _fixed(
    one: dict[str, list[bool]], other: dict[str, list[bool]], margin: float
) -> dict[str, Any]:
    shared, related, pairing = [key for key in one if key in other], 0.0, None
    sides = [list(each.values()) for each in (one, other)]
    if len(shared) >= max(_SHARED * max(len(one), len(other)), 2):
        sides = [[each[key] for key in shared] for each in (one, other)]
        related = inference.relatedness(*(list(map(fmean, side)) for side in sides))
        # Unequal repeats would tilt the count of scenes that each side wins.
        leads = [sum(map(sub, a, b)) for a, b in zip(*sides, strict=True)]
        wins = sum(lead > 0 for lead in leads), sum(lead < 0 for lead in leads)
        pairing = _pairing(len(shared), *wins, p_value=inference.mcnemar(*wins))
    first, second = (
        # Repeats of one scene say nothing of others.
        Estimate.of(side) if side[1:] or one.keys() == other.keys() else Estimate(fmean(side[0]), 1)
        for side in sides
    )
    verdict = inference.finding(first, second, margin, related)
    if pairing and verdict == "different" and (pairing.p_value or 0) >= ALPHA:
        verdict = "undecided"
    return {
        "difference": first.rate - second.rate,
        "interval": inference.newcombe(first, second, related=related),
        "verdict": verdict,
        "pairing": pairing,
        "more": inference.needed(first, second, margin, related, together=bool(pairing))
        if verdict == "undecided"
        else None,
    }


def _pairing(pairs: int, first: int, second: int, **test: float) -> Pairing:
    odds = inference.bradley_terry(first, second)
    return Pairing(pairs=pairs, only_first=first, only_second=second, log_odds=odds, **test)


def _twins(groups: list[Group]) -> Iterator[tuple[Group, Group]]:
    """Each real group, with each simulated one of the same policy and kind of trial."""
    for real in (each for each in groups if each.real and each.scenes):
        for other in (each for each in groups if not each.real and each.scenes):
            if real.policy == other.policy and other.of_skills in (real.of_skills, None):
                yield real, other


def powered(groups: list[Group]) -> Iterator[Powered]:
    """Not where the real outcomes are nearly all alike, since it would then be far too narrow."""
    for real, other in _twins(groups):
        shared = [key for key in real.scenes if key in other.scenes]
        further = [fmean(each) for key, each in other.scenes.items() if key not in real.scenes]
        y, f = ([fmean(each.scenes[key]) for key in shared] for each in (real, other))
        if _FEWEST_POWERED <= len(shared) < len(further) and 5 <= sum(y) <= len(y) - 5:
            counts = {"shared_scenes": len(shared), "further_scenes": len(further)}
            found = inference.prediction_powered(y, f, further)._asdict()
            yield Powered(real=real.name, simulated=other.name, **counts, **found)


def rankings(groups: list[Group]) -> Iterator[Ranking]:
    """A policy's first group in each world stands for it."""
    worlds: dict[tuple[str, bool | None], dict[str, tuple[float, float]]] = {}
    for real, other in _twins(groups):
        rates = real.estimate.rate, other.estimate.rate
        worlds.setdefault((other.world, real.of_skills), {}).setdefault(real.policy, rates)
    for (world, _), by_policy in worlds.items():
        if len(by_policy) > 1:
            sides = [[rates[side] for rates in by_policy.values()] for side in (0, 1)]
            yield Ranking(
                simulator=world,
                policies=list(by_policy),
                mmrv=inference.mmrv(*sides),
                pearson_r=inference.pearson(*sides),
            )
