"""`toyblocks collect`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from toyblocks_ros.cli.options import (
    BlocksOption,
    ClusterOption,
    JsonOption,
    RigOption,
    WorkersOption,
    resumable,
)
from toyblocks_ros.extras import require


def collect(
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the data set.")],
    tasks: Annotated[
        list[str] | None,
        Argument(
            metavar="[TASK]...",
            help="Skills as `toyblocks skill` names them, or words to spell: easy, medium or "
            "hard. The episodes take them in turn. [default: easy]",
        ),
    ] = None,
    count: Annotated[int | None, Option(min=1, max=20_000, help="Episodes. [default: 100]")] = None,
    seed: Annotated[int | None, Option(min=0, help="[default: 0]")] = None,
    region: Annotated[
        Literal["left", "right", "inner", "outer", "low", "high"] | None,
        Option(case_sensitive=False, help="Keep the skills to one side of a split."),
    ] = None,
    variation: Annotated[
        float | None,
        Option(
            min=0, max=1, help="A share of upstream's ranges for cameras and blocks. [default: 1]"
        ),
    ] = None,
    frames: Annotated[
        Literal["all", "decisions"] | None,
        Option(
            case_sensitive=False, help="Film every tick, or only around decisions. [default: all]"
        ),
    ] = None,
    rig: RigOption = None,
    blocks: BlocksOption = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the data set in --out.")] = False,
    workers: WorkersOption = 1,
    cluster: ClusterOption = None,
    json: JsonOption = False,
) -> None:
    """Record demonstrations of the planned skills on the twin, as a LeRobot data set."""
    from toyblocks_ros.shipped import code_version, locate
    from toyblocks_ros.trials.prepare import load_rig
    from toyblocks_ros.workers import Workers
    from toyblocks_ros.world.blocks import BlockSet

    require("lerobot", "pandas", "pyarrow")
    crew = Workers(workers, cluster)
    given: dict[str, Any] = {"tasks": tasks and _named(tasks), "count": count, "seed": seed}
    given |= {"region": region, "variation": variation, "frames": frames}
    given = {key: value for key, value in given.items() if value not in (None, [])}
    given["code_version"] = code_version()
    if rig or not resume:
        given["rig"], given["calibration"] = load_rig(rig)
    packed = BlockSet.load(locate("blocks", blocks)).pack()
    from toyblocks_ros.learning import collect as collecting
    from toyblocks_ros.learning.demonstrations import Collection

    if resume:
        collecting.check_same(out, given, packed if blocks else None)
    else:
        collecting.begin(out, Collection(**given), packed)
    with resumable(f"toyblocks collect --resume --out {shlex.quote(str(out))}"):
        result = collecting.collect(out, crew)
    print(
        f"{result.episodes} episodes of {result.frames} frames are in {out}. "
        f"Failed trials, left out: {result.failed}",
        file=sys.stderr if json else sys.stdout,
    )
    if json:
        print(result.model_dump_json())


def _named(typed: list[str]) -> list[str]:
    from toyblocks_ros.world.generate import TIME_LIMITS
    from toyblocks_ros.world.tasks import skills_named

    return [
        name
        for each in typed
        for name in ([each.lower()] if each.lower() in TIME_LIMITS else skills_named(each))
    ]
