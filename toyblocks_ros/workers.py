"""Sharing out work that needs only what it is sent: here, among processes, or on a Dask cluster."""

import logging
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from toyblocks_ros.errors import InputError, ToyblocksError
from toyblocks_ros.extras import require
from toyblocks_ros.shipped import code_version

T = TypeVar("T")
R = TypeVar("R")

CORES = min(len(os.sched_getaffinity(0)), 8)  # That work takes unasked.
SCRATCH = ".toyblocks_workers_"

_SEMAPHORES = "toyblocks_"
_CONNECTING = 5  # Seconds.
_AHEAD = 2  # Tasks that wait for each worker.


@dataclass(frozen=True)
class Workers:
    """`count` processes on this machine, or those of the Dask scheduler at `cluster`."""

    count: int = 1
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.cluster and self.count > 1:
            raise InputError("a cluster has its own workers. Give either --workers or --cluster.")
        if self.cluster:  # Now, before any folder is made.
            require("cluster", "distributed")
            _connect(self.cluster).close()

    @property
    def several(self) -> bool:
        return self.count > 1 or self.cluster is not None

    def each(
        self, work: Callable[[T], R], tasks: Iterable[T], scratch: Path | None = None
    ) -> Iterator[R]:
        """One result for each task, as they come. A cluster does a lost task again.

        Local workers keep their temporary files under `scratch`, where a kill leaves them.
        """
        if not self.several:
            yield from map(work, tasks)
            return
        tasks, version, running = iter(tasks), code_version(), set[Future[R]]()
        started = _cluster(self.cluster) if self.cluster else _processes(self.count, scratch)
        with started as (pool, size):
            try:
                while True:
                    for task in islice(tasks, max(_AHEAD * size() - len(running), 0)):
                        running.add(pool.submit(_in_worker, version, work, task))
                    if not running:
                        return
                    done, running = wait(running, 1, FIRST_COMPLETED)
                    yield from (f.result() for f in sorted(done, key=lambda f: bool(f.exception())))
            except BrokenExecutor:
                raise ToyblocksError("a worker was killed") from None


ALONE = Workers()
Pool = tuple[Executor, Callable[[], int]]


@contextmanager
def _processes(count: int, under: Path | None) -> Iterator[Pool]:
    # Named so that, if everything is killed at once, a later run can tell whose they were.
    config = multiprocessing.current_process()._config  # type: ignore[attr-defined]
    config["semprefix"] = f"/{_SEMAPHORES}{os.getpid()}"
    others = set(multiprocessing.active_children())
    with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=under) as scratch:
        pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _serve, (scratch,))
        try:
            yield pool, lambda: count
        finally:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            # One that was killed in mid-result would leave the pool waiting for the rest.
            pool._result_queue._writer.close()  # type: ignore[attr-defined]
            pool.shutdown(cancel_futures=True)


def free_semaphores() -> None:
    """Remove those of local workers whose parent has gone."""
    for path in Path("/dev/shm").glob(f"sem.{_SEMAPHORES}*-*"):
        parent = path.name.removeprefix(f"sem.{_SEMAPHORES}").partition("-")[0]
        if not Path("/proc", parent).exists():
            with suppress(OSError):
                path.unlink()


def _serve(scratch: str) -> None:
    """A worker leaves Ctrl-C to its parent, keeps to one core, and does not outlive the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tempfile.tempdir = scratch
    os.environ |= {"OMP_NUM_THREADS": "1", "LP_NUM_THREADS": "0"}

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        shutil.rmtree(Path(scratch), ignore_errors=True)
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


def _connect(address: str) -> Any:
    from distributed import Client

    for name in ("distributed", "distributed.client"):  # Their tracebacks name no cause.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with suppress(OSError, ValueError):
        if address.rpartition("://")[0] in ("", "tcp", "tls"):
            return Client(address, timeout=_CONNECTING, set_as_default=False)
    raise InputError(
        f"--cluster: no Dask scheduler answers at {address}. "
        "Start one with `dask scheduler`, and give the address that it prints."
    )


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    count = 1

    def size() -> int:
        nonlocal count
        try:
            before, count = count, len(client.nthreads())
        except Exception:
            raise CancelledError from None
        if before and not count:
            print(f"Waiting for a worker of {address}", file=sys.stderr)
        return max(count, 1)

    with _connect(address) as client:
        try:
            yield client.get_executor(pure=False), size
        except CancelledError:
            raise ToyblocksError(f"the Dask scheduler at {address} has gone") from None


@cache
def _own_thread() -> Executor:
    """An OpenGL context stays with the thread that made it, and Dask's threads take turns."""
    return ThreadPoolExecutor(1)


def _in_worker(version: str, work: Callable[[T], R], task: T) -> R:
    if version != code_version():
        raise ToyblocksError(
            f"a worker has toyblocks_ros {code_version()}, and this machine {version}. "
            "Install the same on all"
        )
    with redirect_stdout(sys.stderr):
        return _own_thread().submit(work, task).result()
