"""`toyblocks report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from toyblocks_ros.cli.options import JsonOption, new


def report(
    runs: Annotated[
        list[str],
        Argument(
            metavar="RUN...",
            help="Runs, or upstream's eval_log or eval_episodes.json. NAME=RUN names the policy.",
        ),
    ],
    out: Annotated[Path, new("A new folder for the report.")],
    margin: Annotated[
        float,
        Option(min=0.01, max=0.5, help="Rates this close are equivalent. Choose it beforehand."),
    ] = 0.1,
    json: JsonOption = False,
) -> None:
    """Write rates and comparisons, with their evidence, as a page, JSON, CSV and LaTeX."""
    from toyblocks_ros.report.report import PAGE, write_report

    written = write_report(runs, out, margin)
    print(written.model_dump_json() if json else "\n".join([*written.claims, f"See {out / PAGE}"]))
