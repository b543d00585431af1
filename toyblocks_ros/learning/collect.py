"""Filling a folder with demonstrations. Each finished batch is kept until all make a data set."""

import shutil
import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from toyblocks_ros import files, outputs
from toyblocks_ros.errors import InputError
from toyblocks_ros.exporting.lerobot import LeRobotWriter
from toyblocks_ros.learning.demonstrations import BATCH, Batch, Collection, demonstrate
from toyblocks_ros.workers import Workers
from toyblocks_ros.world.tasks import SKILLS

_RECORD, _BLOCKS, _RESULT, _BATCHES = "collection.json", "blocks.zip", "collected.json", ".batches"


class Collected(BaseModel):
    """`failed` trials are no episodes."""

    out: str
    episodes: int
    frames: int
    failed: int


def begin(folder: Path, collection: Collection, packed_blocks: bytes) -> None:
    if collection.rig.kind != "twin" or collection.rig.hidden:
        raise InputError(
            "--rig: demonstrations come from a twin with no `hidden` cameras. Name one. "
            "For a real rig's logs, use `toyblocks export`."
        )
    if collection.region and not set(collection.tasks) <= set(SKILLS):
        raise InputError("--region holds for skills, and not for words. Name skills alone.")
    outputs.require_new(folder, outputs.OR_RESUME)
    outputs.new_folder(folder)
    (folder / _BLOCKS).write_bytes(packed_blocks)
    outputs.put(folder / _RECORD, collection.model_dump_json(indent=1).encode())


def begun(folder: Path) -> Collection:
    return files.load_json(folder / _RECORD, Collection, of="a collection")


def check_same(folder: Path, given: dict[str, Any], packed_blocks: bytes | None) -> None:
    """Refuse to resume with anything other than the collection began with."""
    old = begun(folder)
    changed = [key for key, value in given.items() if getattr(old, key) != value]
    changed += ["blocks"] * (packed_blocks not in (None, (folder / _BLOCKS).read_bytes()))
    if changed:
        raise InputError(
            f"{folder / _RECORD}: it began with other {', '.join(changed)}. "
            "Resume with what it began with, or name a new folder."
        )


def collect(folder: Path, workers: Workers) -> Collected:
    """Go on with whatever a folder still lacks."""
    collection, kept = begun(folder), folder / _BATCHES
    with outputs.claimed(folder / _RECORD):
        if not (folder / _RESULT).exists():
            kept.mkdir(exist_ok=True)
            left = [number for number in collection.batches if not (kept / str(number)).exists()]
            blocks, done = (folder / _BLOCKS).read_bytes(), len(collection.batches) - len(left)
            for batch in workers.each(demonstrate, ((collection, blocks, n) for n in left)):
                outputs.put(kept / str(batch.number), batch.packed)
                count = min((done := done + 1) * BATCH, collection.count)
                print(f"[{count}/{collection.count}] episodes", file=sys.stderr, flush=True)
            outputs.put(folder / _RESULT, _assemble(folder, collection).model_dump_json().encode())
        shutil.rmtree(kept, ignore_errors=True)
    return files.load_json(folder / _RESULT, Collected).model_copy(update={"out": str(folder)})


def _assemble(folder: Path, collection: Collection) -> Collected:
    writer, frames, failed = LeRobotWriter(folder), 0, 0
    for number in collection.batches:
        episodes, lost = Batch(number, (folder / _BATCHES / str(number)).read_bytes()).opened()
        failed += lost
        for episode in episodes:
            writer.add(episode)
            frames += len(episode.columns["action"])
    writer.finish()
    return Collected(out="", episodes=collection.count, frames=frames, failed=failed)
