"""Errors that reach users as one message, with no traceback."""

import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class ToyblocksError(Exception):
    """A fault that stops the work."""

    status = 1


class InputError(ToyblocksError):
    """A file or an argument that the user has to correct."""

    status = 2


def describe(error: BaseException) -> str:
    """An error as one message. One that was not foreseen also gives its type and place."""
    if isinstance(error, ToyblocksError | OSError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"


def suggest(typed: str, valid: Iterable[str]) -> str:
    """The fix for a name that is not among the valid ones."""
    choices = list(valid)
    close = get_close_matches(typed, choices, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(choices)}."
