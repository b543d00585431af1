"""Upstream's own results: its real robot's `eval_log`, and its simulator's `eval_episodes.json`."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from pydantic import BaseModel, Field

from toyblocks_ros import files
from toyblocks_ros.errors import InputError
from toyblocks_ros.report.groups import REAL, Entry, Group

ISAAC = "upstream's Isaac Lab simulator"
_MAX_BYTES = 100_000_000

_Amount = Annotated[float, Field(ge=0, le=1e9, allow_inf_nan=False)]


class _Run(BaseModel):
    policy_checkpoint: str | None = None
    molmo_checkpoint: str | None = None


class _Verdict(BaseModel):
    success: bool
    command: str | None = None
    duration_s: _Amount | None = None
    amended_at: str | None = None


class _Episode(BaseModel):
    success_at_end: bool
    success_once: bool | None = None
    prompt: str | None = None
    collision: float | None = None
    episode_len: _Amount | None = None
    step_dt_s: _Amount | None = None
    source_dataset_path: str | None = None
    source_dataset_episode_idx: int | None = None


def upstream_groups(path: Path) -> list[Group]:
    files.check_size(path, _MAX_BYTES)
    try:
        text = path.read_text(encoding="utf-8-sig").strip()
    except UnicodeError:
        raise InputError(f"{path}: not readable as text. Save it as UTF-8.") from None
    listed = text.startswith("[")
    groups = [_simulated(path, files.parse_json(text, path))] if listed else _real(path, text)
    if not any(group.entries for group in groups):
        raise InputError(
            f"{path} is neither upstream's eval_log, with a verdict, nor its eval_episodes.json. "
            "Name one of those, or a run's folder."
        )
    return groups


def _simulated(path: Path, records: list[Any]) -> Group:
    episodes = [
        files.validate(r, _Episode, f"{path}, episode {n}") for n, r in enumerate(records, 1)
    ]
    entries = [
        Entry(
            id=f"episode {number}",
            key=f"{path.resolve()} {number}"
            if each.source_dataset_episode_idx is None
            else f"{each.source_dataset_path} {each.source_dataset_episode_idx}",
            goal=each.prompt or "",
            outcome="success" if each.success_at_end else "failure",
            cause="collision" if each.collision and not each.success_at_end else None,
            duration_s=(each.episode_len or 0) * (each.step_dt_s or 0) or None,
        )
        for number, each in enumerate(episodes, 1)
    ]
    once = sum(bool(each.success_once) for each in episodes)
    note = f"Success is `success_at_end`, as here. By `success_once` there are {once}."
    return Group("upstream", ISAAC, f"{path.resolve().parent.name}/{path.name}", entries, [note])


def _real(path: Path, text: str) -> list[Group]:
    """A verdict belongs to the latest `run` line. Runs of the same checkpoints are one group."""
    groups: dict[tuple[str | None, ...], Group] = {}
    lines, run, notes = (
        text.split("\n"),
        _Run(),
        ["A person graded its trials, which have no scenes."],
    )
    for number, line in enumerate(lines, 1):
        place = f"{path}, line {number}"
        try:
            record = files.parse_json(line, place) if line.strip() else {}
        except InputError:
            if number < len(lines) or line.endswith(("}", "},")):
                raise
            notes.append("Its last line is cut short, and is left out.")
            break
        kind = str(record.get("kind")).strip().lower() if isinstance(record, dict) else ""
        if record and kind not in ("run", "verdict"):
            raise InputError(f"{place}: its `kind` is neither run nor verdict. Correct it there.")
        if kind == "run":
            run = files.validate(record, _Run, place)
        elif kind == "verdict":
            verdict, key = files.validate(record, _Verdict, place), tuple(dict(run).values())
            name = " + ".join("/".join(PurePosixPath(each).parts[-3:]) for each in key if each)
            group = groups.setdefault(key, Group(name or "upstream", REAL, path.name, [], notes))
            group.of_skills = not run.molmo_checkpoint
            entry = Entry(
                id=f"line {number}",
                key=f"{path.resolve()} {number}",
                goal=verdict.command or "",
                outcome="success" if verdict.success else "failure",
                skill=None if run.molmo_checkpoint else verdict.command,
                duration_s=verdict.duration_s,
                reason=verdict.amended_at and f"amended at {verdict.amended_at}",
            )
            group.entries.append(entry)
    return list(groups.values())
