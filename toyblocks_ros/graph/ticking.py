"""Coroutines that a node resumes once a tick."""

import types
from collections.abc import Coroutine, Generator
from contextlib import closing
from typing import Any, TypeVar

T = TypeVar("T")
Task = Coroutine[Any, Any, None]


@types.coroutine
def next_tick() -> Generator[None, None, None]:
    yield


async def alongside(work: Coroutine[Any, Any, T], other: Task) -> T:
    """Do some work, and another task for as long as that takes."""
    going = True
    with closing(work), closing(other):
        while True:
            try:
                work.send(None)
            except StopIteration as end:
                result: T = end.value
                return result
            going = going and resume(other)
            await next_tick()


def resume(task: Task) -> bool:
    """Run a task up to its next wait, and say whether it has more to do."""
    try:
        task.send(None)
    except StopIteration:
        return False
    return True
