"""Refusing scenes for which the guard leaves no room. They would count as the policy's failures."""

import numpy as np

from toyblocks_ros.errors import InputError
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.rig import GuardSettings
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.scenes import Scene
from toyblocks_ros.world.table import DEPOT, WorkArea

_GRIPPER = 0.0375  # Half its thickness, which it takes up about a block whichever way it is turned.
_FIX = "Give it more room under `guard` in the rig file, or a smaller `margin`."


def check_room(
    guard: GuardSettings, scenes: dict[int, Scene], blocks: BlockSet, area: WorkArea
) -> None:
    if guard == GuardSettings():
        return  # All that is in reach is inside.
    from toyblocks_ros.robot.envelope import Envelope

    if Envelope(area.table, guard, area.edge).breaches(fr3.HOME, holding=False):
        raise InputError(f"the guard leaves the arm no room at home. {_FIX}")
    places = {f"scene {number}": each.centres(blocks, area) for number, each in scenes.items()}
    places |= {"the depot": [area.centre(*spot) for spot in DEPOT]} if area.depot else {}
    reach = guard.margin + _GRIPPER
    for name, centres in places.items():
        for centre in centres:
            column = np.array([centre - (reach, reach, 0), centre + (reach, reach, fr3.PINCH)])
            low, high = guard.workspace.corners
            inside = (column[0] >= low).all() and (column[1] <= high).all()
            boxes = (box.corners for box in guard.keep_out)
            if not inside or any(((column[0] < b) & (column[1] > a)).all() for a, b in boxes):
                raise InputError(
                    f"the guard leaves the gripper no room at x {centre[0]:.2f}, "
                    f"y {centre[1]:.2f}, for {name}. {_FIX}"
                )
