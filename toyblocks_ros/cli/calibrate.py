"""`toyblocks calibrate`."""

import json as json_module
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option, Typer

from toyblocks_ros.cli.options import (
    NAME_OR_FILE,
    InProcessOption,
    JsonOption,
    RigOption,
    existing,
    new,
    write_new,
)
from toyblocks_ros.errors import InputError, ToyblocksError

if TYPE_CHECKING:
    from toyblocks_ros.calibration.format import CalibrationFile
    from toyblocks_ros.calibration.result import Result

app = Typer(help="Find where the cameras are.", no_args_is_help=True)

BoardOption = Annotated[str, Option(metavar=NAME_OR_FILE, help="The board's description.")]
MountOption = Annotated[
    Literal["fixed", "wrist"] | None,
    Option(case_sensitive=False, help="Whether the camera stands still or rides on the arm."),
]
EffectorOption = Annotated[
    Literal["gripper_base", "flange", "hand", "hand_tcp"] | None,
    Option(
        case_sensitive=False, help="The frame that a wrist camera's data call the end effector."
    ),
]
FileOption = Annotated[
    Path | None,
    Option(metavar="FILE", help="The calibration file to write or add to. An earlier one is kept."),
]


@app.command()
def run(
    rig: RigOption = None,
    board: BoardOption = "default",
    board_in: Annotated[
        Literal["table", "gripper"],
        Option(case_sensitive=False, help="In the gripper, it calibrates the front camera alone."),
    ] = "table",
    thickness: Annotated[
        float | None, Option(help="Of the board with its backing, in metres. A real rig needs it.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Seeds the poses, and a twin's hidden cameras.")] = 0,
    out: Annotated[Path | None, new("A new folder. [default: calibrations/<time>]")] = None,
    in_process: InProcessOption = False,
    json: JsonOption = False,
    describe: Annotated[bool, Option("--describe", hidden=True)] = False,
) -> None:
    """Move the arm over a board, capture, solve, and give the rig the result."""
    from toyblocks_ros import outputs
    from toyblocks_ros.cli import errands
    from toyblocks_ros.nodes import processes
    from toyblocks_ros.sweep.job import Sweep, plan_for

    plan = plan_for(rig, board, board_in, seed, thickness)
    job = errands.begin(Sweep, plan, rig, out or outputs.dated("calibrations"), in_process)
    print(f"Calibrating the {job.rig.description}. Captures: {job.folder}", file=sys.stderr)
    if describe:
        print(processes.describe_graph(job).model_dump_json())
        return
    processes.carry(job, in_process)
    conclude(job.folder, json)


@app.command(hidden=True)
def conclude(folder: Path, json: JsonOption = False) -> None:
    """Tidy up after a sweep's processes, and solve what it captured."""
    from toyblocks_ros.calibration.result import earlier_calibration
    from toyblocks_ros.cli.errands import require_finished
    from toyblocks_ros.sweep import outcome
    from toyblocks_ros.sweep.job import Sweep
    from toyblocks_ros.twin.hidden import audit

    job = Sweep(folder)
    require_finished(job, f"The calibration is unchanged, and any captures are in {folder}")
    earlier = earlier_calibration(job.plan.target)
    result = outcome.solve_sweep(job, earlier)
    calibration, summary = result.put_into(earlier), result.summary()
    summary |= _save(calibration, folder / outcome.CALIBRATION, result)
    summary |= {"folder": str(folder), "robot_seconds": job.seconds}
    if job.plan.target:
        summary |= _save(calibration, job.plan.target)
    for warning in outcome.warnings(job, calibration):
        print(warning, file=sys.stderr)
    if hidden := job.rig.hidden:
        summary["truth"] = {
            name: audit(hidden, name, getattr(calibration, name)) for name in job.cameras
        }
        if calibration.wrist and not job.plan.target:
            summary["rig"] = str(outcome.write_twin(job, calibration))
    _report(result, summary, json)


@app.command()
def solve(
    path: Annotated[
        Path, existing("A folder of views, a pairs.csv, a .samples file, or a sweep's folder.")
    ],
    mount: MountOption = None,
    effector: EffectorOption = None,
    out: FileOption = None,
    json: JsonOption = False,
) -> None:
    """Find a camera's pose from recorded views, test it, and refuse a bad one."""
    from toyblocks_ros.calibration.result import earlier_calibration, solve_one

    earlier = earlier_calibration(out)
    if (path / "sweep.json").exists():
        from toyblocks_ros.sweep.job import Sweep
        from toyblocks_ros.sweep.outcome import solve_sweep

        result = solve_sweep(Sweep(path), earlier)
    elif mount is None:
        raise InputError("say where the camera is, with --mount fixed or --mount wrist.")
    else:
        result = solve_one(path, mount, earlier, effector)
    saved = _save(result.put_into(earlier), out, result) if out else {}
    _report(result, result.summary() | saved, json)


@app.command()
def offset(
    robot: Annotated[Path, existing("Rows of t, x, y, z, qx, qy, qz, qw: the end effector.")],
    camera: Annotated[Path, existing("The same for the board in the camera, or its inverse.")],
    json: JsonOption = False,
) -> None:
    """Find what to add to a camera's stamps for them to be the robot's time."""
    from toyblocks_ros.calibration.timing import Track, time_offset

    # A fixed camera gives the same equation as one on the wrist whose poses are inverted.
    seconds = time_offset(Track.read(robot), Track.read(camera), "wrist")
    print(json_module.dumps({"time_offset": seconds}) if json else f"{1000 * seconds:+.1f} ms")


@app.command(name="import")
def import_file(
    path: Annotated[Path, existing("Upstream's .npz, or easy_handeye2's .calib.")],
    out: Annotated[Path, Option(metavar="FILE", help="The calibration file to write or add to.")],
    effector: EffectorOption = None,
    json: JsonOption = False,
) -> None:
    """Take a calibration from another tool. It cannot be tested."""
    from toyblocks_ros.calibration.importing import imported
    from toyblocks_ros.calibration.result import earlier_calibration

    calibration = imported(path, earlier_calibration(out), effector)
    summary = _save(calibration, out)
    if json:
        print(json_module.dumps(calibration.model_dump(mode="json") | summary))
    else:
        _print_files(summary)


@app.command(name="board")
def print_board(
    out: Annotated[Path, new("A new PDF.", "FILE")] = Path("board.pdf"),
    board: BoardOption = "default",
    paper: Annotated[Literal["a4", "letter", "a3"], Option(case_sensitive=False)] = "a4",
    json: JsonOption = False,
) -> None:
    """Write a board to print at 100%."""
    from toyblocks_ros import files
    from toyblocks_ros.calibration.boards import Board
    from toyblocks_ros.calibration.printing import board_pdf
    from toyblocks_ros.shipped import locate

    write_new(out, board_pdf(files.load(locate("board", board), Board), paper))
    print(
        f"Wrote {out}. Print it at 100%, measure its 100 mm line, and glue it flat.",
        file=sys.stderr,
    )
    if json:
        print(json_module.dumps({"out": str(out)}))


@app.command()
def publish(rig: RigOption = None) -> None:
    """Publish a rig's calibration on /tf_static, until Ctrl-C."""
    import os

    from toyblocks_ros.graph.topics import HAND_EYE
    from toyblocks_ros.nodes.processes import dds_environment, require_ros
    from toyblocks_ros.trials.prepare import load_rig

    settings, calibration = load_rig(rig)
    require_ros()
    os.environ.update(dds_environment())
    try:
        from tf2_msgs.msg import TFMessage
    except ImportError:
        raise ToyblocksError("the ROS wheels have no tf2_msgs. Source a whole ROS 2.") from None
    from toyblocks_ros.nodes.broadcast import broadcast
    from toyblocks_ros.nodes.link import RosNode

    with closing(RosNode(HAND_EYE, [])) as node, suppress(KeyboardInterrupt):
        for link in broadcast(node, settings, calibration, TFMessage):
            print(f"Publishing {link.parent} to {link.child}", file=sys.stderr)
        while True:
            node.spin(0.2)


def _save(
    calibration: "CalibrationFile", path: Path, result: "Result | None" = None
) -> dict[str, Any]:
    """The page goes beside the file. Returns the names of what was written."""
    from toyblocks_ros import outputs
    from toyblocks_ros.calibration.page import page

    written = {"calibration": path, "previous": calibration.save(path)}
    if result:
        written["page"] = beside = path.with_name(f"{path.name.removesuffix('.yaml')}.html")
        outputs.replace(beside, page(result))
    if calibration.wrist and calibration.wrist.parent == "end_effector":
        print("No rig can use this until it is solved with --effector.", file=sys.stderr)
    return {name: str(each) for name, each in written.items() if each}


def _report(result: "Result", summary: dict[str, Any], json: bool) -> None:
    if json:
        print(json_module.dumps(summary))
        return
    for camera in result.cameras:
        print(f"The {camera.name} camera")
        figures = camera.figures()
        if truth := summary.get("truth", {}).get(camera.name):
            figures["Error by the twin's truth"] = "{error_mm:.2f} mm, {error_deg:.3f}°".format(
                **truth
            )
        for name, value in figures.items():
            print(f"  {name:<26}{value}")
    if result.table:
        print(result.table_in_words())
    _print_files(summary)


def _print_files(summary: dict[str, Any]) -> None:
    names = {
        "calibration": "Calibration",
        "previous": "The one before",
        "page": "Page",
        "rig": "This twin, calibrated, for --rig",
    }
    for key, name in names.items():
        if key in summary:
            print(f"{name}: {summary[key]}")
    if "calibration" not in summary:
        print("Nothing was written. Add --out FILE to keep it, with a page.")
