"""Every topic, with the one node that publishes it and the nodes that read it."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from toyblocks_ros.graph import messages
from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.robot.devices import Joints, Trajectory
from toyblocks_ros.robot.faults import Fault
from toyblocks_ros.robot.rig import CAMERAS, CameraName

M = TypeVar("M")

CONTROL, POLICY, LOGGER = "control", "policy_server", "trial_logger"
CAMERA_NODES: dict[CameraName, str] = {camera: f"{camera}_camera" for camera in CAMERAS}
NODES = (CONTROL, *CAMERA_NODES.values(), POLICY, LOGGER)
# A job with no trials has one of these in place of the logger, and no policy.
ERRANDS = HAND_EYE, ENROLLER, EXCITER = "hand_eye", "enroller", "exciter"


@dataclass(frozen=True, eq=False)
class Topic(Generic[M]):
    name: str
    kind: type[M]
    publisher: str
    readers: tuple[str, ...]
    frame: str = "base"


ALL: list[Topic[Any]] = []


def _topic(
    name: str, kind: type[M], publisher: str, *readers: str, frame: str = "base"
) -> Topic[M]:
    """The logger reads every topic but its own, so that the log misses nothing."""
    readers += () if publisher == LOGGER else (LOGGER,)
    ALL.append(topic := Topic(name, kind, publisher, readers, frame))
    return topic


@dataclass(frozen=True)
class CameraTopics:
    info: Topic[messages.CameraInfo]
    colour: Topic[messages.Jpeg]
    depth: Topic[messages.Depth]
    video: Topic[messages.Jpeg]
    status: Topic[messages.CameraStatus]


def _camera(name: CameraName) -> CameraTopics:
    node, frame = CAMERA_NODES[name], f"{name}_color_optical_frame"
    return CameraTopics(
        _topic(f"{name}/color/camera_info", messages.CameraInfo, node, POLICY, frame=frame),
        _topic(f"{name}/color/image_raw/compressed", messages.Jpeg, node, POLICY, frame=frame),
        _topic(
            f"{name}/aligned_depth_to_color/image_raw", messages.Depth, node, POLICY, frame=frame
        ),
        _topic(f"{name}/video/compressed", messages.Jpeg, node, frame=frame),
        _topic(f"{name}/status", messages.CameraStatus, node, CONTROL),
    )


@dataclass(frozen=True)
class DriverTopics:
    """What a node that works the rig publishes."""

    trajectory: Topic[Trajectory]
    capture: Topic[messages.Capture]
    blocks: Topic[messages.Blocks]


def _driver(prefix: str, node: str) -> DriverTopics:
    return DriverTopics(
        _topic(f"{prefix}/trajectory", Trajectory, node, CONTROL),
        _topic(f"{prefix}/capture", messages.Capture, node, *CAMERA_NODES.values()),
        _topic(f"{prefix}/blocks", messages.Blocks, node),
    )


JOINT_STATES = _topic("joint_states", Joints, CONTROL, POLICY)
JOINT_COMMANDS = _topic("joint_commands", Joints, CONTROL, POLICY)
LEASE = _topic("control/lease", messages.LeaseRequest, LOGGER, CONTROL)
CONTROL_STATUS = _topic("control/status", messages.ControlStatus, CONTROL)
CAMERA = {camera: _camera(camera) for camera in CAMERAS}
FROM_POLICY, FROM_LOGGER = _driver("policy", POLICY), _driver("trial", LOGGER)
GOAL = _topic("policy/goal", messages.Goal, LOGGER, POLICY)
GOAL_STATUS = _topic("policy/status", messages.GoalStatus, POLICY)
STEP = _topic("policy/step", messages.StepReport, POLICY)
TOOL_CALL = _topic("policy/tool_call", messages.ToolCall, POLICY)
TOOL_ANSWER = _topic("policy/tool_answer", messages.ToolAnswer, POLICY)
SHOWN = _topic("policy/shown/compressed", messages.Jpeg, POLICY, frame="front_color_optical_frame")
DETOUR = _topic("policy/detour", messages.Detour, POLICY)
CHUNK = _topic("policy/chunk", messages.ChunkReport, POLICY)
VERDICT = _topic("trial/verdict", Verdict, LOGGER)
LAY_OUT = _topic("stage/lay_out", messages.LayOut, LOGGER, CONTROL)
TRUTH = _topic("stage/truth", messages.Truth, CONTROL, *CAMERA_NODES.values())
# Not on the wire: whatever carries the control node tells it of a stop call or a silent node.
ALARM = Topic("alarm", Fault, "", ())


def published_by(node: str) -> list[Topic[Any]]:
    return [topic for topic in ALL if topic.publisher == _role(node)]


def _role(node: str) -> str:
    return LOGGER if node in ERRANDS else node


def read_by(node: str, oracle: bool) -> list[Topic[Any]]:
    """A node's subscriptions. The truth reaches the policy server only for an oracle."""
    granted = TRUTH if oracle and node == POLICY else None
    return [topic for topic in ALL if _role(node) in topic.readers or topic is granted]
