"""The files of other tools: upstream's `.npz`, and easy_handeye2's `.calib` and `.samples`."""

import io
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from toyblocks_ros import files
from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.calibration.effectors import EFFECTORS, Effector, along_flange
from toyblocks_ros.calibration.format import PARENTS, CalibrationFile, Mount
from toyblocks_ros.calibration.reading import check_count
from toyblocks_ros.calibration.views import Mounting, Views
from toyblocks_ros.errors import InputError

_UPSTREAM_TCP = along_flange(0.149)
_FURTHEST = 4.5  # Metres. With any end effector, that is within a calibration file's 5.
_FRAME_ENDINGS: dict[str, Effector] = {"_link8": "flange", "_hand": "hand", "_hand_tcp": "hand_tcp"}


def imported(path: Path, earlier: CalibrationFile, effector: Effector | None) -> CalibrationFile:
    """The file's cameras, and any other from `earlier`. No other tool fits joint offsets."""
    mounts = _read_npz(path) if path.suffix.lower() == ".npz" else _read_calib(path, effector)
    kept = {name: mount for name in PARENTS.keys() - mounts if (mount := getattr(earlier, name))}
    if kept and any(earlier.joint_offsets):
        raise InputError(
            f"the other camera in --out was fitted with joint offsets, and {path} was not. "
            "Name a new file."
        )
    return CalibrationFile(version=1, table_height=earlier.table_height, **kept | mounts)


def _read_npz(path: Path) -> dict[str, Mount]:
    packed = files.read(path)
    try:
        front, wrist = (
            np.lib.format.read_array(
                io.BytesIO(files.unzip(packed, f"{key}.npy")), allow_pickle=False
            )
            for key in ("T_base_cam_side", "T_ee_cam_wrist")
        )
    except Exception as error:
        raise InputError(
            f"{path} is not upstream's camera_calibration_result.npz ({error}). "
            "Pickles are not read. Name that file."
        ) from None
    if not (_is_pose(front) and _is_pose(wrist)):
        raise InputError(f"{path} holds a matrix that is no pose in metres. Calibrate again.")
    front, wrist = front.astype(float), wrist.astype(float)
    mounts = {"front": Mount.at("front", front), "wrist": Mount.at("wrist", _UPSTREAM_TCP @ wrist)}
    if np.allclose(front, np.eye(4)):  # Upstream's mark for a camera that never saw the board.
        del mounts["front"]
    return mounts


def _is_pose(matrix: Array) -> bool:
    if matrix.shape != (4, 4) or matrix.dtype.kind not in "fiu":
        return False
    turn, shift = matrix[:3, :3].astype(float), matrix[:3, 3].astype(float)
    rigid = np.allclose(turn @ turn.T, np.eye(3), atol=0.01) and np.linalg.det(turn) > 0
    return bool(
        rigid and np.allclose(matrix[3], [0, 0, 0, 1]) and np.linalg.norm(shift) < _FURTHEST
    )


class _Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Vector(_Message):
    x: float
    y: float
    z: float


class _Quaternion(_Vector):
    w: float


class _Transform(_Message):
    translation: _Vector
    rotation: _Quaternion

    def pose(self, path: Path) -> Array:
        row = np.array([value for part in (self.translation, self.rotation) for _, value in part])
        if abs(np.linalg.norm(row[3:]) - 1) > 0.01 or np.linalg.norm(row[:3]) > _FURTHEST:
            raise InputError(
                f"{path} holds a transform that is no pose in metres. Calibrate again."
            )
        return poses.from_rows(row)


class _Parameters(_Message):
    calibration_type: Literal["eye_in_hand", "eye_on_base"]
    robot_base_frame: str
    robot_effector_frame: str
    tracking_base_frame: str


class _Calib(_Message):
    parameters: _Parameters
    transform: _Transform


class _Sample(_Message):
    robot: _Transform
    tracking: _Transform


class _Recorded(_Message):
    calibration_type: Annotated[str | None, files.AnyCase] = None


class _Samples(_Message):
    parameters: _Recorded = _Recorded()
    samples: list[_Sample]


def _read_calib(path: Path, effector: Effector | None) -> dict[str, Mount]:
    saved = files.load(path, _Calib)
    frames, pose = saved.parameters, saved.transform.pose(path)
    if not (child := frames.tracking_base_frame).endswith("optical_frame"):
        raise InputError(
            f"{path} places '{child}', which is not an optical frame, and does not say where that "
            "is. Calibrate with the colour camera's optical frame as tracking_base_frame."
        )
    if frames.calibration_type == "eye_on_base":
        if not frames.robot_base_frame.endswith(("link0", "base", "base_link")):
            raise InputError(
                f"{path} is relative to '{frames.robot_base_frame}'. "
                "Calibrate with the arm's link0 as robot_base_frame."
            )
        return {"front": Mount.at("front", pose, child=child)}
    named = (
        each for end, each in _FRAME_ENDINGS.items() if frames.robot_effector_frame.endswith(end)
    )
    if (effector := effector or next(named, None)) is None:
        raise InputError(
            f"{path}: the frame '{frames.robot_effector_frame}' is not known. "
            f"Say which it is with --effector: {', '.join(EFFECTORS)}."
        )
    return {"wrist": Mount.at("wrist", EFFECTORS[effector] @ pose, child=child)}


def read_samples(path: Path, mount: Mounting) -> Views:
    saved = files.load(path, _Samples)
    samples, kind = saved.samples, saved.parameters.calibration_type
    if kind and (kind == "eye_in_hand") != (mount == "wrist"):
        raise InputError(f"{path} was recorded as {kind}. Change --mount.")
    check_count(len(samples), path)
    robot = np.reshape([each.robot.pose(path) for each in samples], (-1, 4, 4))
    boards = np.reshape([each.tracking.pose(path) for each in samples], (-1, 4, 4))
    hands = poses.inverse(robot) if mount == "fixed" else robot  # As easy_handeye2 stores them.
    return Views(mount, np.arange(len(samples)), hands, boards)
