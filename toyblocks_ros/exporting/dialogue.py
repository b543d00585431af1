"""A trial's steps as Molmo 2 would be asked for them, and would answer."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.policies.molmo import grammar
from toyblocks_ros.policies.settings import MolmoSettings
from toyblocks_ros.replay.logged import Logged


def exchanges(log: Logged, points: Array) -> Iterator[tuple[str, str]]:
    """A question and a reply for each step, whose `points` are in the 640x360 frame.

    A skill trial has no high level, and so only empty ones.
    """
    if log.scene.task:
        yield from [("", "")] * len(log.steps)
        return
    rules, settings = log.scene.rules(log.blocks, log.area), MolmoSettings()
    previous = moved = ""
    for step, point in zip(log.steps, points, strict=True):
        question = grammar.question(grammar.goal(list(rules.word)), previous, settings.variant)
        if step.pixel is None:
            yield question, "done" * (step.instruction == "done")
            continue
        cubes, pixel = log.believed(step.stamp), np.array(step.pixel)
        nearest = min(cubes, key=lambda c: log.area.front.miss(pixel, c.position), default=None)
        label = nearest.label if nearest and nearest.label else ""
        target = "table" if step.instruction == "place on table" else label
        moved = moved if step.instruction.startswith("place") else label
        stacked = {(a.label, b.label) for a in cubes for b in cubes if rules.is_on(a, b)}
        facts = [
            f"{upper} {'on' if (upper, lower) in stacked else 'not on'} {lower}"
            for upper, lower in pairwise(rules.word)
        ]
        plan = {"pick": f"move {moved}", "place": f"move {moved} to {target}"}.get(
            step.instruction, f"move {moved} to table" if target == "table" else f"turn {moved}"
        )
        previous = grammar.words(step.instruction, target, point, settings)
        yield question, f"now: {', '.join(facts)}. next: {plan}. Do: {previous}"
