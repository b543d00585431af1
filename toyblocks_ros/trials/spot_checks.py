"""A person's blind grades of trials drawn at random. They measure the judge, and change nothing."""

from pathlib import Path

from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.trials import jsonl
from toyblocks_ros.trials.regrades import Grade, Regrade

FILE = "spot_checks.jsonl"


def append(folder: Path, verdict: Verdict, grade: Grade) -> None:
    jsonl.append(folder / FILE, Regrade(log=verdict.log, outcome=grade, reason="blind"))


def unchecked(folder: Path, judged: list[Verdict]) -> list[Verdict]:
    """Those that the judge decided from the table, as a picture lets a person do."""
    checked = {each.log for each in jsonl.read(folder / FILE, Regrade)}
    return [
        each
        for each in judged
        if each.success is not None and not each.rehearsal and each.log not in checked
        if each.ended in ("done", "gave_up", "time_limit") and each.cause != "not_refused"
    ]


def agreement(folder: Path, judged: list[Verdict]) -> tuple[int, int]:
    """How many checks agree with the judge, and how many there are."""
    grades = {each.log: each.outcome for each in reversed(jsonl.read(folder / FILE, Regrade))}
    agreed = [grades[each.log] == each.outcome for each in judged if each.log in grades]
    return sum(agreed), len(agreed)
