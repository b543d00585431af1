"""`toyblocks blocks`."""

import json as json_module
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option, Typer

from toyblocks_ros.cli.options import (
    NAME_OR_FILE,
    BlocksOption,
    InProcessOption,
    JsonOption,
    RigOption,
    existing,
    new,
    write_new,
)
from toyblocks_ros.errors import InputError

if TYPE_CHECKING:
    from toyblocks_ros.blocksets.saving import Faces

app = Typer(help="Print labels, and make block sets.", no_args_is_help=True)

OutOption = Annotated[Path, new("A new folder for the set.")]
EdgeOption = Annotated[float, Option(help="Of your blocks, in metres.")]
MassOption = Annotated[float, Option(help="Of one block, in kilograms.")]


@app.command("print")
def print_labels(
    out: Annotated[Path, new("A new PDF.", "FILE")],
    blocks: BlocksOption = None,
    use: Annotated[str, Option(help="seen, held_out, all, or labels such as 'C U P'.")] = "all",
    paper: Annotated[Literal["a4", "letter", "a3"], Option(case_sensitive=False)] = "a4",
    json: JsonOption = False,
) -> None:
    """Write labels at true size."""
    from toyblocks_ros.blocksets.labels import labels_pdf
    from toyblocks_ros.shipped import locate
    from toyblocks_ros.world.blocks import BlockSet

    block_set = BlockSet.load(locate("blocks", blocks))
    write_new(out, labels_pdf(block_set, block_set.choose(use), paper))
    print(f"Wrote {out}. Print it at 100%, on matt paper.", file=sys.stderr)
    if json:
        print(json_module.dumps({"out": str(out)}))


@app.command()
def enroll(
    out: OutOption,
    photos: Annotated[
        Path | None, existing("A folder of photos such as A-front.jpg, six a block.")
    ] = None,
    robot: Annotated[
        str | None, Option(metavar="'A B C'", help="In place of photos, turn these blocks over.")
    ] = None,
    edge: EdgeOption = 0.04,
    mass: MassOption = 0.064,
    cropped: Annotated[bool, Option("--cropped", help="Each shows its face and no more.")] = False,
    unpatterned: Annotated[
        bool, Option("--unpatterned", help="A block's other faces do not tell its glyph.")
    ] = False,
    rig: RigOption = None,
    blocks: Annotated[
        str, Option(metavar=NAME_OR_FILE, help="The set that a simulated rig is handed.")
    ] = "toyblocks",
    in_process: InProcessOption = False,
    json: JsonOption = False,
) -> None:
    """Make a block set from photos of its faces, or by having the robot turn each block over."""
    from toyblocks_ros.blocksets.photos import read_photos

    settings = {
        "name": out.resolve().name,
        "edge": edge,
        "mass": mass,
        "patterned": not unpatterned,
    }
    if photos and robot is None:
        _save(out, read_photos(photos, cropped), json, **settings)
        return
    if photos or robot is None:
        raise InputError("give either a folder of photos, or --robot with the blocks' labels.")

    from toyblocks_ros.cli import errands
    from toyblocks_ros.enrolment.job import Enrolment, plan_for
    from toyblocks_ros.nodes.processes import carry

    plan = plan_for(robot, rig, blocks, **settings)
    carry(job := errands.begin(Enrolment, plan, rig, out, in_process), in_process)
    errands.require_finished(
        job,
        f"The faces so far are in {out}. Take the rest in another folder, copy the pictures "
        "together, and enroll them as photos with --cropped",
    )
    _save(out, read_photos(out, cropped=True), json, begun=True, **settings)


@app.command("import")
def import_assets(
    assets: Annotated[Path, existing("The folder of upstream's USD files, one a block.")],
    out: OutOption,
    atlas: Annotated[
        Path | None, Option(metavar="FILE", help="The texture of meshes that name none.")
    ] = None,
    edge: EdgeOption = 0.04,
    mass: MassOption = 0.064,
    json: JsonOption = False,
) -> None:
    """Make a block set from your download of upstream's lettered blocks."""
    from toyblocks_ros.blocksets.usd import read_assets

    _save(
        out, read_assets(assets, atlas), json, upstream=True, name="upstream", edge=edge, mass=mass
    )


def _save(out: Path, faces: "Faces", json: bool, **settings: Any) -> None:
    from toyblocks_ros.blocksets.saving import SHEET, contact_sheet, save_set

    path = save_set(out, faces, **settings)
    contact_sheet(faces, sheet := out / SHEET)
    print(f"Wrote {len(faces)} blocks. Check {sheet}, then use --blocks {path}", file=sys.stderr)
    if json:
        print(json_module.dumps({"blocks": list(faces), "out": str(path), "sheet": str(sheet)}))
