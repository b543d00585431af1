"""From the runs that a user named to a report's folder."""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from pydantic import BaseModel
from rich.console import Console
from rich.progress import track

from toyblocks_ros import __version__, files, outputs, pages
from toyblocks_ros.errors import InputError
from toyblocks_ros.report import tables, wording
from toyblocks_ros.report.comparisons import (
    Comparison,
    Powered,
    Ranking,
    comparisons,
    powered,
    rankings,
)
from toyblocks_ros.report.groups import Group, run_groups
from toyblocks_ros.report.rates import CELL, Figures, figures
from toyblocks_ros.report.stories import FRAMES, Story, read_story
from toyblocks_ros.report.upstream import upstream_groups
from toyblocks_ros.workers import CORES

PAGE = "report.html"
MAX_GROUPS, MAX_TRIALS = 24, 50_000
_ALONE = 8  # Logs that are read sooner than processes start.


class Report(BaseModel):
    """The figures at the top are the first group's."""

    version: files.Version = 1
    trials: int
    successes: int
    interval: tuple[float, float]
    judge_agreement: float | None
    margin: float
    groups: list[Figures]
    comparisons: list[Comparison]
    prediction_powered: list[Powered]
    rankings: list[Ranking]

    @property
    def claims(self) -> list[str]:
        return [
            *map(wording.claim, self.groups),
            *(wording.shift(group, each) for group in self.groups for each in group.shifts),
            *map(wording.comparison, self.comparisons),
            *map(wording.powered, self.prediction_powered),
            *map(wording.ranking, self.rankings),
        ]


def write_report(sources: list[str], out: Path, margin: float = 0.1) -> Report:
    groups = read_groups(sources)
    compared = comparisons(groups, margin)
    _remark(groups, compared)
    with outputs.filling(out):
        stories = _stories(groups)
        found = [figures(group, stories[group]) for group in groups]
        audit = found[0].judge_against_truth
        report = Report(
            **{name: getattr(found[0], name) for name in ("trials", "successes", "interval")},
            judge_agreement=audit and audit.successes / audit.trials,
            margin=margin,
            groups=found,
            comparisons=compared,
            prediction_powered=list(powered(groups)),
            rankings=list(rankings(groups)),
        )
        (out / "report.json").write_text(report.model_dump_json(indent=1), encoding="utf-8")
        tables.write_tables(out, groups, found)
        told = [(g, *pair) for g in groups for pair in zip(g.entries, stories[g], strict=True)]
        pages.write(
            out / PAGE,
            "report.html",
            report=report,
            words=wording,
            version=__version__,
            cell=CELL,
            frames=FRAMES,
            rows=[[*tables.trial_row(group, entry), story.steps] for group, entry, story in told],
            columns=[*tables.TRIAL, "steps"],
            films=(story.film for _, _, story in told),
        )
    return report


def read_groups(sources: list[str]) -> list[Group]:
    """A source is a path, or `NAME=PATH` to give its policy that name."""
    groups, seen = [], set()
    for source in sources:
        name, _, typed = ("", "", source) if Path(source).exists() else source.rpartition("=")
        if not (path := Path(typed).expanduser()).exists():
            raise InputError(f"{source}: no such run or file. Correct the name.")
        if path.resolve() in seen:
            raise InputError(f"{typed} is named twice. Name it once.")
        seen.add(path.resolve())
        ours = upstream_groups(path) if path.is_file() else run_groups(path)
        if name and len(ours) > 1:
            raise InputError(f"{typed} holds several policies, so it takes no name. Leave it out.")
        for group in ours:
            group.policy = name or group.policy
        groups += ours
    if len(groups) > MAX_GROUPS or sum(len(each.entries) for each in groups) > MAX_TRIALS:
        raise InputError(
            f"a report takes {MAX_GROUPS} runs or policies and {MAX_TRIALS} trials. Name fewer."
        )
    _name(groups)
    return groups


def _remark(groups: list[Group], compared: list[Comparison]) -> None:
    named = {name for each in compared for name in (each.first, each.second)}
    for group in groups:
        kin = (e for e in groups if (e.policy, e.of_skills) == (group.policy, group.of_skills))
        alike = {each.identity for each in kin if each.identity}
        remarks = {
            "Groups of this name differ in their code or weights.": len(alike) > 1,
            "It is compared with no other. If one is the same policy, name both alike, as in "
            "NAME=RUN.": len(groups) > 1 and group.name not in named,
        }
        group.notes = group.notes + [note for note, holds in remarks.items() if holds]


def _name(groups: list[Group]) -> None:
    """With no more than tells each from the others."""
    worlds = len({each.world for each in groups}) > 1
    for group in groups:
        group.name = f"{group.policy} on {group.world}" if worlds else group.policy
    for suffix in (lambda each: each.source, lambda each: groups.index(each) + 1):
        counts = Counter(each.name for each in groups)
        for group in (each for each in groups if counts[each.name] > 1):
            group.name += f" ({suffix(group)})"


def _stories(groups: list[Group]) -> dict[Group, list[Story]]:
    logs = [entry.log for group in groups for entry in group.entries]
    with ProcessPoolExecutor(CORES, get_context("fork")) as pool:
        many = sum(map(bool, logs)) > _ALONE
        read = pool.map(read_story, logs, chunksize=4) if many else map(read_story, logs)
        console = Console(file=sys.stderr)
        shown = iter(list(track(read, "Reading logs", len(logs), console=console, transient=True)))
    return {group: [next(shown) for _ in group.entries] for group in groups}
