"""Options that several verbs share."""

from typing import Annotated

from typer import Option

NAME_OR_FILE = "NAME|FILE"

RigOption = Annotated[str | None, Option(metavar=NAME_OR_FILE, help="The rig. [default: twin]")]
BlocksOption = Annotated[
    str | None, Option(metavar=NAME_OR_FILE, help="The block set. [default: toyblocks]")
]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]
