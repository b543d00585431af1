"""The command's entry point. Each verb imports its library only when it runs."""

import re
import signal
import sys

import typer

from toyblocks_ros.cli import (
    blocks,
    calibrate,
    collect,
    doctor,
    emulate,
    export,
    identify,
    mcp,
    replay,
    report,
    review,
    scenes,
    score,
    serve,
    spell,
    train,
)
from toyblocks_ros.errors import InputError, ToyblocksError, describe

app = typer.Typer(
    help="Run, judge and log ToyBlocks trials.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 120},
)
app.command()(spell.spell)
app.command()(spell.skill)
app.command()(report.report)
app.command()(review.review)
app.command()(review.regrade)
app.command()(replay.replay)
app.command()(identify.identify)
app.command()(identify.excite)
app.command()(export.export)
app.command()(collect.collect)
app.command()(train.train)
app.command()(mcp.mcp)
app.command()(doctor.doctor)
app.command()(serve.serve)
app.command()(emulate.emulate)
app.command()(emulate.inject)
app.command(hidden=True)(spell.conclude)
app.add_typer(blocks.app, name="blocks")
app.add_typer(calibrate.app, name="calibrate")
app.add_typer(scenes.app, name="scenes")
app.add_typer(score.app, name="score")


def _refuse_empty(words: list[str]) -> None:
    """`--policy "$UNSET"` must not pass for the default."""
    for before, word in zip(["toyblocks", *words], words, strict=False):
        if re.fullmatch(r"(--[\w-]+=)?", word):
            raise InputError(
                f"what follows {word or before} is empty, as an unset variable is. "
                "Give it a value, or leave it out."
            )


def main() -> None:
    # A script's background job starts with SIGINT ignored, and `kill -INT` has to end it too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        _refuse_empty(sys.argv[1:])
        app(prog_name="toyblocks")
    except SystemExit as ending:  # Typer turns Ctrl-C into status 130.
        sys.exit(1 if ending.code == 130 else ending.code)
    except Exception as error:
        print(f"toyblocks: {describe(error)}", file=sys.stderr)
        sys.exit(error.status if isinstance(error, ToyblocksError) else 1)
