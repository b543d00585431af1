"""Reading a LeRobot v3 data set with upstream's columns, one skill at a time."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
import pyarrow.parquet as pq
from pydantic import BaseModel, TypeAdapter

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

# Each column, and how many values a row has in it.
_NEEDED = {
    "observation.state.joint_position": 7,
    "observation.state.gripper_position": 1,
    "action.joint_target": 7,
    "action.gripper_position": 1,
    "action.is_valid": 1,
    "goal.action": 1,
    "goal.position": 2,
    "episode_index": 1,
}
_OPTIONAL = {"action.gripper_width": 1, "observation.is_fresh": 1, "is_episode_successful": 1}
_AGAIN = "Copy the data set again."
_HELD = 0.015
_LENS = TypeAdapter(Intrinsics)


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


class _Info(BaseModel):
    codebase_version: str
    fps: float
    features: dict[str, Any]
    data_path: str = ""
    video_path: str | None = None


class Stored(NamedTuple):
    """An episode. `films` are files and seconds into them. `mounts` are in their parent frames."""

    number: int
    table: Path
    films: list[tuple[Path, float]]
    mounts: list[View]

    def views(self, hand: Array) -> list[View]:
        """The cameras, with the gripper base at `hand`."""
        front, wrist = self.mounts
        return [front, View(wrist.intrinsics, hand @ wrist.pose)]

    def frames(self, rows: list[int]) -> Iterable[tuple[Array, ...]]:
        """The front's and the wrist's at each of the rising rows."""
        return zip(*(_film(*each, set(rows)) for each in self.films), strict=True)


class DataSet:
    def __init__(self, folder: Path) -> None:
        self.folder, path = folder, folder / "meta/info.json"
        if (folder / "collection.json").exists() and not (folder / "collected.json").exists():
            raise InputError(f"{folder} is not finished. Run: toyblocks collect --resume --out DIR")
        if not path.is_file():
            raise InputError(
                f"{folder} is no LeRobot data set. Name a folder that `toyblocks collect` or "
                "`toyblocks export --format lerobot` wrote."
            )
        self._info = info = files.parse_record(files.read(path), _Info, path, _AGAIN)
        if (info.codebase_version, info.fps) != ("v3.0", RATE):
            raise InputError(
                f"{path}: it is {info.codebase_version} at {info.fps:g} Hz. "
                "Convert it to v3.0 at 25."
            )
        if missing := [name for name in (*_NEEDED, *VIDEOS.values()) if name not in info.features]:
            raise InputError(f"{path} lacks {', '.join(missing)}. Add them, as upstream has them.")
        columns = [name for name in _NEEDED | _OPTIONAL if name in info.features]
        self._table = lru_cache(1)(partial(_table, columns))  # A file may hold many episodes.
        self.episodes: list[Stored] = []
        for table in sorted(folder.glob("meta/episodes/*/*.parquet")):
            with _reading(table):
                self.episodes += map(self._stored, pq.read_table(table).to_pylist())

    @property
    def table_height(self) -> float | None:
        """Only a set that was collected says."""
        record = self.folder / "collection.json"
        return files.load_json(record, _Collected).rig.table.height if record.exists() else None

    def skills(self, episode: Stored) -> Iterator[Shown]:
        """Those in which the fingers act. An episode that is marked as failed has none."""
        columns = self._table(episode.table)
        if not (ours := columns["episode_index"] == episode.number).any():
            raise InputError(f"{episode.table} has no row of episode {episode.number}. {_AGAIN}")
        rows = {name: column[ours] for name, column in columns.items()}
        if not (rows.get("is_episode_successful", np.ones(1)) > 0).any():
            return
        angles = rows["observation.state.gripper_position"]
        widths = np.array([max(fr3.finger_width(angle), 0) for angle in angles])
        shut = rows["action.gripper_position"] > 0.5
        wanted = rows.get("action.gripper_width", fr3.OPEN * ~shut)
        measured = np.column_stack([rows["observation.state.joint_position"], widths])
        commanded = np.column_stack([rows["action.joint_target"], wanted])
        names, points = rows["goal.action"], rows["goal.position"]
        valid = (rows["action.is_valid"] > 0) & np.isfinite(np.hstack([measured, commanded])).all(
            axis=1
        )
        fresh = rows.get("observation.is_fresh", np.ones_like(valid)) > 0
        acts = valid & np.append(False, shut[1:] != shut[:-1]) & (shut | (widths > _HELD))
        moved = np.diff(np.nan_to_num(points), axis=0).any(axis=1)
        starts = np.flatnonzero((names[1:] != names[:-1]) | moved) + 1
        for first, end in pairwise([0, *starts.tolist(), len(names)]):
            name, span = str(names[first]), slice(first, end)
            if name in PHRASES and np.isfinite(points[first]).all() and acts[span].any():
                arrays = measured[span], commanded[span], valid[span], fresh[span]
                events = np.flatnonzero(acts[span]).tolist()
                yield Shown(PHRASES.index(name), points[first], first, *arrays, events)

    def _stored(self, row: dict[str, Any]) -> Stored:
        def path(pattern: str | None, key: str, **more: str) -> Path:
            place = {name: row[f"{key}/{name}"] for name in ("chunk_index", "file_index")}
            return self.folder / str(pattern).format(**place, **more)

        films, known = [], json.loads(row.get("cameras") or "{}")
        for video in (VIDEOS[camera] for camera in CAMERAS):
            file = path(self._info.video_path, f"videos/{video}", video_key=video)
            films.append((file, float(row[f"videos/{video}/from_timestamp"])))
        mounts = [_mount(camera, known.get(camera)) for camera in CAMERAS]
        return Stored(int(row["episode_index"]), path(self._info.data_path, "data"), films, mounts)


@contextmanager
def _reading(path: Path, part: str = "it") -> Iterator[None]:
    """Another program may have written the file, with anything in any place."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        problem = getattr(error, "strerror", None) or f"{error!r:.200}"
        raise InputError(
            f"{path}: {part} cannot be read ({problem}). Copy the data set again, or else "
            "store it as docs/training.md describes."
        ) from None


def _mount(camera: CameraName, own: dict[str, Any] | None) -> View:
    """Upstream's, if the episode names none."""
    if not own:
        return View(upstream_intrinsics(camera, FRAME[0]), nominal().mount(camera).pose)
    return View(_LENS.validate_python(own), np.array(own["pose"], float).reshape(4, 4))


def _film(path: Path, start: float, rows: set[int]) -> Iterator[Array]:
    with _reading(path), av.open(path.resolve(), format="mp4") as file:
        file.seek(int(start * av.time_base))
        for frame in file.decode(video=0):
            if (row := round(((frame.time or 0) - start) * RATE)) in rows:
                rows.remove(row)
                yield frame.to_ndarray(format="rgb24", width=FRAME[0], height=FRAME[1])
            if not rows:
                return
    raise InputError(f"{path} has fewer frames than its episode. {_AGAIN}")


def _table(names: list[str], path: Path) -> dict[str, Array]:
    """A column of single values is flat, however it was stored."""
    with _reading(path):
        table, columns = pq.ParquetFile(path).read(names, use_threads=False), {}
    for name in names:
        width, kind = (_NEEDED | _OPTIONAL)[name], str if name == "goal.action" else float
        with _reading(path, name):
            values = np.array(table[name].to_pylist(), kind)
        if values.size != len(table) * width:
            raise InputError(f"{path}: {name} is not {width} wide. Store it as upstream does.")
        columns[name] = values.reshape(-1, width) if width > 1 else values.ravel()
    return columns
