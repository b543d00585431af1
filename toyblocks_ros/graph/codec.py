"""Messages to and from the CDR bytes of standard ROS types, for topics and for logs alike."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from toyblocks_ros.graph.messages import Blocks, CameraInfo, Depth, Jpeg, Json
from toyblocks_ros.graph.topics import Topic
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.devices import Joints, Trajectory
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.optics import Intrinsics

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

M = TypeVar("M")

_NO_NUMBERS, _NO_BYTES = np.empty(0), np.empty(0, np.uint8)


@cache
def ros_types() -> "Typestore":
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY)


def _new(kind: str, *fields: Any) -> Any:
    return ros_types().types[kind.replace("/", "/msg/")](*fields)


def _time(stamp: int, kind: str = "Time") -> Any:
    return _new(f"builtin_interfaces/{kind}", *divmod(int(stamp), fr3.SECOND))


def stamp_of(time: Any) -> int:
    return int(time.sec * fr3.SECOND + time.nanosec)


def _header(stamp: int, frame: str) -> Any:
    return _new("std_msgs/Header", _time(stamp), frame)


def _joints(joints: Joints, frame: str) -> tuple[Any, ...]:
    header = _header(joints.stamp, frame)
    return header, list(fr3.JOINTS), joints.position, joints.velocity, _NO_NUMBERS


def _to_joints(message: Any) -> Joints:
    return Joints(stamp_of(message.header.stamp), message.position, message.velocity)


def _trajectory(trajectory: Trajectory, frame: str) -> tuple[Any, ...]:
    """Joint targets have no frame, so `frame_id` carries the lease."""
    points = [
        _new(
            "trajectory_msgs/JointTrajectoryPoint", row, *[_NO_NUMBERS] * 3, _time(time, "Duration")
        )
        for time, row in zip(
            trajectory.times, np.array(trajectory.positions, float, order="C"), strict=True
        )
    ]
    return _header(trajectory.stamp, trajectory.lease), list(fr3.JOINTS), points


def _to_trajectory(message: Any) -> Trajectory:
    times = np.array([stamp_of(point.time_from_start) for point in message.points])
    positions = np.array([point.positions for point in message.points])
    return Trajectory(stamp_of(message.header.stamp), message.header.frame_id, times, positions)


def _info(info: CameraInfo, frame: str) -> tuple[Any, ...]:
    lens = info.intrinsics
    matrices = lens.matrix.ravel(), np.eye(3).ravel(), (lens.matrix @ np.eye(3, 4)).ravel()
    whole = _new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    header = _header(info.stamp, frame)
    return header, lens.height, lens.width, "plumb_bob", np.zeros(5), *matrices, 0, 0, whole


def _to_info(message: Any) -> CameraInfo:
    lens = Intrinsics(message.width, message.height, *message.k[[0, 4, 2, 5]].tolist())
    return CameraInfo(stamp_of(message.header.stamp), lens)


def _jpeg(image: Jpeg, frame: str) -> tuple[Any, ...]:
    data = np.frombuffer(image.data, np.uint8)
    return _header(image.stamp, frame), "rgb8; jpeg compressed bgr8", data


def _to_jpeg(message: Any) -> Jpeg:
    return Jpeg(stamp_of(message.header.stamp), message.data.tobytes())


def _depth(image: Depth, frame: str) -> tuple[Any, ...]:
    height, width = image.millimetres.shape
    data = image.millimetres.ravel().view(np.uint8)
    return _header(image.stamp, frame), height, width, "16UC1", 0, 2 * width, data


def _to_depth(message: Any) -> Depth:
    pixels = message.data.view("<u2").reshape(message.height, message.width)
    return Depth(stamp_of(message.header.stamp), pixels)


def _marker(blocks: Blocks, frame: str, index: int, action: int, cube: Cube) -> Any:
    from scipy.spatial.transform import Rotation

    header = _header(blocks.stamp, frame)
    pose = _new(
        "geometry_msgs/Pose",
        _new("geometry_msgs/Point", *cube.position),
        _new("geometry_msgs/Quaternion", *Rotation.from_matrix(cube.rotations[0]).as_quat()),
    )
    return _new(
        "visualization_msgs/Marker",
        *(header, "blocks", index, 1, action, pose),
        _new("geometry_msgs/Vector3", *[blocks.edge] * 3),
        _new("std_msgs/ColorRGBA", 0.9, 0.7, 0.4, 1.0 if cube.seen else 0.5),
        *(_time(0, "Duration"), False, [], [], ""),
        _new("sensor_msgs/CompressedImage", header, "", _NO_BYTES),
        *([], cube.label or "", "", _new("visualization_msgs/MeshFile", "", _NO_BYTES), False),
    )


def _blocks(blocks: Blocks, frame: str) -> tuple[Any, ...]:
    """A marker that clears the view, then a cube for each block with its label as `text`."""
    clear = _marker(blocks, frame, -1, 3, Cube(np.zeros(3), np.eye(3)[None], None))
    return ([clear, *(_marker(blocks, frame, n, 0, cube) for n, cube in enumerate(blocks.cubes))],)


def _to_blocks(message: Any) -> Blocks:
    from scipy.spatial.transform import Rotation

    def cube(marker: Any) -> Cube:
        place, turn = marker.pose.position, marker.pose.orientation
        rotations = Rotation.from_quat([[turn.x, turn.y, turn.z, turn.w]]).as_matrix()
        position = np.array([place.x, place.y, place.z])
        return Cube(position, rotations, marker.text or None, marker.color.a == 1)

    clear, *markers = message.markers
    return Blocks(stamp_of(clear.header.stamp), clear.scale.x, [cube(marker) for marker in markers])


class _Form(NamedTuple):
    ros_type: str
    fields: Callable[[Any, str], tuple[Any, ...]]
    read: Callable[[Any], Any]


_FORMS: dict[type, _Form] = {
    Joints: _Form("sensor_msgs/msg/JointState", _joints, _to_joints),
    Trajectory: _Form("trajectory_msgs/msg/JointTrajectory", _trajectory, _to_trajectory),
    CameraInfo: _Form("sensor_msgs/msg/CameraInfo", _info, _to_info),
    Jpeg: _Form("sensor_msgs/msg/CompressedImage", _jpeg, _to_jpeg),
    Depth: _Form("sensor_msgs/msg/Image", _depth, _to_depth),
    Blocks: _Form("visualization_msgs/msg/MarkerArray", _blocks, _to_blocks),
}


def _form(topic: Topic[Any]) -> _Form:
    if issubclass(kind := topic.kind, Json):
        return _Form(
            "std_msgs/msg/String",
            lambda message, _: (message.model_dump_json(),),
            lambda message: kind.model_validate_json(message.data),
        )
    return _FORMS[kind]


def ros_type(topic: Topic[Any]) -> str:
    return _form(topic).ros_type


def encode(topic: Topic[M], message: M) -> bytes:
    form = _form(topic)
    filled = ros_types().types[form.ros_type](*form.fields(message, topic.frame))
    return bytes(ros_types().serialize_cdr(filled, form.ros_type))


def decode(topic: Topic[M], data: bytes) -> M:
    form = _form(topic)
    message: M = form.read(ros_types().deserialize_cdr(data, form.ros_type))
    return message
