"""A report as CSV, and as a LaTeX table."""

import re
from pathlib import Path

from toyblocks_ros.report.groups import Entry, Group
from toyblocks_ros.report.rates import Figures
from toyblocks_ros.spreadsheets import write_csv

_FIELDS = (
    "id", "scene", "goal", "skill", "blocks", "outcome", "counted", "cause", "detail",
    "duration_s", "judged", "reason", "truth", "turns", "tool_calls", "tokens",
)  # fmt: skip
TRIAL = ("group", "world", *_FIELDS)
_COUNTS = ("unsure", "rig_faults", "interrupted", "regraded")
_LATEX = {each: f"\\{each}" for each in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
}


def trial_row(group: Group, entry: Entry) -> list[object]:
    return [group.name, group.world, *(getattr(entry, name) for name in _FIELDS)]


def write_tables(out: Path, groups: list[Group], found: list[Figures]) -> None:
    write_csv(out / "trials.csv", TRIAL, (trial_row(g, e) for g in groups for e in g.entries))
    rows = []
    for each in found:
        splits = {"skill": each.by_skill, "scene": each.by_scene, "blocks": each.by_blocks}
        splits["side"] = {
            f"{shift.split}, {shift.task}, {side}": rate
            for shift in each.shifts
            for side, rate in (("in region", shift.in_region), ("shifted", shift.shifted))
        }
        for split, rates in ({"all": {"": each}} | splits).items():
            rows += [
                [each.name, each.world, split, part, rate.successes, rate.trials, *rate.interval]
                for part, rate in rates.items()
            ]
    header = ("group", "world", "by", "part", "successes", "trials", "low", "high")
    write_csv(out / "rates.csv", header, rows)
    (out / "table.tex").write_text(_latex(found), encoding="utf-8")


def _escaped(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f]+", " ", text).translate(str.maketrans(_LATEX))


def _latex(found: list[Figures]) -> str:
    policies = [(each.policy, each.world) for each in found]
    rows = [
        [
            _escaped(each.name if policies.count((each.policy, each.world)) > 1 else each.policy),
            _escaped(each.world),
            str(each.scenes),
            f"{each.successes}/{each.trials}",
            f"{100 * each.successes / each.trials:.1f}" if each.trials else "--",
            "{:.1f}--{:.1f}".format(*(100 * end for end in each.interval)),
            *(str(getattr(each, name)) for name in _COUNTS),
        ]
        for each in found
    ]
    head = ["Policy", "Measured on", "Scenes", "Successes", r"\%", r"95\% CI"]
    head += ["Unsure", "Faults", "Interrupted", "Regraded"]
    first, *rest = (" & ".join(row) + r" \\" for row in [head, *rows])
    lines = [r"% Needs \usepackage{booktabs}.", r"\begin{tabular}{llrrrrrrrr}", r"\toprule", first]
    return "\n".join([*lines, r"\midrule", *rest, r"\bottomrule", r"\end{tabular}", ""])
