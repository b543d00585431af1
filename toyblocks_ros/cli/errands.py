"""What the verbs that move the arm outside a trial share."""

from pathlib import Path
from typing import TypeVar

from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.nodes.preflight import preflight
from toyblocks_ros.nodes.processes import require_ros, tidy_after
from toyblocks_ros.trials.errand_job import ErrandJob, ErrandPlan
from toyblocks_ros.trials.first_use import require_first_use
from toyblocks_ros.trials.operator import check_terminal

JobT = TypeVar("JobT", bound=ErrandJob)


def begin(kind: type[JobT], plan: ErrandPlan, rig: str | None, out: Path, in_process: bool) -> JobT:
    """Make its folder, unless the rig cannot do it. `rig` is what was typed."""
    if not in_process:
        require_ros()
    if plan.rig.kind == "real":
        check_terminal()
    require_first_use(plan.rig, rig)
    preflight(plan.rig, through_ros=not in_process)
    return kind.create(out.resolve(), plan)


def require_finished(job: ErrandJob, otherwise: str) -> None:
    """Tidy up after its nodes. If they stopped early, say why and what is left."""
    cause = tidy_after(job.folder / job.file)
    if job.seconds is None:
        raise ToyblocksError(f"{cause}. {otherwise}")
