"""The chance of success from a logged start: of the logged commands, or of a policy acting anew."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from toyblocks_ros.errors import InputError, ToyblocksError
from toyblocks_ros.nodes.in_process import run_in_process
from toyblocks_ros.nodes.stopping import Stop
from toyblocks_ros.policies.card import Card
from toyblocks_ros.policies.choice import settle
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.playback import steady_twin
from toyblocks_ros.replay.simulate import play_whole
from toyblocks_ros.replay.source import Source, UnusableLog
from toyblocks_ros.replay.start import start_of
from toyblocks_ros.robot.dynamics import Dynamics
from toyblocks_ros.shipped import code_version
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import Entrant
from toyblocks_ros.trials.statistics import Rate
from toyblocks_ros.world.layout import Cube, overlap
from toyblocks_ros.world.orientations import about_z
from toyblocks_ros.world.scene_files import as_measured
from toyblocks_ros.world.scenes import Scene

# Standard deviations: of the camera's pose, which moves all blocks alike, and of each block's.
_CAMERA, _POSITION, _YAW = 0.002, 0.0007, np.radians(1)
_DRAWS = 200


def own_card(log: Source) -> Card:
    """A log may come from anyone, so it never chooses code to import or a server to reach."""
    card = log.setup.policy
    built_in = card.high_level in ("planner", "oracle", "scripted") and card.low_level == "skills"
    if card.relay or not built_in:
        raise UnusableLog(
            f"{log.path} was run by {card.high_level} with {card.low_level}, which a log may not "
            "start by itself. Name the policy, with --policy."
        )
    return card


def starts(log: Logged, count: int, seed: int) -> list[list[Cube]]:
    """The measured start, and then others that the cameras could have taken for it."""
    rng, measured = np.random.default_rng(seed), start_of(log)

    def worst(cubes: list[Cube]) -> float:
        pairs = ((a, b) for n, a in enumerate(cubes) for b in cubes[:n])
        return max([1e-5, *(overlap(a, b, log.area.edge) for a, b in pairs)])

    def draw() -> list[Cube]:
        shifts = rng.normal(0, _CAMERA, 2) + rng.normal(0, _POSITION, (len(measured), 2))
        return [
            replace(cube, position=cube.position + (*shift, 0), rotations=turn @ cube.rotations)
            for cube, shift in zip(measured, shifts, strict=True)
            for turn in [about_z(rng.normal(0, _YAW))]
        ]

    def apart() -> list[Cube]:
        drawn = (draw() for _ in range(_DRAWS))
        return next((cubes for cubes in drawn if worst(cubes) <= worst(measured)), measured)

    return [measured, *(apart() for _ in range(count - 1))]


def open_loop(log: Logged, dynamics: Dynamics | None, count: int, seed: int) -> Rate:
    played = (play_whole(log, dynamics, start) for start in starts(log, count, seed))
    return Rate.of([each.miss is None] for each in played)


def closed_loop(
    log: Logged, dynamics: Dynamics | None, card: Card | None, count: int, seed: int, folder: Path
) -> Rate:
    """The trials make an ordinary run in `folder`, and count by the twin's truth."""
    name = f"{card.high_level} with {card.low_level}" if card else log.setup.policies[0].name
    card = card or own_card(log)
    policy = settle(card.for_skills() if log.scene.task else card)
    rig = steady_twin(log.setup.rig, log.area.table, dynamics).model_copy(update={"devices": None})
    changes = {
        "code_version": code_version(),
        "rig": rig,
        "calibration": log.setup.calibration.for_twin(),
        "front_camera": rig.intrinsics("front"),
        "policies": [Entrant(name=name, **policy._asdict())],
        "scenes": dict(enumerate((_scene(log, each) for each in starts(log, count, seed)), 1)),
    }
    plain = {"repeats": 1, "speed": 1.0, "judge": "camera", "reset": None, "dry_run": False}
    setup = log.setup.model_copy(update=changes | plain | {"seed": seed})
    run_in_process(run := Run.create(folder, setup, log.packed_blocks))
    cause = Stop(folder).cause
    Stop(folder).clear()
    if run.pending():
        raise ToyblocksError(f"the closed loop stopped: {cause}")
    return Rate.of([each.truth] for each in run.verdicts() if each.truth is not None)


def _scene(log: Logged, cubes: list[Cube]) -> Scene:
    area, scene = replace(log.area, depot=False), log.scene
    try:
        return as_measured(dict(scene), cubes[: len(scene.blocks)], log.blocks, area)
    except InputError as error:
        raise UnusableLog(f"{log.path}: its start cannot be laid out again: {error}") from None
