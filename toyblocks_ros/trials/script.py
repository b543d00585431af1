"""The steps of a skill trial, pointed as a person would click them."""

from collections.abc import Sequence

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph.messages import Instruction
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.table import WorkArea
from toyblocks_ros.world.tasks import Task


def script(
    task: Task | None, labels: Sequence[str], cubes: list[Cube], area: WorkArea
) -> list[tuple[Instruction, list[float]]]:
    if task is None:
        return []
    block, *under = (cube.position for label in labels for cube in cubes if cube.label == label)
    steps: list[tuple[Instruction, Array]]
    match task.skill:
        case "stack":
            steps = [("pick", block), ("place", under[0])]
        case "unstack" | "place":
            spot = area.centre(task.x or 0, task.y or 0) - (0, 0, area.edge / 2)
            steps = [("pick", block), ("place on table", spot)]
            steps = steps[1:] if task.skill == "place" else steps
        case instruction:
            steps = [(instruction, block)]
    return [(name, area.front.project(point).round(1).tolist()) for name, point in steps]
