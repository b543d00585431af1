"""Carrying one node over ROS 2, in lockstep with the others.

After each tick a node publishes how many messages it has sent on each of its topics. It begins
the next tick once every other node has done so and all those messages have arrived. So nothing is
lost or late, and a run gives the same bytes as in one process, however slow the machine.
"""

import json
import time
from collections import Counter, deque
from collections.abc import Callable
from importlib import import_module
from itertools import count
from typing import Any

import rclpy
from rclpy.experimental import EventsExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph import codec, topics
from toyblocks_ros.graph.node import Mail, Node
from toyblocks_ros.robot import fr3

# Reliable, and kept for late joiners, so that nothing hangs on when discovery ends.
_QOS = QoSProfile(depth=16, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_PATIENCE = 120.0  # Wall seconds for one tick of another node.


def ros_class(topic: topics.Topic[Any]) -> Any:
    module, _, name = codec.ros_type(topic).rpartition("/")
    return getattr(import_module(module.replace("/", ".")), name)


def _into(queue: deque[Any]) -> Callable[[Any], None]:
    """rclpy inspects a callback's signature, which `queue.append` lacks."""
    return lambda message: queue.append(message)


class Lockstep:
    def __init__(self, name: str, oracle: bool, ros_arguments: list[str]) -> None:
        # Jazzy needs the profile under a name that Kilted reads too, but warns of.
        quiet = ["--ros-args", "--log-level", "rmw_fastrtps_shared_cpp:=error"]
        rclpy.init(args=[*ros_arguments, *quiet], signal_handler_options=SignalHandlerOptions.NO)
        self._ros = ros = rclpy.create_node(
            name, enable_rosout=False, start_parameter_services=False
        )
        self._publishers = {
            topic: ros.create_publisher(ros_class(topic), topic.name, _QOS)
            for topic in topics.ALL
            if topic.publisher == name
        }
        self._arrived = {topic: deque[bytes]() for topic in topics.read_by(name, oracle)}
        for topic, queue in self._arrived.items():
            ros.create_subscription(ros_class(topic), topic.name, _into(queue), _QOS, raw=True)
        self._done = ros.create_publisher(String, f"lockstep/{name}", _QOS)
        self._reports = {other: deque[String]() for other in topics.NODES if other != name}
        for other, reports in self._reports.items():
            ros.create_subscription(String, f"lockstep/{other}", _into(reports), _QOS)
        self._executor = EventsExecutor()
        self._executor.add_node(ros)

    def carry(self, node: Node, stopped: Callable[[], bool]) -> None:
        """Tick the node until it raises, or `stopped` says so."""
        inbox: Mail | None = Mail()
        for now in count(fr3.TICK, fr3.TICK):
            if inbox is None or stopped():
                return
            sent: Counter[str] = Counter()
            for topic, message in node.tick(now, inbox):
                self._publishers[topic].publish(codec.encode(topic, message))
                sent[topic.name] += 1
            self._done.publish(String(data=json.dumps({"version": 1, "stamp": now, "sent": sent})))
            inbox = self._collect(now, stopped)

    def close(self) -> None:
        self._executor.shutdown()
        self._ros.destroy_node()
        rclpy.shutdown()

    def _collect(self, now: int, stopped: Callable[[], bool]) -> Mail | None:
        """All that the others sent on the tick `now`."""
        deadline = time.monotonic() + _PATIENCE

        def wait_for(queue: deque[Any], sender: str) -> bool:
            while not queue and not stopped():
                if time.monotonic() > deadline:
                    raise ToyblocksError(f"{sender} has not answered for {_PATIENCE:.0f} s")
                self._executor.spin_once(timeout_sec=0.05)
            return bool(queue)

        inbox = Mail()
        by_name = {topic.name: topic for topic in self._arrived}
        for sender, reports in self._reports.items():
            if not wait_for(reports, sender):
                return None
            report = json.loads(reports.popleft().data)
            if report["stamp"] != now:
                raise ToyblocksError(
                    f"{sender} is out of step. Is something else publishing as it?"
                )
            for name, number in report["sent"].items():
                for topic in [by_name[name]] * number if name in by_name else ():
                    if not wait_for(self._arrived[topic], sender):
                        return None
                    inbox.put(topic, codec.decode(topic, self._arrived[topic].popleft()))
        return inbox
