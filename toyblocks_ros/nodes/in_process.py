"""The whole graph in one process, with no ROS: the same nodes, ticked in turn."""

import multiprocessing
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from itertools import count
from multiprocessing.connection import wait
from pathlib import Path

from toyblocks_ros.errors import describe
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.node import Finished, Mail
from toyblocks_ros.nodes.jobs import open_job
from toyblocks_ros.nodes.stopping import Stop
from toyblocks_ros.nodes.wiring import Wiring
from toyblocks_ros.robot import fr3
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import Trial


def run_in_process(run: Run, workers: int = 1) -> None:
    """Run the pending trials, shared among `workers` processes."""
    with run.claimed():
        trials = run.pending()
        workers = 1 if run.setup.until_decided else workers  # Its pairs count in their order.
        if min(workers, len(trials)) <= 1:
            work(run.folder, trials)
        else:
            _share(run.folder, [trials[n::workers] for n in range(min(workers, len(trials)))])


def work(folder: Path, trials: Sequence[Trial] = (), child: bool = False) -> None:
    """Tick a job's nodes until it ends. Any fault is left with its `Stop`."""
    job, stop = open_job(folder), Stop(folder, child)
    nodes = {}
    with (
        stop.listening(),
        redirect_stdout(sys.stderr),
        Wiring(job, trials) as wiring,
    ):
        reads = {name: set(topics.read_by(name, job.sees_truth)) for name in job.nodes}
        try:
            for name in job.nodes:
                nodes[name] = wiring.build(name)
            sent: list[Mail] = []
            for now in count(fr3.TICK, fr3.TICK):
                if stop.asked:
                    break
                sent = [node.tick(now, _deliver(sent, reads[name])) for name, node in nodes.items()]
        except (Finished, KeyboardInterrupt):
            pass
        except Exception as error:
            stop.blame(describe(error))
        for node in nodes.values():
            with suppress(OSError):
                node.close(stop.cause)


def _deliver(sent: list[Mail], wanted: set[topics.Topic[object]]) -> Mail:
    inbox = Mail()
    for outbox in sent:
        for topic, message in outbox:
            if topic in wanted:
                inbox.put(topic, message)
    return inbox


def _share(folder: Path, shares: list[list[Trial]]) -> None:
    stop, context = Stop(folder), multiprocessing.get_context("spawn")
    running = [context.Process(target=work, args=(folder, share, True)) for share in shares]
    with stop.listening():
        for worker in running:
            worker.start()
        while running:
            wait([worker.sentinel for worker in running], timeout=0.1)
            for worker in [worker for worker in running if worker.exitcode is not None]:
                running.remove(worker)
                if not stop.asked:
                    stop.blame_exit("a worker", worker.exitcode or 0)
            if stop.asked or stop.blamed:
                for worker in running:
                    worker.terminate()
