"""`toyblocks blocks`."""

import json as json_module
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option, Typer

from toyblocks_ros.cli.options import BlocksOption, JsonOption, write_new

if TYPE_CHECKING:
    from toyblocks_ros.blocksets.saving import Faces

app = Typer(help="Print labels, and make block sets.", no_args_is_help=True)

OutOption = Annotated[Path, Option(metavar="DIR", help="A new folder for the set.")]
EdgeOption = Annotated[float, Option(help="Of your blocks, in metres.")]
MassOption = Annotated[float, Option(help="Of one block, in kilograms.")]


@app.command("print")
def print_labels(
    out: Annotated[Path, Option(metavar="FILE", help="A new PDF.")],
    blocks: BlocksOption = None,
    use: Annotated[str, Option(help="seen, held_out, all, or labels such as 'C U P'.")] = "all",
    paper: Annotated[Literal["a4", "letter", "a3"], Option(case_sensitive=False)] = "a4",
    json: JsonOption = False,
) -> None:
    """Write labels at true size."""
    from toyblocks_ros.blocksets.labels import labels_pdf
    from toyblocks_ros.shipped import locate
    from toyblocks_ros.world.blocks import BlockSet

    block_set = BlockSet.load(locate("blocks", blocks or "toyblocks"))
    write_new(out, labels_pdf(block_set, block_set.choose(use), paper))
    print(f"Wrote {out}. Print it at 100%, on matt paper.", file=sys.stderr)
    if json:
        print(json_module.dumps({"out": str(out)}))


@app.command()
def enroll(
    photos: Annotated[Path, Argument(help="A folder of photos such as A-front.jpg, six a block.")],
    out: OutOption,
    edge: EdgeOption = 0.04,
    mass: MassOption = 0.064,
    cropped: Annotated[bool, Option("--cropped", help="Each shows its face and no more.")] = False,
    unpatterned: Annotated[
        bool, Option("--unpatterned", help="A block's other faces do not tell its glyph.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Make a block set from photos of its faces."""
    from toyblocks_ros.blocksets.photos import read_photos

    settings = {
        "name": out.resolve().name,
        "edge": edge,
        "mass": mass,
        "patterned": not unpatterned,
    }
    _save(out, read_photos(photos, cropped), json, **settings)


@app.command("import")
def import_assets(
    assets: Annotated[Path, Argument(help="The folder of upstream's USD files, one a block.")],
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
    from toyblocks_ros.blocksets.saving import contact_sheet, save_set

    path = save_set(out, faces, **settings)
    contact_sheet(faces, sheet := out / "sheet.png")
    print(f"Wrote {len(faces)} blocks. Check {sheet}, then use --blocks {path}", file=sys.stderr)
    if json:
        print(json_module.dumps({"blocks": list(faces), "out": str(path), "sheet": str(sheet)}))
