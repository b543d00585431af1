"""Carrying one node of the twin over ROS 2, in lockstep with the others.

After each tick a node publishes how many messages it has sent on each of its topics. It begins
the next tick once every other node has done so and all those messages have arrived. So nothing is
lost or late, and a run gives the same messages as in one process, however slow the machine.
"""

import json
import time
from collections import Counter, deque
from collections.abc import Callable
from itertools import count
from typing import Any

from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph.node import Mail, Node
from toyblocks_ros.nodes.link import Link
from toyblocks_ros.robot import fr3

_PATIENCE = 900.0  # Wall seconds for one tick of another node, which may run Molmo on a CPU.


def carry_in_lockstep(link: Link, node: Node, stopped: Callable[[], bool]) -> None:
    """Tick the node until it raises, or `stopped` says so."""
    inbox: Mail | None = Mail()
    for now in count(fr3.TICK, fr3.TICK):
        if inbox is None or stopped():
            return
        link.publish(outbox := node.tick(now, inbox))
        sent = Counter(topic.name for topic, _ in outbox)
        link.pulse(json.dumps({"version": 1, "stamp": now, "sent": sent}))
        inbox = _collect(link, now, stopped)


def _collect(link: Link, now: int, stopped: Callable[[], bool]) -> Mail | None:
    """All that the others sent on the tick `now`."""
    deadline = time.monotonic() + _PATIENCE

    def wait_for(queue: deque[Any], sender: str) -> bool:
        while not queue and not stopped():
            if time.monotonic() > deadline:
                raise ToyblocksError(f"{sender} has not answered for {_PATIENCE:.0f} s")
            link.spin(0.05)
        return bool(queue)

    inbox = link.new_inbox()
    by_name = {topic.name: topic for topic in link.arrived}
    for sender, pulses in link.pulses.items():
        if not wait_for(pulses, sender):
            return None
        report = json.loads(pulses.popleft())
        if report["stamp"] != now:
            raise ToyblocksError(f"{sender} is out of step. Is something else publishing as it?")
        for name, number in report["sent"].items():
            for topic in [by_name[name]] * number if name in by_name else ():
                if not wait_for(link.arrived[topic], sender):
                    return None
                inbox.put(topic, link.arrived[topic].popleft())
    return inbox
