"""Outcomes drawn from known rates, to see how often the report's statements are wrong."""

from collections import defaultdict
from itertools import product

import numpy as np

from toyblocks_ros.report.comparisons import compare
from toyblocks_ros.report.groups import Entry, Group
from toyblocks_ros.trials.statistics import Duel, Rate


def group(outcomes, world="a twin", policy="A", first_scene=0):
    """From outcomes (scenes, repeats)."""
    entries = [
        Entry("", str(scene), "", "success" if each else "failure")
        for scene, row in enumerate(outcomes, first_scene)
        for each in row
    ]
    return Group(policy, world, "", entries, name=f"{policy} on {world}")


def scene_rates(rng, mean, likeness, scenes):
    """`likeness` is the correlation of two repeats of a scene."""
    size = 1 / max(likeness, 1e-6) - 1
    return rng.beta(mean * size, (1 - mean) * size, scenes)


def error_rates(rng, draws):
    """Each is a list's mean over a grid of designs. `worst` ones are of a single design."""
    found = defaultdict(list)
    grid = product((0.2, 0.5, 0.8), (0, 0.3, 0.7), ((10, 5), (30, 1), (30, 5), (200, 1)))
    for mean, likeness, (scenes, repeats) in grid:
        counts = defaultdict(list)
        for draw in range(draws):
            ours, theirs = (scene_rates(rng, mean, likeness, scenes) for _ in range(2))
            # By turns: scenes that are as hard for both, that are not, and that are not shared.
            theirs, start = [(ours, 0), (theirs, 0), (theirs, scenes)][draw % 3]
            lower = theirs * (1 - 0.1 / mean)
            one, same, worse = (
                group(rng.random((scenes, repeats)) < each[:, None], first_scene=first)
                for each, first in ((ours, 0), (theirs, start), (lower, start))
            )
            low, high = Rate.of(one.scenes.values()).interval
            equal, apart = compare(one, same, 0.1), compare(one, worse, 0.1)
            counts["rate covered"].append(low <= mean <= high)
            counts["difference covered"].append(apart.interval[0] <= 0.1 <= apart.interval[1])
            counts["falsely different"].append(equal.verdict == "different")
            counts["falsely equivalent"].append(apart.verdict == "equivalent")
            # Equal on these scenes as a whole, though not on each; up to 20 rounds of them.
            rates = np.column_stack([few := ours[:30], rng.permutation(few) if draw % 2 else few])
            order = np.concatenate([rng.permutation(rates) for _ in range(20)])
            pairs = (rng.random(order.shape) < order).tolist()
            counts["falsely decided"].append(Duel.of(pairs).leader is not None)
        for name, each in counts.items():
            found[name].append(np.mean(each))
    worst = {f"{k}, worst": (min if "covered" in k else max)(v) for k, v in found.items()}
    return {name: np.mean(each) for name, each in found.items()} | worst
