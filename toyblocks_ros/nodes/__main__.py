"""One ROS 2 node of a run: `python -m toyblocks_ros.nodes NAME RUN --ros-args ...`."""

import sys
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from toyblocks_ros.errors import describe
from toyblocks_ros.nodes.stopping import Stop


def main(name: str, folder: str, *ros_arguments: str) -> int:
    stop = Stop(Path(folder), child=True)
    with (
        stop.listening()
    ):  # Before the slow imports, so that an early Ctrl-C is as clean as a late one.
        try:
            _serve(name, Path(folder), list(ros_arguments), stop)
        except KeyboardInterrupt:
            pass
        except Exception as error:
            stop.blame(f"{name}: {describe(error)}")
            return 1
    return 0


def _serve(name: str, folder: Path, ros_arguments: list[str], stop: Stop) -> None:
    from toyblocks_ros.graph import topics
    from toyblocks_ros.graph.node import Finished
    from toyblocks_ros.nodes.lockstep import Lockstep
    from toyblocks_ros.nodes.progress import show_progress
    from toyblocks_ros.nodes.wiring import Wiring
    from toyblocks_ros.trials.run import Run

    run = Run(folder)
    with ExitStack() as stack:
        trials = []
        if name == topics.LOGGER:
            stack.enter_context(run.claimed())
            trials = run.pending()
        link = stack.enter_context(
            closing(Lockstep(name, run.setup.policy.sees_truth, ros_arguments))
        )
        node = stack.enter_context(Wiring(run, trials, partial(show_progress, run))).build(name)
        try:
            with suppress(Finished):
                link.carry(node, lambda: stop.asked)
        except Exception as error:
            stop.blame(f"{name}: {describe(error)}")
            raise
        finally:
            node.close(stop.cause)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
