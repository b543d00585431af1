"""The graph as `ros2 launch` actions.

`ros2 launch` runs under ROS's own Python, which may lack every dependency of this package. So this
module uses only `launch` and the standard library, and asks the project's interpreter for the rest.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from toyblocks_ros.errors import suggest
from toyblocks_ros.nodes.stopping import Stop
from toyblocks_ros.shipped import PACKAGE

_WORKERS = {
    "workers": "Processes that share the work, without ROS",
    "cluster": "A Dask scheduler whose workers share it instead",
}
_OPTIONS = {
    "rig": "A rig's name or file (twin)",
    "policy": "A policy card's name or file (builtin)",
    "rival": "A second policy, for a blind comparison",
    "scenes": "A scene set's name or file (thirty)",
    "blocks": "A block set's name or file (toyblocks)",
    "only": "Scene numbers, such as 1-5,9",
    "repeats": "Trials of each scene (1)",
    "seed": "Seed of the twin's noise (0)",
    "out": "A new folder for the run",
    "speed": "A share of full speed; under 1, trials are rehearsals (1)",
    "judge": "camera or operator (camera)",
    "reset": "robot or operator (the operator, or a simulated rig's stage)",
} | _WORKERS
_SWEEP_OPTIONS = {
    "rig": _OPTIONS["rig"],
    "board": "A board's name or file (default)",
    "thickness": "Of the board with its backing, in metres. A real rig needs it",
    "board_in": "table or gripper (table)",
    "seed": "Seed of the poses, and of a twin's hidden cameras (0)",
    "out": "A new folder for the captures",
}
_SUBJECTS = ("word", "skill", "log")
_SWITCHES = {
    "resume": "Go on with the run in `out`",
    "in_process": "Run without ROS nodes",
    "until_decided": "Stop once one of two policies is shown to be better",
    "console": "Work the run from a browser",
    "dry_run": "Show each scene's first step without moving",
}


def interpreter() -> str:
    """The checkout's `.venv` if it has one, and otherwise the Python that is running."""
    built_from = PACKAGE / "checkout.txt"  # Written by a colcon build.
    checkout = Path(built_from.read_text()) if built_from.exists() else PACKAGE.parent
    python = checkout / ".venv/bin/python"
    return str(python) if python.exists() else sys.executable


def spell_description() -> LaunchDescription:
    word = {"word": "Spell this word instead of a scene file's"}
    practice = {"practice": "Let an agent experiment, and rewrite its tools' descriptions"}
    return _description(["spell"], ["conclude"], word | _OPTIONS, _SWITCHES | practice)


def skills_description() -> LaunchDescription:
    skill = {"skill": "pick, place, stack, unstack, flip-left, rotate-cw and so on (all)"}
    return _description(["skill"], ["conclude"], skill | _OPTIONS, _SWITCHES)


def calibrate_description() -> LaunchDescription:
    verbs = ["calibrate", "run"], ["calibrate", "conclude"]
    return _description(*verbs, _SWEEP_OPTIONS, {"in_process": _SWITCHES["in_process"]})


def replay_description() -> LaunchDescription:
    valued = {
        "log": "A log, or a run's folder",
        "rig": "The rig whose dynamics the twin has (the log's)",
        "out": "A new folder for a page, videos and plots",
        "policy": "The policy of a closed loop",
        "samples": "Starts to try, within perception's uncertainty (1)",
        "seed": "Seed of those starts (0)",
    }
    bare = {
        "closed_loop": "Also let a policy act from the logged start",
        "exact": "Begin from a twin's own true state",
        "no_video": "Leave the videos out",
    }
    return _description(["replay"], [], valued | _WORKERS, bare)


def _description(
    verb: list[str], ending: list[str], valued: dict[str, str], bare: dict[str, str]
) -> LaunchDescription:
    """Work that has no nodes has no `ending` either."""
    options = [
        DeclareLaunchArgument(name, default_value="", description=text)
        for name, text in valued.items()
    ]
    switches = [
        DeclareLaunchArgument(
            name,
            default_value="false",
            description=text,
            choices=["true", "false", "True", "False"],
        )
        for name, text in bare.items()
    ]
    return LaunchDescription(
        [*options, *switches, OpaqueFunction(function=_start, args=[verb, ending, valued, bare])]
    )


def _start(
    context: Any, verb: list[str], ending: list[str], valued: dict[str, str], bare: dict[str, str]
) -> list[Any]:
    given = context.launch_configurations
    for typed in context.argv:  # `ros2 launch` itself ignores a name that was never declared.
        if (name := typed.partition(":=")[0]) not in valued | bare:
            raise RuntimeError(f"unknown argument '{name}'. {suggest(name, valued | bare)}")
    toyblocks = [interpreter(), "-P", "-m", "toyblocks_ros"]
    values = {name: given[name] for name in valued if given[name]}
    subject = next((values.pop(name) for name in _SUBJECTS if name in values), None)
    subject = subject or ("all" if "skill" in valued else None)
    work = [*toyblocks, *verb, *filter(None, [subject])]
    rival = values.pop("rival", None)
    values = {"policy": "builtin"} | values if rival else values
    work += [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]
    work += [f"--policy={rival}"] if rival else []
    work += [f"--{name.replace('_', '-')}" for name in bare if given[name].lower() == "true"]
    shared = values.get("workers", "1") != "1" or "cluster" in values
    if not ending or "--in-process" in work or shared:
        return [
            ExecuteProcess(
                cmd=work, output="screen", on_exit=lambda event, _: _check(event.returncode)
            )
        ]

    described = subprocess.run([*work, "--describe"], stdout=subprocess.PIPE, check=False)
    _check(described.returncode)
    graph = json.loads(described.stdout)
    stop, running = Stop(Path(graph["run"])), set(graph["nodes"])

    def node(name: str, command: list[str]) -> Node:
        def on_exit(event: Any, context: Any) -> list[Any]:
            running.remove(name)
            if not running:
                _check(subprocess.run([*toyblocks, *ending, graph["run"]], check=False).returncode)
            if context.is_shutdown:
                return []
            stop.blame_exit(name, event.returncode)
            return [Shutdown(reason=f"{name} ended")]

        return Node(
            executable=command[0],
            arguments=command[1:],
            name=name,
            exec_name=name,
            namespace=graph["namespace"],
            additional_env=graph["environment"],
            output="screen",
            on_exit=on_exit,
        )

    return [node(name, command) for name, command in graph["nodes"].items()]


def _check(status: int) -> None:
    """An exception is the one way to make `ros2 launch` exit with a failure."""
    if status:
        raise RuntimeError("toyblocks stopped, for the reason above")
