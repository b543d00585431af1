"""The rig as the page shows it now. Places are shares of the front image."""

import shutil
from typing import Any

import cv2
import numpy as np

from toyblocks_ros.graph import topics
from toyblocks_ros.robot import fr3
from toyblocks_ros.trials.desk import Desk
from toyblocks_ros.trials.layout_check import in_place
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import IMPROVISED
from toyblocks_ros.world.drills import NUMBERS
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.orientations import FACE_AXES, FACES
from toyblocks_ros.world.table import CORNERS

_LOW_DISK = 2.0  # Gigabytes.
_LATE = 0.5


def live_state(run: Run, desk: Desk) -> dict[str, Any]:
    latest, lens, trial = desk.latest, run.area.front.intrinsics, desk.trial
    status, step = latest.get(topics.CONTROL_STATUS), latest.get(topics.STEP)
    belief, size = latest.get(topics.FROM_LOGGER.blocks), (lens.width, lens.height)
    fault, lease = (status.fault, status.lease) if status else (None, None)
    step = step if step and step.id == lease else None
    return {
        "question": desk.question and desk.question._asdict(),
        "notice": desk.notice,
        "moving": bool(lease),
        "paused": desk.paused,
        "taking_wishes": desk.taking_wishes,
        "state": "Moving" if lease and not desk.question else "Not armed" if fault else "Still",
        "goal": trial and _title(run, trial.scene),
        "step": step and step.instruction,
        "reason": step and not run.setup.blind and step.reason,
        "point": step and step.pixel and np.divide(step.pixel, size).tolist(),
        "ghost": [_ghost(run, goal, belief and belief.cubes) for goal in desk.ghost],
        "health": _health(run, desk),
    }


def _title(run: Run, scene: int) -> str:
    name = "Trying" if scene >= IMPROVISED else f"Scene {scene % NUMBERS}"
    return f"{name}: {run.setup.scenes[scene].title}"


def _ghost(run: Run, goal: Cube, cubes: list[Cube] | None) -> dict[str, Any]:
    view, rotation = run.area.front, goal.rotations[0]
    size = view.intrinsics.width, view.intrinsics.height
    corners = view.project(goal.position + run.area.edge * CORNERS @ rotation.T) / size
    face = FACES[int(np.argmax(FACE_AXES[:, 0] @ rotation[0]))]
    placed = None if cubes is None else in_place(goal, cubes)
    return {
        "label": (goal.label or "") + f" ({face})" * (face != "front"),
        "outline": cv2.convexHull(corners.astype(np.float32))[:, 0].tolist(),
        "centre": corners.mean(axis=0).tolist(),
        "state": {True: "placed", False: "missing", None: "hidden"}[placed],
    }


def _health(run: Run, desk: Desk) -> list[tuple[str, str, bool]]:
    """Each part's name and state, and whether that is good."""
    latest, status = desk.latest, desk.latest.get(topics.CONTROL_STATUS)

    def stream(topic: topics.Topic[Any], period: float) -> tuple[str, bool]:
        if (message := latest.get(topic)) is None:
            return "waiting", False
        age = (desk.now - message.stamp) / fr3.SECOND
        return ("live", True) if age < period + _LATE else (f"silent for {age:.0f} s", False)

    free = shutil.disk_usage(run.folder).free / 1e9
    fault, altered = (status.fault, sum(status.interventions.values())) if status else (None, 0)
    return [
        ("Arm", fault.detail, False) if fault else ("Arm", *stream(topics.JOINT_STATES, fr3.DT)),
        *(
            (f"{name.title()} camera", *stream(camera.video, 1 / run.rig.video_hz))
            for name, camera in topics.CAMERA.items()
        ),
        ("Guard", f"{altered} altered", True),
        ("Disk", f"{free:.0f} GB free", free > _LOW_DISK),
    ]
