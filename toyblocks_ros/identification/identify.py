"""From the logs that a user named to a rig file, with its error on logs that were not fitted."""

import hashlib
import sys
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from toyblocks_ros.calibration.format import nominal
from toyblocks_ros.errors import InputError
from toyblocks_ros.excitation.job import FILE, Plan
from toyblocks_ros.identification.arm import joint_errors, rms
from toyblocks_ros.identification.contacts import fit_contacts
from toyblocks_ros.identification.joint_logs import JointLog, read_joint_log
from toyblocks_ros.identification.joints import Parameter, fit_joints
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.source import Skipped, UnusableLog, attachments, each_usable, find_logs
from toyblocks_ros.robot.dynamics import Dynamics

_SECONDS, _LOGS = 150.0, 15  # The most that is fitted.
_SPLIT = 0.7


class Identified(BaseModel):
    """Both errors are in radians, on the `held_out` logs."""

    out: str
    held_out_rms: float
    nominal_rms: float
    fitted_rms: float
    fitted_seconds: float
    held_out: list[str]
    parameters: list[Parameter]
    undetermined: list[str]
    skipped: list[Skipped]


def identify(paths: list[Path], tests: list[Path], out: Path) -> Identified:
    beside = out.with_name(f"{out.stem}.calibration.yaml")
    for taken in filter(Path.exists, (out, beside)):
        raise InputError(f"{taken} already exists. Name a new file.")
    skipped: list[Skipped] = []
    logs, held_out = _split(_read(paths, skipped), _read(tests, skipped) if tests else [])
    out.parent.mkdir(parents=True, exist_ok=True)
    chosen = _spread(logs)
    parts = chosen if _total(chosen) <= _SECONDS else _shortened(chosen)
    print(f"Fitting the joints to {_total(parts):.0f} s of motion", file=sys.stderr)
    with threadpool_limits(1, "blas"):
        dynamics, parameters = fit_joints(parts)
        if trials := _trials([log.path for log in chosen]):
            print("Fitting friction at the blocks", file=sys.stderr)
        dynamics, more = fit_contacts(trials, dynamics)
    rig: dict[str, Any] = {"version": 1, "kind": "twin"}
    for log in [log for log in logs if log.known_gains][:1]:
        rig |= _surroundings(log.path, beside)
    rig["twin"] = {"dynamics": dynamics.model_dump(mode="json", exclude_defaults=True)}
    out.write_text(yaml.safe_dump(rig, sort_keys=False, default_flow_style=None), encoding="utf-8")
    return Identified(
        out=str(out),
        held_out_rms=rms(joint_errors(held_out, dynamics)),
        nominal_rms=rms(joint_errors(held_out, Dynamics())),
        fitted_rms=rms(joint_errors(parts, dynamics)),
        fitted_seconds=round(_total(parts), 1),
        held_out=[str(log.path) for log in held_out],
        parameters=parameters + more,
        undetermined=[each.name for each in parameters + more if not each.determined],
        skipped=skipped,
    )


def _read(paths: list[Path], skipped: list[Skipped]) -> list[JointLog]:
    return list(each_usable(find_logs(paths, (".mcap", ".csv")), read_joint_log, skipped))


def _split(logs: list[JointLog], tests: list[JointLog]) -> tuple[list[JointLog], list[JointLog]]:
    """A test is never fitted, even under another name. With none named, the last log is one."""

    def digest(log: JointLog) -> bytes:
        return hashlib.sha256(log.measured.tobytes()).digest()

    if not tests and len(logs) == 1:
        whole, cut = logs[0], _SPLIT * logs[0].seconds
        return [whole.part(0, cut)], [whole.part(cut, np.inf)]
    tests = tests or logs[-1:]
    tested = set(map(digest, tests))
    if not (logs := [log for log in logs if digest(log) not in tested]):
        raise InputError("every log is also a test. Name others to fit, or leave out --test.")
    return logs, tests


def _total(logs: list[JointLog]) -> float:
    return sum(log.seconds for log in logs)


def _spread(logs: list[JointLog]) -> list[JointLog]:
    return [logs[index] for index in np.unique(np.linspace(0, len(logs) - 1, _LOGS, dtype=int))]


def _shortened(logs: list[JointLog]) -> list[JointLog]:
    """Each from just before it first moves, for an equal share of the time."""
    parts = []
    for log in logs:
        moving = np.abs(log.targets - log.targets[0]).max(axis=1) > 0.01
        start = max(log.times[moving.argmax()] - 0.3, 0)
        parts.append(log.part(start, start + _SECONDS / len(logs)))
    return parts


def _trials(paths: list[Path]) -> list[Logged]:
    trials = []
    for path in (path for path in paths if path.suffix.lower() == ".mcap"):
        try:
            trials.append(Logged(path))
        except UnusableLog:  # An excitation has joints alone.
            continue
    return trials


def _surroundings(log: Path, beside: Path) -> dict[str, Any]:
    """The logged rig's table, limits and cameras. A run and an excitation store them alike."""
    attached = attachments(log)
    cell = Plan.model_validate_json(attached.get("run.json") or attached[FILE])
    entries = {"table": cell.rig.table.at(cell.calibration.table_height), "guard": cell.rig.guard}
    rig: dict[str, Any] = {
        key: changed
        for key, each in entries.items()
        if (changed := each.model_dump(mode="json", exclude_defaults=True))
    }
    if cell.calibration != nominal():
        cell.calibration.for_twin().save(beside)
        rig["calibration"] = beside.name
    return rig
