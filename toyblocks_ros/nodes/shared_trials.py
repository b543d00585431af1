"""A run's trials on workers. Each gives its logs back, so that only one process writes the run."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from toyblocks_ros import outputs
from toyblocks_ros.errors import InputError, describe
from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.nodes.in_process import Graph
from toyblocks_ros.nodes.progress import progress
from toyblocks_ros.nodes.stopping import Stop, interruptible
from toyblocks_ros.trials.run import LANDMARKS, Run
from toyblocks_ros.trials.setup import Setup, Trial
from toyblocks_ros.workers import Workers
from toyblocks_ros.world.scenes import Scene


class _Order(NamedTuple):
    """`setup` is JSON, without the scenes. `earlier` are the names of the trial's old logs."""

    setup: str
    blocks: bytes
    trial: Trial
    scene: Scene
    earlier: list[str]
    landmarks: bytes | None


class _Result(NamedTuple):
    """A try after a rig fault has a log of its own. `fault` ends the run."""

    logs: list[tuple[Verdict, bytes]]
    landmarks: bytes | None
    fault: str | None


def run_shared(run: Run, workers: Workers) -> None:
    """Run the pending trials. Any fault is left with the run's `Stop`."""
    stop, show = Stop(run.folder), progress(run)
    with run.claimed(), interruptible():
        try:
            for result in workers.each(_carry_out, _orders(run), run.folder):
                with stop.listening():  # A log and its line are written together.
                    _keep(run, result, show)
                if result.fault:
                    stop.blame(result.fault)
                if result.fault or stop.asked:
                    break
        except KeyboardInterrupt:
            pass
        except InputError:
            raise
        except Exception as error:
            stop.blame(describe(error))


def _orders(run: Run) -> Iterator[_Order]:
    setup = run.setup.model_copy(update={"scenes": {}}).model_dump_json()
    blocks, earlier = (run.folder / "blocks.zip").read_bytes(), run.verdicts()
    for trial in run.pending():
        old = [each.log for each in earlier if (each.scene, each.repeat, each.slot) == trial]
        yield _Order(setup, blocks, trial, run.setup.scenes[trial.scene], old, _landmarks(run))


def _landmarks(run: Run) -> bytes | None:
    return path.read_bytes() if (path := run.folder / LANDMARKS).exists() else None


def _keep(run: Run, result: _Result, show: Callable[[Verdict], None]) -> None:
    if result.landmarks and not _landmarks(run):
        outputs.put(run.folder / LANDMARKS, result.landmarks)
    for verdict, log in result.logs:
        outputs.put(run.folder / verdict.log, log)
        run.append(verdict)
        show(verdict)


class _Bench(ExitStack):
    """A worker's own copy of a run. It is kept, since a graph takes as long to build as a trial."""

    def __init__(self, order: _Order) -> None:
        super().__init__()
        folder = Path(self.enter_context(TemporaryDirectory(prefix="toyblocks_"))) / "run"
        self.run = Run.create(folder, Setup.model_validate_json(order.setup), order.blocks)
        self.graph = self.enter_context(Graph(self.run))


_benches: dict[tuple[str, bytes], _Bench] = {}


def _carry_out(order: _Order) -> _Result:
    if (key := (order.setup, order.blocks)) not in _benches:
        _clear()
        _benches[key] = _Bench(order)
    run, graph, fault = _benches[key].run, _benches[key].graph, None
    for path in [*run.folder.glob("*.mcap"), *run.folder.glob(LANDMARKS)]:
        path.unlink()
    for name, content in [*((name, b"") for name in order.earlier), ("trials.jsonl", b"")]:
        (run.folder / name).write_bytes(content)
    if order.landmarks:
        (run.folder / LANDMARKS).write_bytes(order.landmarks)
    run.setup.scenes.clear()
    run.setup.scenes[order.trial.scene] = order.scene
    try:
        graph.run([order.trial])
    except Exception as error:
        fault = graph.cause = describe(error)
        graph.close()
    logs = [(each, (run.folder / each.log).read_bytes()) for each in run.listed()]
    result = _Result(logs, _landmarks(run), fault)
    if fault:
        _clear()
    return result


def _clear() -> None:
    while _benches:
        _benches.popitem()[1].close()
