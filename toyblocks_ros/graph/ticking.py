"""Coroutines that a node resumes once a tick."""

import types
from collections.abc import Coroutine, Generator
from typing import Any

Task = Coroutine[Any, Any, None]


@types.coroutine
def next_tick() -> Generator[None, None, None]:
    yield


def resume(task: Task) -> bool:
    """Run a task up to its next wait, and say whether it has more to do."""
    try:
        task.send(None)
    except StopIteration:
        return False
    return True
