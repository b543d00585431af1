"""One node's publishers, subscriptions and stop service on rclpy."""

from collections import deque
from collections.abc import Callable
from importlib import import_module
from typing import Any

import rclpy
from rclpy.experimental import EventsExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from std_srvs.srv import Trigger

from toyblocks_ros.graph import codec, topics
from toyblocks_ros.graph.node import Mail
from toyblocks_ros.nodes.jobs import Job
from toyblocks_ros.robot.faults import Fault

# Reliable, and kept for late joiners, so that nothing hangs on when discovery ends.
_QOS = QoSProfile(depth=16, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def ros_class(topic: topics.Topic[Any]) -> Any:
    module, _, name = codec.ros_type(topic).rpartition("/")
    return getattr(import_module(module.replace("/", ".")), name)


def stop_caller(ros: Any) -> Callable[[], object]:
    """Calls the control node's stop service, from any thread and without waiting."""
    client = ros.create_client(Trigger, "stop")
    return lambda: client.call_async(Trigger.Request())


class RosNode:
    """An rclpy node with its executor."""

    def __init__(self, name: str, ros_arguments: list[str]) -> None:
        # Jazzy needs the profile under a name that Kilted reads too, but warns of.
        quiet = ["--ros-args", "--log-level", "rmw_fastrtps_shared_cpp:=error"]
        rclpy.init(args=[*ros_arguments, *quiet], signal_handler_options=SignalHandlerOptions.NO)
        self.ros = rclpy.create_node(name, enable_rosout=False, start_parameter_services=False)
        self._executor = EventsExecutor()
        self._executor.add_node(self.ros)

    def spin(self, seconds: float) -> None:
        """Handle one arrival, waiting that long at most."""
        self._executor.spin_once(timeout_sec=seconds)

    def close(self) -> None:
        self._executor.shutdown()
        self.ros.destroy_node()
        rclpy.shutdown()


class Link(RosNode):
    """`arrived` queues each topic's messages, and `pulses` each other node's word that it lives."""

    def __init__(self, name: str, job: Job, ros_arguments: list[str]) -> None:
        super().__init__(name, ros_arguments)
        self.name, ros = name, self.ros
        codec.ros_types()  # Now, since loading them takes longer than a tick.
        self._publishers = {
            topic: ros.create_publisher(ros_class(topic), topic.name, _QOS)
            for topic in topics.published_by(name)
        }
        self.arrived = {topic: deque[Any]() for topic in topics.read_by(name, job.sees_truth)}
        for topic in self.arrived:
            ros.create_subscription(
                ros_class(topic), topic.name, self._receiver(topic), _QOS, raw=True
            )
        self._pulse = ros.create_publisher(String, f"pulse/{name}", _QOS)
        self.pulses = {other: deque[str]() for other in job.nodes if other != name}
        for other in self.pulses:
            ros.create_subscription(String, f"pulse/{other}", self._listener(other), _QOS)
        self._alarms = deque[Fault]()
        if name == topics.CONTROL:
            ros.create_service(Trigger, "stop", self._on_stop)

    def publish(self, outbox: Mail) -> None:
        for topic, message in outbox:
            self._publishers[topic].publish(codec.encode(topic, message))

    def pulse(self, text: str) -> None:
        self._pulse.publish(String(data=text))

    def new_inbox(self) -> Mail:
        """An inbox that holds any call of the stop service."""
        inbox = Mail()
        while self._alarms:
            inbox.put(topics.ALARM, self._alarms.popleft())
        return inbox

    def _receiver(self, topic: topics.Topic[Any]) -> Callable[[bytes], None]:
        return lambda data: self.arrived[topic].append(codec.decode(topic, data))

    def _listener(self, other: str) -> Callable[[Any], None]:
        return lambda message: self.pulses[other].append(message.data)

    def _on_stop(self, request: Any, response: Any) -> Any:
        self._alarms.append(Fault(cause="operator_stop", detail="the stop service was called"))
        response.success, response.message = True, "braking"
        return response
