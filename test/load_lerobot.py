"""Run by a Python that has `lerobot`: load a data set, and print what some of its rows hold."""

import json
import sys

from lerobot.datasets.lerobot_dataset import LeRobotDataset

data = LeRobotDataset(
    "local/export",
    sys.argv[1],
    delta_timestamps={"action.joint_target": [0, 0.04]},
    video_backend="pyav",
)
rows = [data[index] for index in (0, len(data) // 2, len(data) - 1)]
print(
    json.dumps(
        {
            "episodes": data.num_episodes,
            "tasks": [row["task"] for row in rows],
            "valid": [bool(row["action.is_valid"]) for row in rows],
            "state": rows[0]["observation.state"].tolist(),
            "targets": list(rows[1]["action.joint_target"].shape),
            "pictures": [list(rows[2][key].shape) for key in data.meta.video_keys],
        }
    )
)
