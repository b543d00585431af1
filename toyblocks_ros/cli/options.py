"""Options that several verbs share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from toyblocks_ros.errors import InputError, ToyblocksError, describe
from toyblocks_ros.nodes.stopping import interruptible
from toyblocks_ros.outputs import require_new

NAME_OR_FILE = "NAME|FILE"


def _there(given: Path | list[Path] | None) -> Path | list[Path] | None:
    for path in given if isinstance(given, list) else filter(None, [given]):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder. Correct the name.")
    return given


def _new(path: Path | None) -> Path | None:
    require_new(path)
    return path


def _logs(paths: list[Path]) -> list[Path]:
    from toyblocks_ros.replay.source import find_logs

    return find_logs(paths)


def existing(help: str, metavar: str | None = None) -> Any:
    """A path to read. A wrong one is refused as it is parsed, before any library has loaded."""
    return Argument(metavar=metavar, help=help, callback=_there)


def new(help: str, metavar: str = "DIR") -> Any:
    """An `--out` that must not exist yet, which is checked as early."""
    return Option(metavar=metavar, help=help, callback=_new)


RigOption = Annotated[str | None, Option(metavar=NAME_OR_FILE, help="The rig. [default: twin]")]
BlocksOption = Annotated[
    str | None, Option(metavar=NAME_OR_FILE, help="The block set. [default: toyblocks]")
]
ScenesOption = Annotated[
    str | None,
    Option(
        metavar=NAME_OR_FILE,
        help="The scenes. For skills, also a split: left-to-right, inner-to-outer, "
        "outer-to-inner or low-to-high. [default: thirty]",
    ),
]
PolicyOption = Annotated[
    str | None,
    Option(
        metavar=f"{NAME_OR_FILE}|URL",
        help="A card, a ManiFlow training folder, or a `toyblocks serve`. [default: builtin]",
    ),
]
InProcessOption = Annotated[bool, Option("--in-process", help="Run the same graph without ROS.")]
LogsArgument = Annotated[
    list[Path], Argument(metavar="LOG_OR_RUN...", help="Logs, or folders.", callback=_logs)
]
WorkersOption = Annotated[
    int, Option(min=1, max=256, help="Processes that share the work, without ROS.")
]
ClusterOption = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler whose workers share it instead.")
]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]


@contextmanager
def resumable(command: str) -> Iterator[None]:
    """Work that is stopped, or that meets a fault, ends by saying how to go on."""
    try:
        with interruptible():
            yield
    except InputError:
        raise
    except (Exception, KeyboardInterrupt) as error:
        cause = describe(error) if isinstance(error, Exception) else "interrupted"
        raise ToyblocksError(f"{cause.rstrip('.')}. Go on with: {command}") from None


def write_new(path: Path, content: str | bytes) -> None:
    """Write a file that the user named, but never over one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
    except FileExistsError:
        raise InputError(f"{path} already exists. Name a new file.") from None
