"""The whole graph in one process, with no ROS: the same nodes, ticked in turn."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, redirect_stdout, suppress
from pathlib import Path

from toyblocks_ros.errors import describe
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.node import Finished, Mail, Node
from toyblocks_ros.nodes.jobs import Job, open_job
from toyblocks_ros.nodes.stopping import INTERRUPTED, Stop
from toyblocks_ros.nodes.wiring import Wiring
from toyblocks_ros.robot import fr3
from toyblocks_ros.trials.logger import TrialLogger
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import Trial


class Graph(ExitStack):
    """A job's nodes. On exit they are closed, with `cause` for whatever is left open."""

    def __init__(self, job: Job, quiet: bool = True) -> None:
        super().__init__()
        self.cause = INTERRUPTED
        self._job, self._wiring = job, self.enter_context(Wiring(job, quiet))
        self._reads = {name: set(topics.read_by(name, job.sees_truth)) for name in job.nodes}
        self._nodes: dict[str, Node] = {}
        self._sent: list[Mail] = []
        self._now = 0

    def run(self, trials: Sequence[Trial] = (), stopped: Callable[[], bool] = bool) -> None:
        """Tick until the job's work, or these trials, are done. More trials may follow."""
        nodes = self._nodes
        for name in () if nodes else self._job.nodes:
            nodes[name] = self._wiring.build(name)
            self.callback(self._close, nodes[name])
        if isinstance(logger := nodes.get(topics.LOGGER), TrialLogger):
            logger.take(trials)
        with suppress(Finished):
            while not stopped():
                self._now += fr3.TICK
                arrived, self._sent = self._sent, []
                for name, node in nodes.items():
                    self._sent.append(node.tick(self._now, _deliver(arrived, self._reads[name])))

    def _close(self, node: Node) -> None:
        with suppress(OSError):
            node.close(self.cause)


def run_in_process(run: Run) -> None:
    """Run the pending trials."""
    with run.claimed():
        work(run.folder, run.pending())


def work(folder: Path, trials: Sequence[Trial] = ()) -> None:
    """Tick a job's nodes until it ends. Any fault is left with its `Stop`."""
    stop = Stop(folder)
    with stop.listening(), redirect_stdout(sys.stderr), Graph(open_job(folder), False) as graph:
        try:
            graph.run(trials, lambda: stop.asked)
        except KeyboardInterrupt:
            pass
        except Exception as error:
            stop.blame(describe(error))
        graph.cause = stop.cause


def _deliver(sent: list[Mail], wanted: set[topics.Topic[object]]) -> Mail:
    inbox = Mail()
    for outbox in sent:
        for topic, message in outbox:
            if topic in wanted:
                inbox.put(topic, message)
    return inbox
