"""The worked examples of each method, and its error rates by simulation."""

from itertools import product
from math import exp

import numpy as np
import pytest
from simulated_trials import error_rates, group

from toyblocks_ros.report import inference
from toyblocks_ros.report.comparisons import compare, powered, rankings
from toyblocks_ros.report.groups import REAL
from toyblocks_ros.trials.statistics import Duel, Estimate, log_e_value, rate_interval, wilson


def near(value):
    return pytest.approx(value, abs=1e-4)


def of(successes, trials):
    return Estimate(successes / trials, trials)


def test_rates_and_their_differences():
    assert (*wilson(0.5, 30), *wilson(0, 10)) == near((0.3315, 0.6685, 0, 0.2775))
    assert inference.newcombe(of(24, 30), of(15, 30)) == near((0.0585, 0.4985))
    examples = {
        "undecided": (of(15, 30), of(15, 30), (-0.2034, 0.2034)),
        "equivalent": (of(160, 200), of(156, 200), (-0.0471, 0.0869)),
    }
    for finding, (first, second, interval) in examples.items():
        assert inference.newcombe(first, second, 0.9) == near(interval)
        assert inference.finding(first, second, 0.1) == finding
    scenes = [[n < k for n in range(5)] for k in (5, 5, 4, 1, 0, 0)]
    assert Estimate.of(scenes).trials == pytest.approx(6.356, abs=1e-3)
    assert rate_interval(scenes) == near((0.1931, 0.8069))


def test_paired_counts():
    assert (inference.mcnemar(10, 1), inference.mcnemar(0, 0)) == pytest.approx((0.01171875, 1))
    assert (inference.bradley_terry(14, 6), inference.mcnemar(14, 6)) == near((0.8473, 0.1153))
    for (first, second), value in {
        (7, 0): 16,
        (8, 0): 28.444,
        (10, 1): 15.515,
        (11, 1): 26.256,
    }.items():
        assert exp(log_e_value(first, second)) == pytest.approx(value, abs=1e-3)
        duel = Duel.of([(True, False)] * second + [(True, True)] + [(False, True)] * first)
        assert duel.leader == (1 if value >= 20 else None)


def test_the_exact_rate_of_false_alarms():
    going, alarms = {0: 1.0}, 0.0
    for total in range(1, 501):
        last, going = going, {}
        for (wins, chance), won in product(last.items(), (0, 1)):
            going[wins + won] = going.get(wins + won, 0) + chance / 2
        alarms += sum(going.pop(w) for w in list(going) if exp(log_e_value(w, total - w)) >= 20)
    assert alarms == near(0.0340)


def test_simulation_helps_and_ranks():
    real, same = [1] * 15 + [0] * 15, [1] * 14 + [0] + [1] * 4 + [0] * 11
    further = [1] * 650 + [0] * 350
    groups = [group(np.c_[real], REAL), group(np.c_[same + further])]
    (found,) = powered(groups)
    assert (found.weight, found.rate, *found.interval) == near((0.7092, 0.5355, 0.4027, 0.6683))
    assert inference.prediction_powered(real, [1] * 30, [1] * 99).interval == near((0.3211, 0.6789))

    rates = {REAL: (0.9, 0.6, 0.5, 0.2), "a twin": (0.8, 0.4, 0.55, 0.1)}
    (ranking,) = rankings(
        [
            group(np.c_[np.arange(20) < 20 * rate], world, policy)
            for world, each in rates.items()
            for policy, rate in zip("ABCD", each, strict=True)
        ]
    )
    assert (ranking.mmrv, ranking.pearson_r) == near((0.05, 0.9372))
    assert inference.mmrv((0.9, 0.5), (0.7, 0.7)) == near(0.2)
    assert inference.pearson((0.9, 0.5), (0.7, 0.7)) is None


def test_the_trials_needed_do_decide():
    rng = np.random.default_rng(0)
    for _ in range(20):
        first, second = (of(rng.integers(n // 3, n - n // 3), n) for n in rng.integers(9, 200, 2))
        if inference.finding(first, second, 0.1) == "undecided":
            more = inference.needed(first, second, 0.1)
            for share, finding in ((1, more.finding), (0.8, "undecided")):
                sides = zip((first, second), more, strict=False)
                grown = [Estimate(each.rate, each.trials + int(share * n)) for each, n in sides]
                assert inference.finding(*grown, 0.1) == finding or more.first < 6


def test_one_trial_shows_no_difference():
    assert inference.finding(Estimate(1, 12), Estimate(0, 1), 0.1) == "undecided"
    assert inference.finding(Estimate(1, 12), Estimate(0, 3), 0.1) == "different"


def test_pairing_sees_what_independent_rates_cannot():
    one = np.c_[np.arange(40) < 24]
    worse = np.c_[np.arange(40) < 17]
    paired = compare(group(one), group(worse), 0.1)
    apart = compare(group(one), group(worse, first_scene=100), 0.1)
    assert (paired.verdict, paired.pairing.only_first) == ("different", 7)
    assert (apart.verdict, apart.pairing) == ("undecided", None)
    assert compare(group(one[20:28]), group(one[20:28]), 0.1).verdict == "undecided"


def test_no_repeat_is_dropped_and_one_scene_is_one_scene():
    real = np.c_[np.arange(30) < 15]
    assert compare(group(real), group(np.c_[real, np.ones((30, 9))]), 0.1).difference == near(-0.45)
    alone = np.ones((1, 30))
    assert compare(group(alone), group(alone, first_scene=5), 0.1).verdict == "undecided"
    assert compare(group(alone), group(0 * alone), 0.1).verdict == "different"


def test_a_sequential_interval_agrees_with_its_test():
    for pairs, first, second in ((8, 8, 0), (30, 7, 0), (40, 11, 1), (40, 10, 1), (300, 0, 0)):
        low, high = inference.confidence_sequence(pairs, first, second)
        assert low < (first - second) / pairs <= high + 0.003
        assert (low > 0) == (exp(log_e_value(first, second)) >= 20)
    assert inference.duel_finding(300, 0, 0, 0.1) == "equivalent"


def test_intervals_cover_and_false_decisions_are_rare():
    rates = error_rates(np.random.default_rng(0), 12)
    assert min(rates["rate covered"], rates["difference covered"]) > 0.92
    assert (
        max(rates["falsely different"], rates["falsely equivalent"], rates["falsely decided"])
        < 0.06
    )
