"""A world model's errors on a set."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel
from rich.console import Console
from rich.progress import track

from toyblocks_ros.replay.comparison import MOVED, median
from toyblocks_ros.robot.dynamics import Dynamics
from toyblocks_ros.scoring import cases, world_models
from toyblocks_ros.scoring.cases import Case, Prediction, Scope
from toyblocks_ros.scoring.world_models import OpenSet
from toyblocks_ros.trials.statistics import wilson
from toyblocks_ros.world.orientations import angles_between


class Score(BaseModel):
    """At the end of each case, in metres and radians. A `missing` one has a wrong outcome."""

    cases: int
    missing: int
    block_error: float | None
    turn_error: float | None
    gripper_error: float | None
    outcome_accuracy: float
    interval: tuple[float, float]


class WorldModelScore(BaseModel):
    """By scope, and then by task or `all`."""

    model: str
    simulator: str
    scores: dict[Scope, dict[str, Score]]


class _Marked(NamedTuple):
    case: Case
    missing: bool
    blocks: list[float]
    turns: list[float]
    gripper: float | None
    right: bool


def score_world_model(
    folder: Path, model: str, dynamics: Dynamics | None = None
) -> WorldModelScore:
    given = OpenSet(folder)
    predict: Callable[[OpenSet, Case], Prediction | None] = world_models.still
    if model.lower() == "twin":
        predict = world_models.Twin(given, dynamics)
    elif model.lower() != "still":
        predict = world_models.Folder(Path(model), given)
    shown = track(given.about.cases, "Scoring", console=Console(file=sys.stderr), transient=True)
    marked = [_mark(given, case, predict(given, case)) for case in shown]
    scores = {
        scope: {
            task: _score(ours)
            for task in (*cases.TASKS, "all")
            if (
                ours := [
                    m for m in marked if m.case.scope == scope and task in (m.case.task, "all")
                ]
            )
        }
        for scope in cases.SCOPES
    }
    return WorldModelScore(model=model, simulator=given.about.simulator, scores=scores)


def _mark(given: OpenSet, case: Case, prediction: Prediction | None) -> _Marked:
    """What a prediction leaves out is taken not to have moved."""
    answer, start = given.answer(case), given.start(case).cubes()
    guess = prediction or world_models.still(given, case)
    predicted, end, goal = start | guess.cubes(), answer.end.cubes(), answer.goal.cubes()
    moved = [
        label
        for label, cube in start.items()
        for other in [(end[label], goal[label], predicted[label])]
        if max(cube.distance(each.position) for each in other) > MOVED
        or max(angles_between(cube.rotations, each.rotations).min() for each in other) > 0.3
    ]
    success = cases.reaches(predicted, goal) if guess.success is None else guess.success
    gripper = guess.gripper and float(
        np.linalg.norm(np.subtract(guess.gripper, answer.end.gripper or 0))
    )
    blocks = [predicted[label].distance(end[label].position) for label in moved]
    turns = [angles_between(predicted[k].rotations, end[k].rotations).min() for k in moved]
    right = prediction is not None and success == answer.success
    return _Marked(case, prediction is None, blocks, turns, gripper, right)


def _score(marked: list[_Marked]) -> Score:
    accuracy = sum(each.right for each in marked) / len(marked)
    return Score(
        cases=len(marked),
        missing=sum(each.missing for each in marked),
        block_error=median([error for each in marked for error in each.blocks]),
        turn_error=median([error for each in marked for error in each.turns]),
        gripper_error=median([each.gripper for each in marked if each.gripper is not None]),
        outcome_accuracy=accuracy,
        interval=wilson(accuracy, len(marked)),
    )
