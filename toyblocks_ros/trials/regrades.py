"""A person's grades. Each is appended with its reason, and the judge's verdict stays as it was."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BaseModel, Field

from toyblocks_ros import files
from toyblocks_ros.errors import InputError, suggest
from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.trials import jsonl

if TYPE_CHECKING:
    from toyblocks_ros.trials.run import Run

Grade = Literal["success", "failure"]

_FILE = "regrades.jsonl"


class Regrade(BaseModel):
    version: files.Version = 1
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))
    log: str
    outcome: Annotated[Grade, files.AnyCase]
    reason: str


def read(run: "Run") -> list[Regrade]:
    return jsonl.read(run.folder / _FILE, Regrade)


def graded(run: "Run") -> list[Verdict]:
    return applied(run.folder, run.verdicts())


def applied(folder: Path, verdicts: list[Verdict]) -> list[Verdict]:
    """Verdicts of the run in that folder, each with the outcome of its last regrade."""
    changes = {
        each.log: {
            "outcome": each.outcome,
            "cause": "operator" if each.outcome == "failure" else None,
        }
        for each in jsonl.read(folder / _FILE, Regrade)
    }
    return [verdict.model_copy(update=changes.get(verdict.log)) for verdict in verdicts]


def queue(run: "Run") -> list[Verdict]:
    """The trials that wait for a person."""
    return [each for each in graded(run) if each.outcome == "unsure" and not each.rehearsal]


def append(run: "Run", trial: str, outcome: Grade, reason: str) -> Regrade:
    verdicts = {verdict.id: verdict for verdict in run.verdicts()}
    if (verdict := verdicts.get(name := Path(trial).stem)) is None:
        raise InputError(f"{run.folder} has no trial '{name}'. {suggest(name, verdicts)}")
    if not verdict.finished:
        raise InputError(f"{name} did not finish, so it has no grade. Run it again with --resume.")
    if not reason.strip():
        raise InputError("--reason is empty. Say what you saw.")
    jsonl.append(
        run.folder / _FILE, regrade := Regrade(log=verdict.log, outcome=outcome, reason=reason)
    )
    return regrade
