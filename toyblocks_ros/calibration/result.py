"""Solving whatever a path holds, and putting the result into a calibration file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from toyblocks_ros import files
from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import importing, poses, tables
from toyblocks_ros.calibration.closed_form import Solution
from toyblocks_ros.calibration.effectors import EFFECTORS, Effector
from toyblocks_ros.calibration.format import CalibrationFile, Mount
from toyblocks_ros.calibration.onlooker import locate_onlooker
from toyblocks_ros.calibration.reading import Folder, read_pairs
from toyblocks_ros.calibration.solve import Solved, solve
from toyblocks_ros.calibration.timing import Track, time_offset
from toyblocks_ros.calibration.views import Mounting, sighted
from toyblocks_ros.errors import InputError
from toyblocks_ros.robot import fr3
from toyblocks_ros.world.optics import View
from toyblocks_ros.world.table import Table

CAMERA_OF: dict[Mounting, str] = {"fixed": "front", "wrist": "wrist"}

_LEVEL = np.radians(0.5)  # The rig takes its table to be level.
_LANDMARK_IMAGES = 7


@dataclass(frozen=True, eq=False)
class Camera:
    """`effector` is the data's end effector in the gripper base's frame, where that is known."""

    name: str
    solved: Solved
    folder: Folder | None = None
    effector: Array | None = None
    time_offset: float | None = None

    def joints(self, index: int) -> Array | None:
        """The corrected joints of a view, with the gripper open."""
        joints = self.solved.views.joints
        return (
            None if joints is None else np.append(joints[index] + self.solved.fit.offsets, fr3.OPEN)
        )

    def view(self, index: int) -> View:
        """Where the camera was for a view."""
        views, fit = self.solved.views, self.solved.fit
        assert views.lens is not None
        hand = fit.hands(views)[index] if self.name == "wrist" else np.eye(4)
        return View(views.lens.pinhole, hand @ fit.camera)

    def summary(self) -> dict[str, Any]:
        """In the frames of the data."""
        row, quality = poses.to_rows(self.solved.fit.camera).round(7).tolist(), self.solved.quality
        images = self.folder.images if self.folder else []
        return {
            "parent": "base" if self.name == "front" else "end_effector",
            "translation": row[:3],
            "quaternion": row[3:],
            **quality.model_dump(),
            "rejected_images": [str(images[row]) for row in quality.rejected if images],
            "board_not_found": sorted(set(range(len(images))) - set(self.solved.views.rows)),
            "joint_offsets": self.solved.fit.offsets.round(7).tolist(),
            "time_offset": self.time_offset,
        }

    def figures(self) -> dict[str, str]:
        """The same, for people."""
        found, quality = self.summary(), self.solved.quality

        def listed(values: Any, form: str = "") -> str:
            return ", ".join(format(value, form) for value in values)

        held_out = f"{quality.held_out_px:.2f} px, " if quality.held_out_px is not None else ""
        offsets = np.degrees(self.solved.fit.offsets)
        parent = found["parent"].replace("_", " ")
        figures = {
            f"In the {parent}": f"{listed(found['translation'], '.4f')} m",
            "Quaternion (x, y, z, w)": listed(found["quaternion"], ".5f"),
            "Held-out error": f"{held_out}{quality.held_out_mm:.2f} mm, over {quality.views} views",
            "Uncertainty (95%)": f"{quality.uncertainty_mm:.2f} mm, {quality.uncertainty_deg:.3f}°",
            "Rejected views": listed(quality.rejected) or "none",
            "Board not found in": listed(found["board_not_found"]),
            "Closed forms differ by": f"{gap:.1f} mm"
            if (gap := quality.solver_disagreement_mm)
            else "",
            "Board's size": f"{quality.board_scale:.2%} of its description"
            * (quality.board_scale != 1),
            "Joint offsets": f"{listed(offsets, '.2f')}°" * bool(offsets.any()),
            "Time offset": "" if self.time_offset is None else f"{1000 * self.time_offset:+.1f} ms",
        }
        return {name: value for name, value in figures.items() if value}


@dataclass(frozen=True, eq=False)
class Result:
    """`table` is its height and its tilt, if a board lay on it."""

    cameras: list[Camera]
    table: tuple[float, float] | None = None
    landmarks: dict[str, Array] = field(default_factory=dict)

    def summary(self) -> dict[str, Any]:
        """The first camera's figures stand at the top too."""
        each = {camera.name: camera.summary() for camera in self.cameras}
        height, tilt = self.table or (None, None)
        table = {"table_height": height, "table_tilt_deg": tilt and round(np.degrees(tilt), 3)}
        landmarks = {"landmarks": {name: len(rows) for name, rows in self.landmarks.items()}}
        return each[self.cameras[0].name] | each | table | landmarks

    def table_in_words(self) -> str:
        height, tilt = self.table or (0, 0)
        return f"The table is {1000 * height:.1f} mm high, and {np.degrees(tilt):.2f}° off level"

    def put_into(self, earlier: CalibrationFile) -> CalibrationFile:
        fields: dict[str, Any] = {"joint_offsets": self.cameras[0].summary()["joint_offsets"]}
        for camera in self.cameras:
            pose, more = camera.solved.fit.camera, {}
            if camera.name == "wrist" and camera.effector is None:
                if earlier.wrist and earlier.wrist.parent != "end_effector":
                    raise InputError(
                        "the rig could not use this result, so it does not replace the one in "
                        "--out. Say which frame the end effector is, with --effector."
                    )
                more["parent"] = "end_effector"
            elif camera.name == "wrist":
                pose = camera.effector @ pose
            fields[camera.name] = Mount.at(
                camera.name,
                pose,
                quality=camera.solved.quality,
                time_offset=camera.time_offset or 0,
                landmarks=self.landmarks.get(camera.name, np.zeros(0)).tolist(),
                **more,
            )
        if self.table:
            fields["table_height"] = self.table[0]
        return files.validate(dict(earlier) | fields, CalibrationFile, "the result")

    def with_landmarks(self, table: Table) -> "Result":
        """For a sweep of this rig's own, whose images show what the drift check will see."""
        from toyblocks_ros.calibration.drift import find_landmarks

        found = {}
        table = table.at(self.table[0] if self.table else None)
        for camera in self.cameras:
            folder, rows = camera.folder, camera.solved.views.rows
            if folder and (joints := camera.joints(0)) is not None:
                chosen = rows[:: max(len(rows) // _LANDMARK_IMAGES, 1)]
                images = [folder.image(row, colour=True) for row in chosen]
                found[camera.name] = find_landmarks(
                    camera.name, images, camera.view(0), joints, table
                )
        return Result(self.cameras, self.table, found)


def earlier_calibration(path: Path | None) -> CalibrationFile:
    return (
        files.load(path, CalibrationFile) if path and path.exists() else CalibrationFile(version=1)
    )


def solve_one(
    path: Path, mount: Mounting, earlier: CalibrationFile, effector: Effector | None = None
) -> Result:
    """One camera. If `earlier` has the other, the joint offsets that it was fitted with stay."""
    name = CAMERA_OF[mount]
    other = earlier.wrist if name == "front" else earlier.front
    offsets = np.array(earlier.joint_offsets) if other else None
    return Result([_camera(path, mount, offsets, effector)])


def solve_both(path: Path) -> Result:
    """The folders `wrist` and `front` of a sweep over a board on the table."""
    wrist = _camera(path / "wrist", "wrist", None, None)
    folder, fit = Folder.open(path / "front"), wrist.solved.fit
    front = Camera("front", locate_onlooker(folder.views("fixed"), fit), folder)
    tilt = float(np.arccos(np.clip(-fit.board[2, 2], -1, 1)))
    if tilt > _LEVEL + 2 * np.sqrt(fit.covariance[9, 9] + fit.covariance[10, 10]):
        raise InputError(
            f"the board lies {np.degrees(tilt):.1f} degrees off level. "
            "Lay it flat on the table, and make the table level with the robot's base."
        )
    middle = poses.applied(fit.board, fit.scale * wrist.solved.views.middle[None])[0]
    return Result([wrist, front], (round(middle[2] - folder.board.thickness_m, 5), tilt))


def _camera(
    path: Path, mount: Mounting, offsets: Array | None, effector: Effector | None
) -> Camera:
    if path.is_dir() and not (path / "views.csv").exists() and (path / "pairs.csv").exists():
        path = path / "pairs.csv"
    if path.name.lower() == "views.csv":
        path = path.parent
    if path.suffix.lower() in (".npz", ".calib"):
        raise InputError(f"{path} is solved already. Use `toyblocks calibrate import`.")
    folder = Folder.open(path) if path.is_dir() else None
    read = importing.read_samples if path.suffix.lower() == ".samples" else read_pairs
    views = folder.views(mount) if folder else read(path, mount)
    try:
        if offsets is not None and offsets.any() and views.axes is None:
            raise InputError(
                "the other camera in --out was fitted with joint offsets, which views with no "
                "joint angles cannot take. Add q_1 to q_7, or name a new file."
            )
        solved = solve(views, offsets)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    tool = views.effector
    if effector and tool is not None and not np.allclose(tool, EFFECTORS[effector], atol=0.003):
        raise InputError(
            f"{path}: by its joint angles the end effector is not {effector}. Leave out --effector."
        )
    tool = EFFECTORS[effector] if tool is None and effector else tool
    return Camera(CAMERA_OF[mount], solved, folder, tool, _timed(path, solved, tool))


def _timed(path: Path, solved: Solved, tool: Array | None) -> float | None:
    """By the frames of `moving.csv` and the joints of `track.csv`, if the folder has them."""
    if tool is None or not all((path / name).is_file() for name in ("moving.csv", "track.csv")):
        return None
    from toyblocks_ros.robot.kinematics import Kinematics

    moving = Folder.open(path, "moving.csv", ("t",))
    found, fit = moving.corners(), solved.fit
    boards = sighted(moving.board, moving.lens, list(found.values()))[0]
    boards[:, :3, 3] *= fit.scale
    seen = Track(moving.table.numbers(["t"])[list(found), 0], boards)
    track, arm = tables.Table(path / "track.csv", ("t", *tables.JOINTS)), Kinematics()
    times, first = np.unique(track.numbers(["t"])[:, 0], return_index=True)
    joints = track.numbers(tables.JOINTS)[first] + fit.offsets
    hand = Track(times, np.reshape([arm.forward(q) @ tool for q in joints], (-1, 4, 4)))
    try:
        return time_offset(hand, seen, solved.views.mount, Solution(fit.camera, fit.board))
    except InputError:  # Blurred frames are no reason to lose the poses.
        return None
