"""Carrying one node over ROS 2 on a rig whose time runs on by itself.

Each node ticks by the rig's clock and takes whatever has arrived, so none waits for another. A
second thread receives, and sends the node's pulse. The control node brakes when a pulse stops.
"""

import gc
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph import topics
from toyblocks_ros.graph.node import Mail, Node
from toyblocks_ros.nodes.link import Link, RosNode
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.clock import Clock, sleep_until
from toyblocks_ros.robot.faults import Cause, Fault

_PRIORITY = 40  # Under the kernel's interrupt threads (50), and libfranka's own (99).
_MISSED_PULSES = 5
_LONGEST_TICK = 30.0  # Wall seconds. A node that stays in one tick for longer stops its pulse.
_START, _GIVE_UP = 600.0, 15.0  # Wall seconds for the others to appear, and for control to return.


def take_priority() -> None:
    """Run this thread, and those it starts, ahead of cameras and inference, if this user may."""
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(_PRIORITY))


class Receiver:
    """Spins a node in the background. A link pulses from the first call of `progress`."""

    def __init__(self, link: RosNode) -> None:
        self._link, self._progressed = link, -_LONGEST_TICK
        self._closing = threading.Event()
        self.failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def progress(self) -> None:
        self._progressed = time.monotonic()
        if self.failure is not None:
            raise self.failure

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        pulsed = 0.0
        try:
            while not self._closing.is_set():
                self._link.spin(fr3.DT / 4)
                now = time.monotonic()
                alive = now - self._progressed < _LONGEST_TICK
                if alive and now - pulsed > fr3.DT * 0.8 and isinstance(self._link, Link):
                    pulsed = now
                    self._link.pulse("")
        except Exception as error:
            self.failure = error


def carry_in_real_time(
    link: Link, receiver: Receiver, clock: Clock, node: Node, stopped: Callable[[], bool]
) -> None:
    """Tick the node until it raises, or `stopped` says so. A tick that is missed is not made up."""
    gc.collect()
    gc.freeze()  # A full collection of all that was imported would take longer than a tick.
    sys.setswitchinterval(0.001)
    deadline = time.monotonic() + _START
    while (
        absent := [name for name, pulses in link.pulses.items() if not pulses]
    ) and not stopped():
        if time.monotonic() > deadline:
            raise ToyblocksError(f"{absent[0]} did not start within {_START:.0f} s")
        receiver.progress()
        time.sleep(0.02)

    is_control = link.name == topics.CONTROL
    missed, control_heard = dict.fromkeys(link.pulses, 0), time.monotonic()
    while not stopped():
        receiver.progress()
        now = (clock.now() // fr3.TICK + 1) * fr3.TICK
        # The others tick a little after control, and so find its messages of the same tick.
        if not sleep_until(clock, now + (0 if is_control else fr3.TICK // 4), at_most=1.0):
            continue
        inbox = _drain(link)
        for name, pulses in link.pulses.items():
            missed[name] = 0 if pulses else missed[name] + 1
            pulses.clear()
        silent = [name for name in missed if missed[name] >= _MISSED_PULSES]
        if is_control and silent:
            cause: Cause = "policy_hung" if silent == [topics.POLICY] else "node"
            inbox.put(
                topics.ALARM,
                Fault(cause=cause, detail=f"{' and '.join(silent)} stopped responding"),
            )
        if not missed.get(topics.CONTROL):
            control_heard = time.monotonic()
        elif time.monotonic() - control_heard > _GIVE_UP:
            raise ToyblocksError(f"{topics.CONTROL} has not responded for {_GIVE_UP:.0f} s")
        link.publish(node.tick(now, inbox))


def _drain(link: Link) -> Mail:
    inbox = link.new_inbox()
    for topic, queue in link.arrived.items():
        while queue:
            inbox.put(topic, queue.popleft())
    return inbox
