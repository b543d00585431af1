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
            if name == "emulator":
                _emulate(Path(folder), stop)
            else:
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
    from toyblocks_ros.nodes.devices import clock_of
    from toyblocks_ros.nodes.jobs import open_job
    from toyblocks_ros.nodes.link import Link
    from toyblocks_ros.nodes.lockstep import carry_in_lockstep
    from toyblocks_ros.nodes.realtime import Receiver, carry_in_real_time, take_priority
    from toyblocks_ros.nodes.wiring import Wiring
    from toyblocks_ros.trials.logger import TrialLogger
    from toyblocks_ros.trials.run import Run

    job = open_job(folder)
    with ExitStack() as stack:
        if name == topics.LOGGER and isinstance(job, Run):
            stack.enter_context(job.claimed())
        link = stack.enter_context(closing(Link(name, job, ros_arguments)))
        wiring = Wiring(job)
        carry = partial(carry_in_lockstep, link)
        if name == topics.CONTROL and job.rig.kind == "real":
            take_priority()
        if wiring.devices is not None:
            receiver = stack.enter_context(closing(Receiver(link)))
            carry = partial(carry_in_real_time, link, receiver, clock_of(wiring.devices))
        node = stack.enter_context(wiring).build(name, link.ros)
        if isinstance(node, TrialLogger) and isinstance(job, Run):
            node.take(job.pending())
        try:
            with suppress(Finished):
                # The logger must not take a node that is on its way out for one that hangs.
                carry(node, lambda: stop.asked or (name == topics.LOGGER and stop.blamed))
        except Exception as error:
            stop.blame(f"{name}: {describe(error)}")
            raise
        finally:
            node.close(stop.cause)


def _emulate(folder: Path, stop: Stop) -> None:
    from toyblocks_ros.nodes.jobs import open_job
    from toyblocks_ros.twin.emulator.link import folder_for
    from toyblocks_ros.twin.emulator.server import Emulator

    job = open_job(folder)
    with closing(Emulator(job.rig, job.blocks, folder_for(folder))) as emulator:
        emulator.serve(lambda: stop.asked)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
