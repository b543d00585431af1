"""`toyblocks emulate` and `toyblocks inject`."""

import json as json_module
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from toyblocks_ros.cli.options import BlocksOption, JsonOption, write_new
from toyblocks_ros.errors import InputError
from toyblocks_ros.nodes.stopping import Stop
from toyblocks_ros.twin.emulator.injections import INJECTIONS, Injection


def emulate(
    out: Annotated[
        Path, Option(metavar="FILE", help="The rig file to write. It lasts while this runs.")
    ] = Path("emulator.yaml"),
    rig: Annotated[str, Option(metavar="NAME|FILE", help="The twin to emulate.")] = "emulated",
    blocks: BlocksOption = None,
    json: JsonOption = False,
) -> None:
    """Serve the twin through the devices' own protocols, on loopback, until Ctrl-C."""
    import yaml

    from toyblocks_ros import files
    from toyblocks_ros.drivers.sdk import load_sdk
    from toyblocks_ros.robot.rig import Rig
    from toyblocks_ros.shipped import locate, place_of
    from toyblocks_ros.twin.emulator.link import folder_for
    from toyblocks_ros.world.blocks import BlockSet

    load_sdk("pymodbus")
    from toyblocks_ros.twin.emulator.server import Emulator

    path = locate("rig", rig)
    twin = files.load(path, Rig)
    if twin.kind == "real":
        raise InputError(f"{path} is a real rig. Name a twin to emulate.")
    calibration = place_of("calibration", twin.calibration, beside=path.parent).resolve()
    block_set, stop = BlockSet.load(locate("blocks", blocks)), Stop(folder_for(out))
    write_new(out, "")
    try:
        with stop.listening(), closing(Emulator(twin, block_set, folder_for(out))) as emulator:
            real = twin.model_copy(
                update={
                    "kind": "real",
                    "devices": emulator.devices,
                    "calibration": str(calibration),
                }
            )
            out.write_text(
                yaml.safe_dump(real.model_dump(mode="json", exclude_defaults=True), sort_keys=False)
            )
            if json:
                print(
                    json_module.dumps(
                        {"rig": str(out), **emulator.devices.model_dump(mode="json")}
                    ),
                    flush=True,
                )
            else:
                print(
                    f"Emulating. In another terminal, use --rig {out} as you would a real rig.",
                    file=sys.stderr,
                )
            emulator.serve(lambda: stop.asked)
    finally:
        out.unlink(missing_ok=True)


def inject(
    fault: Annotated[
        Injection,
        Argument(case_sensitive=False, metavar="FAULT", help=f"One of: {', '.join(INJECTIONS)}."),
    ],
    target: Annotated[
        Path,
        Argument(
            metavar="RIG_OR_RUN", help="The emulator's rig file, or an emulated run's folder."
        ),
    ] = Path("emulator.yaml"),
    seconds: Annotated[float, Option(min=0, max=86400, help="How long it lasts. 0 ends it.")] = 2,
    json: JsonOption = False,
) -> None:
    """Make a running emulator misbehave."""
    from toyblocks_ros.twin.emulator.link import Link, folder_for

    if not folder_for(target).exists():
        raise InputError(
            f"no emulator is running for {target}. Name its rig file, or its run's folder."
        )
    stamp = Link(folder_for(target)).inject(fault, seconds)
    print(f"Injected {fault} for {seconds:g} s", file=sys.stderr)
    if json:
        print(json_module.dumps({"fault": fault, "stamp": stamp, "seconds": seconds}))
