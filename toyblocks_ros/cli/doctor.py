"""`toyblocks doctor`."""

import json as json_module
import sys
from contextlib import ExitStack
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated

from typer import Option

from toyblocks_ros.cli.options import (
    BlocksOption,
    JsonOption,
    PolicyOption,
    RigOption,
    ScenesOption,
    write_new,
)
from toyblocks_ros.errors import ToyblocksError


def doctor(
    rig: RigOption = None,
    policy: PolicyOption = None,
    blocks: BlocksOption = None,
    scenes: ScenesOption = None,
    first_use: Annotated[
        bool, Option("--first-use", help="First check a new rig's table and gripper by hand.")
    ] = False,
    write_rig: Annotated[
        Path | None,
        Option(metavar="FILE", help="Only write a first rig file from the devices found."),
    ] = None,
    address: Annotated[
        IPv4Address | None,
        Option(parser=IPv4Address, metavar="IP", help="The arm's address, for --write-rig."),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Check a rig before it moves."""
    if write_rig is not None:
        from toyblocks_ros.doctor.draft import draft_rig
        from toyblocks_ros.drivers.realsense import new_context

        write_new(
            write_rig,
            draft_rig(address, new_context(), sorted(Path("/dev/serial/by-id").glob("*"))),
        )
        print(
            f"Wrote {write_rig}. Fill it in, then run: toyblocks doctor --rig {write_rig}",
            file=sys.stderr,
        )
        if json:
            print(json_module.dumps({"ok": True, "checks": [], "out": str(write_rig)}))
        return
    from toyblocks_ros import files
    from toyblocks_ros.robot.rig import Rig
    from toyblocks_ros.shipped import locate

    path = locate("rig", rig)
    settings = files.load(path, Rig)

    from toyblocks_ros.doctor.checks import Doctor
    from toyblocks_ros.doctor.first_use import check_by_hand
    from toyblocks_ros.twin.emulator.process import emulator_process
    from toyblocks_ros.world.blocks import BlockSet

    if first_use:
        check_by_hand(settings)
    block_set, devices, checks = (
        BlockSet.load(locate("blocks", blocks)),
        settings.devices,
        [],
    )
    with ExitStack() as stack:
        if settings.kind == "emulated":
            devices = stack.enter_context(emulator_process(path)).devices
        for check in Doctor(settings, path, devices, block_set, policy, scenes).run():
            checks.append(check)
            print(
                f"{'ok  ' if check.ok else 'FAIL'}  {check.name}: {check.detail}",
                file=sys.stderr if json else sys.stdout,
                flush=True,
            )
    failed = [check.name for check in checks if not check.ok]
    if json:
        print(
            json_module.dumps(
                {"ok": not failed, "checks": [check.model_dump() for check in checks]}
            )
        )
    if failed:
        raise ToyblocksError(f"the rig is not ready: {', '.join(failed)}")
