"""A LeRobot v3 data set with upstream's column names. Each episode has files of its own."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from toyblocks_ros.arrays import Array
from toyblocks_ros.exporting.episodes import Episode
from toyblocks_ros.policies.pictures import FRAME
from toyblocks_ros.replay.film import RATE
from toyblocks_ros.replay.source import UnusableLog
from toyblocks_ros.robot.rig import CameraName

VIDEOS: dict[CameraName, str] = {
    "front": "observation.images.camera:front_camera",
    "wrist": "observation.images.camera:gripper_camera",
}
_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA, _VIDEO = f"data/{_FILE}.parquet", f"videos/{{video_key}}/{_FILE}.mp4"
_CHUNK = 1000
_QUANTILES = (1, 10, 50, 90, 99)


class LeRobotWriter:
    """The first episode settles which cameras there are."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tasks: dict[str, int] = {}
        self._episodes: list[dict[str, Any]] = []
        self._features: dict[str, dict[str, Any]] = {}
        self._samples: dict[str, list[Array]] = defaultdict(list)
        self._cameras: list[CameraName] | None = None
        self._frames = 0

    def add(self, new: Episode) -> None:
        self._cameras = list(new.films) if self._cameras is None else self._cameras
        for camera in set(self._cameras) - set(new.films):
            raise UnusableLog(f"'{new.task}' has no pictures from the {camera} camera.")
        number, count, task = len(self._episodes), len(new.columns["action"]), new.task
        place = dict(zip(("chunk_index", "file_index"), divmod(number, _CHUNK), strict=True))
        columns = new.columns | {
            "timestamp": np.arange(count, dtype=np.float32) / RATE,
            "frame_index": np.arange(count),
            "episode_index": np.full(count, number),
            "index": self._frames + np.arange(count),
            "task_index": np.full(count, self._tasks.setdefault(task, len(self._tasks))),
        }
        for name, column in columns.items():
            kind = "string" if column.dtype.kind == "U" else str(column.dtype)
            self._features[name] = {"dtype": kind, "shape": [column[0].size], "names": None}
            if kind != "string":
                is_action = name.startswith("action") and column.dtype.kind == "f"
                rows = columns["action.is_valid"] if is_action else slice(None)
                self._samples[name].append(column.reshape(count, -1)[rows])
        table = pa.table({name: _arrow(column) for name, column in columns.items()})
        pq.write_table(table, self._path(_DATA.format(**place)))
        episode = {
            "episode_index": number,
            "tasks": [task],
            "length": count,
            "cameras": new.cameras,
        }
        episode |= {"dataset_from_index": self._frames, "dataset_to_index": self._frames + count}
        episode |= {f"data/{key}": value for key, value in place.items()}
        for camera in self._cameras:
            path = self._path(_VIDEO.format(video_key=VIDEOS[camera], **place))
            path.write_bytes(new.films[camera])
            self._samples[VIDEOS[camera]].append(new.pixels[camera])
            span = place | {"from_timestamp": 0.0, "to_timestamp": count / RATE}
            episode |= {f"videos/{VIDEOS[camera]}/{key}": value for key, value in span.items()}
        self._episodes.append(episode | {f"meta/episodes/{key}": 0 for key in place})
        self._frames += count

    def finish(self) -> None:
        episodes = f"meta/episodes/{_FILE.format(chunk_index=0, file_index=0)}.parquet"
        pd.DataFrame(self._episodes).to_parquet(self._path(episodes), index=False)
        tasks = pd.DataFrame(
            {"task_index": self._tasks.values()}, pd.Index(self._tasks, name="task")
        )
        tasks.to_parquet(self._path("meta/tasks.parquet"))
        videos = {VIDEOS[camera]: _video_feature() for camera in self._cameras or ()}
        info = {
            "codebase_version": "v3.0",
            "robot_type": "fr3",
            "total_episodes": len(self._episodes),
            "total_frames": self._frames,
            "total_tasks": len(self._tasks),
            "chunks_size": _CHUNK,
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "fps": RATE,
            "splits": {"train": f"0:{len(self._episodes)}"},
            "data_path": _DATA,
            "video_path": _VIDEO if videos else None,
            "features": self._features | videos,
        }
        stats = {
            name: _statistics(np.vstack(rows), name in videos)
            for name, rows in self._samples.items()
        }
        for name, content in (("info", info), ("stats", stats)):
            self._path(f"meta/{name}.json").write_text(json.dumps(content, indent=1))

    def _path(self, name: str) -> Path:
        (path := self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        return path


def _arrow(column: Array) -> Any:
    """pandas would store a NaN as a null, which LeRobot cannot load."""
    values = pa.array(column.ravel())
    return pa.FixedSizeListArray.from_arrays(values, column.shape[1]) if column.ndim > 1 else values


def _video_feature() -> dict[str, Any]:
    width, height = FRAME
    about = {"height": height, "width": width, "codec": "h264", "pix_fmt": "yuv420p", "fps": RATE}
    about |= {"is_depth_map": False, "channels": 3}
    return {
        "dtype": "video",
        "shape": [height, width, 3],
        "names": ["height", "width", "channels"],
        "info": {f"video.{key}": value for key, value in about.items()} | {"has_audio": False},
    }


def _statistics(rows: Array, pixels: bool) -> dict[str, Any]:
    rows = rows[np.isfinite(rows).all(axis=1)] / (255 if pixels else 1)
    rows = rows if len(rows) else np.zeros((1, rows.shape[1]))
    figures = {name: getattr(rows, name)(axis=0) for name in ("min", "max", "mean", "std")}
    figures |= {f"q{share:02}": np.percentile(rows, share, axis=0) for share in _QUANTILES}
    shape = (3, 1, 1) if pixels else -1
    return {key: value.reshape(shape).tolist() for key, value in figures.items()} | {
        "count": [len(rows)]
    }
