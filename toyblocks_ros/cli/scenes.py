"""`toyblocks scenes`."""

import json as json_module
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

from toyblocks_ros.cli.options import BlocksOption, JsonOption, RigOption, new, write_new

app = Typer(help="Make scene files.", no_args_is_help=True)


@app.command()
def generate(
    out: Annotated[Path, new("A new scene file.", "FILE")],
    level: Annotated[
        Literal["easy", "medium", "hard"],
        Option(case_sensitive=False, help="Glyphs upright, turned or hidden."),
    ] = "easy",
    count: Annotated[int, Option(min=1, max=2000, help="How many scenes.")] = 30,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same scenes.")] = 0,
    use: Annotated[
        str,
        Option(help="The blocks to draw from: seen, held_out, all, or labels such as 'C U P red'."),
    ] = "seen",
    infeasible: Annotated[
        float, Option(min=0, max=1, help="The share of scenes that lack a block of their word.")
    ] = 0,
    rig: RigOption = None,
    blocks: BlocksOption = None,
    json: JsonOption = False,
) -> None:
    """Write random spelling scenes."""
    from toyblocks_ros.shipped import locate
    from toyblocks_ros.trials.prepare import load_rig
    from toyblocks_ros.trials.setup import work_area
    from toyblocks_ros.world.blocks import BlockSet
    from toyblocks_ros.world.generate import generate_many
    from toyblocks_ros.world.scenes import dump_scenes

    block_set = BlockSet.load(locate("blocks", blocks))
    area = work_area(*load_rig(rig), block_set.edge)
    scenes = generate_many(count, seed, block_set, block_set.choose(use), area, level, infeasible)
    write_new(out, dump_scenes(scenes))
    print(f"Wrote {count} {level} scenes to {out}", file=sys.stderr)
    if json:
        print(json_module.dumps({"scenes": count, "level": level, "seed": seed, "out": str(out)}))
