"""One group's figures: its rate, how that splits, and all that is not counted in it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from statistics import fmean
from typing import Any

import numpy as np
from pydantic import BaseModel

from toyblocks_ros.report.groups import Entry, Group, by_scene
from toyblocks_ros.report.inference import newcombe
from toyblocks_ros.report.stories import Story
from toyblocks_ros.trials.statistics import Estimate, Rate
from toyblocks_ros.world.drills import NUMBERS

CELL = 0.05


def _rate(entries: list[Entry]) -> Rate:
    """Whatever is not a success counts as a failure."""
    return Rate.of(by_scene(entries).values())


class Latency(BaseModel):
    count: int
    median_s: float
    p95_s: float

    @classmethod
    def of(cls, seconds: Iterable[float]) -> "Latency | None":
        if not (values := list(seconds)):
            return None
        median, most = np.percentile(values, (50, 95))
        return cls(count=len(values), median_s=median, p95_s=most)


class Effort(BaseModel):
    """The means over some trials. Only an agent makes calls, and only an API counts tokens."""

    trials: int
    turns: float
    tool_calls: float | None
    tokens: float | None
    duration_s: float

    @classmethod
    def of(cls, entries: list[Entry]) -> "Effort":
        known = {
            name: [value for each in entries if (value := getattr(each, name)) is not None]
            for name in ("turns", "tool_calls", "tokens", "duration_s")
        }
        return cls(trials=len(entries), **{k: fmean(v) if v else None for k, v in known.items()})


class Cell(BaseModel):
    """The trials in which a block of the goal started in the square with this lowest corner."""

    x: float
    y: float
    trials: int
    failures: int


class Shift(BaseModel):
    """One task of a generalisation split. `interval` is of the shifted rate less the other."""

    split: str
    task: str
    in_region: Rate
    shifted: Rate
    interval: tuple[float, float]


class Figures(Rate):
    """`worst_case` counts the unsure, faulted and interrupted trials as failures."""

    name: str
    policy: str
    world: str
    simulated: bool
    source: str
    scenes: int
    unsure: int
    rig_faults: int
    interrupted: int
    rehearsals: int
    regraded: int
    worst_case: Rate
    judge_against_truth: Rate | None
    judge_against_person: Rate | None
    causes: dict[str, int]
    by_skill: dict[str, Rate]
    by_scene: dict[str, Rate]
    by_blocks: dict[str, Rate]
    shifts: list[Shift]
    effort: dict[str, Effort]
    table: list[Cell]
    latency: dict[str, Latency]
    lowest_control_hz: float | None
    notes: list[str]


def figures(group: Group, stories: list[Story]) -> Figures:
    counted = [each for each in group.entries if each.counted]
    graded = [each for each in counted if each.graded]
    outcomes = Counter(each.outcome for each in counted)
    audited = [
        (each.judged == "success") == each.truth
        for each in counted
        if each.truth is not None and each.judged in ("success", "failure")
    ]
    ours = [story for story, each in zip(stories, group.entries, strict=True) if each.graded]
    times = {
        "trial": Latency.of(each.duration_s for each in graded if each.duration_s is not None),
        "decision": Latency.of(each for story in ours for each in story.decisions),
        "chunk": Latency.of(each for story in ours for each in story.chunks),
    }
    words = [each for each in graded if each.turns is not None and not each.skill]
    spent = {
        "all": words,
        "spelled": [e for e in words if e.outcome == "success" and not e.impossible],
        "rightly given up": [e for e in words if e.outcome == "success" and e.impossible],
    }
    failures = Counter(each.cause or "not recorded" for each in graded if each.outcome == "failure")
    return Figures(
        **dict(_rate(graded)),
        **{name: getattr(group, name) for name in ("name", "policy", "world", "source", "notes")},
        simulated=not group.real,
        scenes=len(group.scenes),
        unsure=outcomes["unsure"],
        rig_faults=outcomes["rig_fault"],
        interrupted=outcomes["interrupted"],
        rehearsals=len(group.entries) - len(counted),
        regraded=sum(each.reason is not None for each in counted),
        worst_case=_rate(counted),
        judge_against_truth=Rate.share(sum(audited), len(audited)),
        judge_against_person=Rate.share(*group.checks),
        causes=dict(failures.most_common()),
        by_skill=_split(graded, lambda each: each.skill and (each.skill,)),
        by_scene=_split(graded, lambda each: each.scene and (each.scene % NUMBERS, each.goal)),
        by_blocks=_split(graded, lambda each: each.blocks and (each.blocks,)),
        shifts=list(_shifts(graded)),
        effort={name: Effort.of(ours) for name, ours in spent.items() if ours},
        table=_cells(graded),
        latency={name: each for name, each in times.items() if each},
        lowest_control_hz=min(
            (each.control_hz for each in graded if each.control_hz), default=None
        ),
    )


def _split(entries: list[Entry], key: Callable[[Entry], Any]) -> dict[str, Rate]:
    parts = defaultdict(list)
    for each in filter(key, entries):
        parts[key(each)].append(each)
    return {" ".join(map(str, name)): _rate(parts[name]) for name in sorted(parts)}


def _shifts(entries: list[Entry]) -> Iterator[Shift]:
    """The flips count as one task, and so do the rotates."""
    sides: dict[tuple[str, str], tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
    for each in entries:
        if each.side:
            sides[each.side.split, (each.skill or "spell").split()[0]][each.side.shifted].append(
                each
            )
    for (split, task), (known, new) in sorted(sides.items()):
        after, before = (Estimate.of(list(by_scene(side).values())) for side in (new, known))
        gap = newcombe(after, before)
        yield Shift(
            split=split, task=task, in_region=_rate(known), shifted=_rate(new), interval=gap
        )


def _cells(entries: list[Entry]) -> list[Cell]:
    cells: dict[tuple[float, float], list[bool]] = defaultdict(list)
    for each in entries:
        for x, y in {(x // CELL, y // CELL) for x, y in each.places}:
            cells[round(x * CELL, 2), round(y * CELL, 2)].append(each.outcome == "failure")
    return [Cell(x=x, y=y, trials=len(f), failures=sum(f)) for (x, y), f in sorted(cells.items())]
