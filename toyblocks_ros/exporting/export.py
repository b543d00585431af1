"""Exporting the logs that a user named."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from toyblocks_ros import outputs
from toyblocks_ros.exporting.conversations import conversation
from toyblocks_ros.exporting.episodes import episode_of
from toyblocks_ros.exporting.setups import setup_of
from toyblocks_ros.exporting.sheets import TRIAL, write_sheets
from toyblocks_ros.extras import require
from toyblocks_ros.replay.film import each_tick, pictures, write_film
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.replay.source import Skipped, UnusableLog, each_usable, find_logs, names_of
from toyblocks_ros.robot.rig import CAMERAS
from toyblocks_ros.spreadsheets import write_csv

Format = Literal["lerobot", "csv", "mp4", "setups", "conversations"]


class Exported(BaseModel):
    out: str
    episodes: int
    skipped: list[Skipped]


def export(paths: list[Path], form: Format, out: Path, successes: bool = False) -> Exported:
    logs, skipped = find_logs(paths), list[Skipped]()
    names = names_of(logs)
    if form == "lerobot":
        require("lerobot", "pandas", "pyarrow")

    def through(write: Callable[[Logged], Any]) -> list[Any]:
        def one(path: Path) -> Any:
            log = Logged(path)
            if (successes or form == "conversations") and not (log.verdict and log.verdict.success):
                raise UnusableLog(f"{path} is not a success.")
            return write(log)

        return list(each_usable(logs, one, skipped))

    with outputs.filling(out):
        if form == "lerobot":
            from toyblocks_ros.exporting.lerobot import LeRobotWriter

            writer = LeRobotWriter(out)
            through(lambda log: writer.add(episode_of(log)))
            writer.finish()
        elif form == "csv":
            rows = through(lambda log: write_sheets(log, out, names[log.path]))
            write_csv(out / "details/trials.csv", TRIAL, rows)
        elif form == "mp4":
            through(lambda log: _films(log, out, names[log.path]))
        elif form == "conversations":
            (out / "images").mkdir()
            with (out / "conversations.jsonl").open("w", encoding="utf-8") as file:
                through(lambda log: print(conversation(log, out, names[log.path]), file=file))
        else:
            setups = through(lambda log: setup_of(log, names[log.path]))
            (out / "setups.json").write_text(json.dumps(setups, indent=1))
    return Exported(out=str(out), episodes=len(logs) - len(skipped), skipped=skipped)


def _films(log: Logged, folder: Path, name: str) -> None:
    written = [
        write_film(
            folder / f"{name}_{camera}.mp4",
            each_tick(pictures(log, camera, log.motion), len(log.motion)),
        )
        for camera in CAMERAS
    ]
    if not any(written):
        raise UnusableLog(f"{log.path} has no pictures.")
