"""Options that several verbs share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from toyblocks_ros.errors import InputError

NAME_OR_FILE = "NAME|FILE"

RigOption = Annotated[str | None, Option(metavar=NAME_OR_FILE, help="The rig. [default: twin]")]
BlocksOption = Annotated[
    str | None, Option(metavar=NAME_OR_FILE, help="The block set. [default: toyblocks]")
]
ScenesOption = Annotated[
    str | None, Option(metavar=NAME_OR_FILE, help="The scenes. [default: thirty]")
]
PolicyOption = Annotated[
    str | None,
    Option(
        metavar=f"{NAME_OR_FILE}|URL",
        help="A card, a ManiFlow training folder, or a `toyblocks serve`. [default: builtin]",
    ),
]
InProcessOption = Annotated[bool, Option("--in-process", help="Run the same graph without ROS.")]
LogsArgument = Annotated[list[Path], Argument(metavar="LOG_OR_RUN...", help="Logs, or folders.")]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]


def write_new(path: Path, content: str | bytes) -> None:
    """Write a file that the user named, but never over one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
    except FileExistsError:
        raise InputError(f"{path} already exists. Name a new file.") from None
