"""Reading a LeRobot v3 data set with upstream's columns, one skill at a time."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from toyblocks_ros import files
from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration.format import nominal
from toyblocks_ros.errors import InputError
from toyblocks_ros.exporting.lerobot import VIDEOS
from toyblocks_ros.policies.chunks.conventions import PLAY
from toyblocks_ros.policies.maniflow.config import PHRASES
from toyblocks_ros.policies.pictures import FRAME
from toyblocks_ros.replay.film import RATE
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.rig import CAMERAS, CameraName, Rig, upstream_intrinsics
from toyblocks_ros.world.optics import Intrinsics, View

_NEEDED = (
    "observation.state.joint_position",
    "observation.state.gripper_position",
    "action.joint_target",
    "action.gripper_position",
    "action.is_valid",
    "goal.action",
    "goal.position",
    "episode_index",
)
_OPTIONAL = ("action.gripper_width", "observation.is_fresh", "is_episode_successful")
_HELD = 0.015


@dataclass(frozen=True, eq=False)
class Shown:
    """One skill of an episode, from its row `first` on. Joints are the rig's eight.

    `events` are the rows at which the fingers are told to grasp or to let go.
    """

    skill: int
    point: Array
    first: int
    measured: Array
    commanded: Array
    valid: Array
    fresh: Array
    events: list[int]

    def mode(self, row: int | Array) -> Array:
        """The attempt is over once the fingers have acted for the last time."""
        return np.where(row < self.events[-1], PLAY, 0)


class _Collected(BaseModel):
    rig: Rig


class DataSet:
    def __init__(self, folder: Path) -> None:
        self.folder, path = folder, folder / "meta/info.json"
        if (folder / "collection.json").exists() and not (folder / "collected.json").exists():
            raise InputError(f"{folder} is not finished. Run: toyblocks collect --resume --out DIR")
        try:
            self._info = json.loads(path.read_bytes())
            features, kind = (
                self._info["features"],
                (self._info["codebase_version"], self._info["fps"]),
            )
            tables = sorted(folder.glob("meta/episodes/*/*.parquet"))
            self.episodes = [row for each in tables for row in pq.read_table(each).to_pylist()]
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(
                f"{folder} is no LeRobot data set. Name a folder that `toyblocks collect` or "
                "`toyblocks export --format lerobot` wrote."
            ) from None
        if kind != ("v3.0", RATE):
            raise InputError(f"{path}: it is {kind[0]} at {kind[1]} Hz. Convert it to v3.0 at 25.")
        if missing := [name for name in (*_NEEDED, *VIDEOS.values()) if name not in features]:
            raise InputError(f"{path} lacks {', '.join(missing)}. Add them, as upstream has them.")
        self._columns = (*_NEEDED, *(name for name in _OPTIONAL if name in features))

    @property
    def table_height(self) -> float | None:
        """Only a set that was collected says."""
        record = self.folder / "collection.json"
        return files.load_json(record, _Collected).rig.table.height if record.exists() else None

    def skills(self, episode: dict[str, Any]) -> Iterator[Shown]:
        """Those in which the fingers act. An episode that is marked as failed has none."""
        rows = self._rows(episode)
        if not rows.get("is_episode_successful", np.ones(1)).any():
            return
        angles, shut = (
            rows["observation.state.gripper_position"].ravel(),
            rows["action.gripper_position"].ravel() > 0.5,
        )
        widths = np.array([max(fr3.finger_width(angle), 0) for angle in angles])
        wanted = rows.get("action.gripper_width", fr3.OPEN * ~shut).ravel()
        measured, commanded = (
            np.column_stack(each)
            for each in (
                (rows["observation.state.joint_position"], widths),
                (rows["action.joint_target"], wanted),
            )
        )
        valid, names, points = (
            rows["action.is_valid"].ravel(),
            rows["goal.action"],
            rows["goal.position"],
        )
        valid = valid.astype(bool) & np.isfinite(np.hstack([measured, commanded])).all(axis=1)
        fresh = rows.get("observation.is_fresh", np.ones_like(valid)).ravel().astype(bool)
        acts = valid & np.append(False, shut[1:] != shut[:-1]) & (shut | (widths > _HELD))
        moved = np.diff(np.nan_to_num(points), axis=0).any(axis=1)
        starts = np.flatnonzero((names[1:] != names[:-1]).ravel() | moved) + 1
        for first, end in pairwise([0, *starts.tolist(), len(names)]):
            name, span = str(np.ravel(names[first])[0]), slice(first, end)
            if name in PHRASES and np.isfinite(points[first]).all() and acts[span].any():
                arrays = measured[span], commanded[span], valid[span], fresh[span]
                events = np.flatnonzero(acts[span]).tolist()
                yield Shown(PHRASES.index(name), points[first], first, *arrays, events)

    def views(self, episode: dict[str, Any], hand: Array) -> list[View]:
        """The cameras, with the gripper base at `hand`. Upstream's, if the episode names none."""
        known, views = json.loads(episode.get("cameras") or "{}"), []
        for camera in CAMERAS:
            lens, pose = upstream_intrinsics(camera, FRAME[0]), nominal().mount(camera).pose
            if own := known.get(camera):
                pose, lens = np.array(own.pop("pose")), Intrinsics(**own)
            views.append(View(lens, pose if camera == "front" else hand @ pose))
        return views

    def frames(self, episode: dict[str, Any], rows: list[int]) -> Iterable[tuple[Array, Array]]:
        """The front's and the wrist's at each of the rising rows."""
        front, wrist = (self._film(episode, camera, set(rows)) for camera in CAMERAS)
        return zip(front, wrist, strict=True)

    def _film(self, episode: dict[str, Any], camera: CameraName, rows: set[int]) -> Iterator[Array]:
        key = f"videos/{VIDEOS[camera]}"
        path = self._path("video_path", episode, key, video_key=VIDEOS[camera])
        start = episode[f"{key}/from_timestamp"]
        try:
            with av.open(path.resolve(), format="mp4") as file:
                file.seek(int(start * av.time_base))
                for frame in file.decode(video=0):
                    if (row := round((frame.time - start) * RATE)) in rows:
                        rows.remove(row)
                        yield frame.to_ndarray(format="rgb24", width=FRAME[0], height=FRAME[1])
                    if not rows:
                        return
        except (av.FFmpegError, OSError) as error:
            raise InputError(f"{path}: {error.strerror}. Copy the data set again.") from None
        raise InputError(f"{path} has fewer frames than its episode. Copy the data set again.")

    def _rows(self, episode: dict[str, Any]) -> dict[str, Array]:
        columns = _table(self._path("data_path", episode, "data"), self._columns)
        ours = columns["episode_index"].ravel() == episode["episode_index"]
        return {name: column[ours] for name, column in columns.items()}

    def _path(self, pattern: str, episode: dict[str, Any], key: str, **more: str) -> Path:
        place = {name: episode[f"{key}/{name}"] for name in ("chunk_index", "file_index")}
        return self.folder / self._info[pattern].format(**place, **more)


@lru_cache(1)
def _table(path: Path, names: tuple[str, ...]) -> dict[str, Array]:
    try:
        table = pq.ParquetFile(path).read(list(names), use_threads=False)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: {error}. Copy the data set again.") from None
    return {name: np.array(table[name].to_pylist()) for name in names}
