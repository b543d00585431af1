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

_OPTIONS = {
    "word": "Spell this word instead of a scene file's",
    "rig": "A rig's name or file (twin)",
    "policy": "A policy card's name or file (builtin)",
    "scenes": "A scene set's name or file (thirty)",
    "blocks": "A block set's name or file (toyblocks)",
    "only": "Scene numbers, such as 1-5,9",
    "repeats": "Trials of each scene (1)",
    "seed": "Seed of the twin's noise (0)",
    "out": "A new folder for the run",
    "speed": "A share of full speed; under 1, trials are rehearsals (1)",
    "judge": "camera or operator (camera)",
    "workers": "Processes that share the trials; implies in_process",
}
_SWITCHES = {
    "resume": "Go on with the run in `out`",
    "in_process": "Run without ROS nodes",
    "dry_run": "Show each scene's first step without moving",
}


def interpreter() -> str:
    """The checkout's `.venv` if it has one, and otherwise the Python that is running."""
    built_from = PACKAGE / "checkout.txt"  # Written by a colcon build.
    checkout = Path(built_from.read_text()) if built_from.exists() else PACKAGE.parent
    python = checkout / ".venv/bin/python"
    return str(python) if python.exists() else sys.executable


def spell_description() -> LaunchDescription:
    options = [
        DeclareLaunchArgument(name, default_value="", description=text)
        for name, text in _OPTIONS.items()
    ]
    switches = [
        DeclareLaunchArgument(
            name,
            default_value="false",
            description=text,
            choices=["true", "false", "True", "False"],
        )
        for name, text in _SWITCHES.items()
    ]
    return LaunchDescription([*options, *switches, OpaqueFunction(function=_start)])


def _start(context: Any) -> list[Any]:
    given = context.launch_configurations
    for typed in context.argv:  # `ros2 launch` itself ignores a name that was never declared.
        if (name := typed.partition(":=")[0]) not in _OPTIONS | _SWITCHES:
            raise RuntimeError(f"unknown argument '{name}'. {suggest(name, _OPTIONS | _SWITCHES)}")
    toyblocks = [interpreter(), "-P", "-m", "toyblocks_ros"]
    spell = [*toyblocks, "spell", *filter(None, [given["word"]])]
    spell += [f"--{name}={given[name]}" for name in _OPTIONS if name != "word" and given[name]]
    spell += [f"--{name.replace('_', '-')}" for name in _SWITCHES if given[name].lower() == "true"]
    if "--in-process" in spell or given["workers"] not in ("", "1"):
        return [
            ExecuteProcess(
                cmd=spell, output="screen", on_exit=lambda event, _: _check(event.returncode)
            )
        ]

    described = subprocess.run([*spell, "--describe"], stdout=subprocess.PIPE, check=False)
    _check(described.returncode)
    graph = json.loads(described.stdout)
    stop, running = Stop(Path(graph["run"])), set(graph["nodes"])

    def node(name: str, command: list[str]) -> Node:
        def on_exit(event: Any, context: Any) -> list[Any]:
            running.remove(name)
            if not running:
                _check(
                    subprocess.run([*toyblocks, "conclude", graph["run"]], check=False).returncode
                )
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
