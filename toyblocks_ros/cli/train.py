"""`toyblocks train`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from toyblocks_ros.cli.options import JsonOption, resumable
from toyblocks_ros.errors import InputError
from toyblocks_ros.extras import require


def train(
    out: Annotated[Path, Option(metavar="DIR", help="A new folder. It then serves as --policy.")],
    data: Annotated[
        list[Path] | None, Argument(metavar="DATA...", help="LeRobot data sets, to mix.")
    ] = None,
    share: Annotated[
        list[float] | None,
        Option(help="A data set's part of each batch. Once for each. [default: by their sizes]"),
    ] = None,
    start: Annotated[
        str | None,
        Option(
            metavar="NAME|DIR", help="A checkpoint to go on from. [default: a new small network]"
        ),
    ] = None,
    actions: Annotated[
        Literal["point", "delta", "absolute"] | None,
        Option(
            case_sensitive=False,
            help="Count poses from the pointed spot, the gripper or the base. [default: point]",
        ),
    ] = None,
    mirror: Annotated[
        bool, Option("--mirror", help="Also learn each sample's mirror image.")
    ] = False,
    steps: Annotated[int | None, Option(min=1, max=10**7, help="[default: 10000]")] = None,
    batch: Annotated[int | None, Option(min=2, max=4096, help="[default: 128]")] = None,
    rate: Annotated[
        float | None, Option(min=1e-8, max=0.1, help="The learning rate. [default: the network's]")
    ] = None,
    seed: Annotated[int | None, Option(min=0, max=2**32, help="[default: 0]")] = None,
    device: Annotated[Literal["auto", "cpu", "cuda"], Option(case_sensitive=False)] = "auto",
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out.")] = False,
    json: JsonOption = False,
) -> None:
    """Train ManiFlow on demonstrations: a small one from scratch, or any from a checkpoint."""
    from toyblocks_ros.learning.recipe import FILE, Recipe
    from toyblocks_ros.policies.weights import placement, weights_named
    from toyblocks_ros.shipped import shipped_names

    if not (data or resume):
        raise InputError("name a data set. `toyblocks collect` makes one.")
    if str(out).lower() in shipped_names("policy"):
        raise InputError(f"--out: `--policy {out}` means the shipped card. Choose another name.")
    given: dict[str, Any] = {"data": [each.resolve() for each in data or ()], "shares": share}
    given |= {"start": start and weights_named(start), "actions": actions, "mirror": mirror or None}
    given |= {"steps": steps, "batch": batch, "rate": rate, "seed": seed}
    given = {key: value for key, value in given.items() if value not in (None, [])}
    require("learned lerobot", "torch", "transformers", "pandas", "pyarrow")
    recipe = Recipe.of(out) if resume else Recipe(**given)
    if not resume:
        recipe.check(out)
    elif changed := [key for key, value in given.items() if getattr(recipe, key) != value]:
        raise InputError(
            f"{out / FILE}: it began with other {', '.join(changed)}. Resume with what it began "
            "with, or name it as --start of a new run."
        )
    from toyblocks_ros.learning import train as training

    placement(device, "float32")
    course = None if resume else training.begin(out, recipe)
    with resumable(f"toyblocks train --resume --device {device} --out {shlex.quote(str(out))}"):
        trained = training.train(out.resolve(), device, course)
    print(
        f"Trained. Try it: toyblocks skill pick --policy {shlex.quote(str(out))}",
        file=sys.stderr if json else sys.stdout,
    )
    if json:
        print(trained.model_dump_json())
