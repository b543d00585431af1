"""`toyblocks export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from toyblocks_ros.cli.options import JsonOption, LogsArgument, new


def export(
    logs: LogsArgument,
    form: Annotated[
        Literal["lerobot", "csv", "mp4", "setups", "conversations"],
        Option(
            "--format",
            case_sensitive=False,
            help="`setups` are upstream's episode setups. `conversations` are of successes.",
        ),
    ],
    out: Annotated[Path, new("A new folder.")],
    successes: Annotated[bool, Option("--successes", help="Leave out other trials.")] = False,
    json: JsonOption = False,
) -> None:
    """Write logs as a LeRobot v3 data set, CSV, videos, scenes for upstream, or tool calls."""
    from toyblocks_ros.exporting.export import export

    done = export(logs, form, out, successes)
    lines = [f"Left out: {each.reason}" for each in done.skipped]
    lines.append(f"Trials written to {out}: {done.episodes}")
    print(done.model_dump_json() if json else "\n".join(lines))
