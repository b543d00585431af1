"""One batch of demonstrations: trials of the demonstrator on one varied twin, as episodes."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from toyblocks_ros import files
from toyblocks_ros.calibration.format import Calibration
from toyblocks_ros.errors import InputError
from toyblocks_ros.exporting.episodes import Episode, episode_of
from toyblocks_ros.learning.variation import varied
from toyblocks_ros.nodes.in_process import Graph
from toyblocks_ros.policies.choice import read_card
from toyblocks_ros.policies.pictures import FRAME
from toyblocks_ros.policies.wire.packing import pack, unpack
from toyblocks_ros.replay.logged import Logged
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.trials.entrants import entrant
from toyblocks_ros.trials.run import Run
from toyblocks_ros.trials.setup import Setup, Trial, work_area
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.generate import Level, generate_many
from toyblocks_ros.world.scenes import Scene
from toyblocks_ros.world.splits import Region, draw_drill
from toyblocks_ros.world.table import WorkArea
from toyblocks_ros.world.tasks import Skill

BATCH = 10  # Episodes with the same cameras and blocks. Building a twin takes as long as one.
_TRIES = 20  # Of one episode, each in a new scene.

Frames = Literal["all", "decisions"]


class Collection(BaseModel):
    """Everything that decides a data set. The episodes go through `tasks` in turn."""

    version: files.Version = 1
    code_version: str
    tasks: list[Skill | Level] = ["easy"]
    count: int = 100
    seed: int = 0
    region: Region | None = None
    variation: float = 1
    frames: Frames = "all"
    rig: Rig
    calibration: Calibration

    @property
    def batches(self) -> range:
        return range(-(-self.count // BATCH))


class Batch(NamedTuple):
    """`packed` holds the episodes, and how many trials failed and were left out."""

    number: int
    packed: bytes

    def opened(self) -> tuple[list[Episode], int]:
        content = unpack(self.packed)
        return [Episode(**each) for each in content["episodes"]], content["failed"]


def demonstrate(task: tuple[Collection, bytes, int]) -> Batch:
    collection, packed_blocks, number = task
    rng = np.random.default_rng([collection.seed, number, 5])
    rig, calibration, blocks = varied(
        rng,
        collection.variation,
        _filming(collection),
        collection.calibration,
        BlockSet.unpack(packed_blocks),
    )
    area = work_area(rig, calibration, blocks.edge)
    setup = Setup(
        rig=rig,
        calibration=calibration,
        front_camera=area.front.intrinsics,
        policies=[entrant("demonstrator", "collect", read_card("demonstrator"), rig)],
        blocks_digest="",
        seed=int(rng.integers(2**32)),
        repeats=1,
        speed=1,
        judge="truth",
        dry_run=False,
        scenes={},
    )
    episodes: list[Episode] = []
    with TemporaryDirectory() as scratch:
        run = Run.create(Path(scratch) / "run", setup, blocks.pack())
        with Graph(run) as graph:
            for index in range(number * BATCH, min((number + 1) * BATCH, collection.count)):
                name = collection.tasks[index % len(collection.tasks)]
                for _ in range(_TRIES):
                    scene = _scene(rng, name, collection.region, blocks, area)
                    run.setup.scenes[len(run.setup.scenes) + 1] = scene
                    graph.run([Trial(len(run.setup.scenes), 1)])
                    if (verdict := run.listed()[-1]).success:
                        episodes.append(episode_of(Logged(run.folder / verdict.log)))
                        break
                else:
                    raise InputError(
                        f"the demonstrator failed {_TRIES} times at '{name}', the last by "
                        f"{verdict.cause}. Try `--policy demonstrator` with this rig and blocks, "
                        "or a lower --variation."
                    )
    failed = len(run.setup.scenes) - len(episodes)
    return Batch(number, pack({"episodes": [vars(each) for each in episodes], "failed": failed}))


def _filming(collection: Collection) -> Rig:
    """The rig with upstream's size of frame. Nothing reads its depth."""
    rig, width = collection.rig, FRAME[0]
    twin = rig.twin.model_copy(update={"video_width": width, "depth_noise": 0})
    rate = 25 if collection.frames == "all" else 0
    return rig.model_copy(update={"image_width": width, "video_hz": rate, "twin": twin})


def _scene(
    rng: np.random.Generator,
    name: Skill | Level,
    region: Region | None,
    blocks: BlockSet,
    area: WorkArea,
) -> Scene:
    if name == "easy" or name == "medium" or name == "hard":
        seed = int(rng.integers(2**63))
        return generate_many(1, seed, blocks, blocks.choose("seen"), area, name)[0]
    return draw_drill(rng, name, region, blocks, area)
