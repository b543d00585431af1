"""`toyblocks identify` and `toyblocks excite`."""

import json as json_module
import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from toyblocks_ros.cli.options import InProcessOption, JsonOption, RigOption, existing, new


def identify(
    logs: Annotated[list[Path], existing("Logs, CSV files of joints, or folders.", "LOG...")],
    out: Annotated[Path, new("A new rig file.", "FILE")],
    test: Annotated[
        list[Path] | None,
        Option(metavar="LOG", help="Never fitted. May be repeated. [default: the last log]"),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Fit the twin's delay, joints and friction to logs, and write a rig file."""
    from toyblocks_ros.cli.table import print_table
    from toyblocks_ros.identification.identify import identify

    found = identify(logs, test or [], out)
    if json:
        print(found.model_dump_json())
        return
    rows = [
        [
            each.name,
            *(f"{value:.3g}" for value in (each.nominal, each.value)),
            "{:.3g} to {:.3g}".format(*each.interval),
            "" if each.determined else "not determined",
        ]
        for each in found.parameters
    ]
    print_table(["Parameter", "Nominal", "Fitted", "Possible", ""], rows)
    for each in found.skipped:
        print(f"Not used: {each.reason}")
    print(
        f"Joint error on motion that was not fitted: {1000 * found.held_out_rms:.2f} mrad, "
        f"and {1000 * found.nominal_rms:.2f} with the nominal twin."
    )
    better = found.held_out_rms < found.nominal_rms
    use = f"Give `replay` or `spell` --rig {shlex.quote(str(out))}"
    print(use if better else "The joints' fit is no gain. Fit to more logs, or to `excite`'s.")


def excite(
    out: Annotated[Path, new("A new folder for the logs.")],
    rig: RigOption = None,
    in_process: InProcessOption = False,
    json: JsonOption = False,
) -> None:
    """Swing the arm gently about home, and log its joints for `identify`."""
    from toyblocks_ros.cli import errands
    from toyblocks_ros.excitation.job import LOGS, Excitation, Plan, check_motions
    from toyblocks_ros.nodes.processes import carry
    from toyblocks_ros.trials.prepare import load_rig

    settings, calibration = load_rig(rig)
    check_motions(settings, calibration)
    plan = Plan(rig=settings, calibration=calibration)
    carry(job := errands.begin(Excitation, plan, rig, out, in_process), in_process)
    errands.require_finished(job, f"The logs so far are in {out}")
    following = f"Next: toyblocks identify {shlex.quote(str(out))} --out fitted.yaml"
    print(json_module.dumps({"logs": [str(out / name) for name in LOGS]}) if json else following)
