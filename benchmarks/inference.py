"""How often the report's intervals and decisions are wrong, and what stopping early saves.

PYTHONPATH=test python benchmarks/inference.py --seed N
"""

import argparse

import numpy as np
from scipy.stats import binom
from simulated_trials import error_rates

from toyblocks_ros.report import inference
from toyblocks_ros.trials.statistics import ALPHA, Duel


def fixed_power(pairs):
    """Of the exact paired test. Half of all pairs disagree, and four in five of those one way."""
    return sum(
        binom.pmf(apart, pairs, 0.5) * binom.pmf(wins, apart, 0.8)
        for apart in range(pairs + 1)
        for wins in range(apart // 2 + 1, apart + 1)
        if inference.mcnemar(wins, apart - wins) < ALPHA
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--draws", type=int, default=450)
options = parser.parse_args()
rng = np.random.default_rng(options.seed)
inference.needed = lambda *_, **__: None  # It is slow, and decides nothing.
for name, rate in error_rates(rng, options.draws).items():
    print(f"{name}: {rate:.1%}")
for better in (0.5, 0.6, 0.8):
    duels = [Duel.of((rng.random((300, 2)) < (better, 0.5)).tolist()) for _ in range(500)]
    low, high = np.transpose([inference.confidence_sequence(*each[:3]) for each in duels])
    covered = np.mean((low <= better - 0.5) & (better - 0.5 <= high))
    print(f"Covered at the stop, for {better} against 0.5: {covered:.1%}")
fixed = 30
for most in (60, 100, 150):
    duels = [Duel.of((rng.random((most, 2)) < (0.8, 0.5)).tolist()) for _ in range(20_000)]
    power, mean = np.mean([(each.leader == 0, each.pairs) for each in duels], axis=0)
    while fixed_power(fixed) < power:
        fixed += 1
    print(f"At most {most} pairs: power {power:.1%}, {mean:.1f} on average, {fixed} if fixed")
    print(f"  Ratio: {mean / fixed:.2f}")
