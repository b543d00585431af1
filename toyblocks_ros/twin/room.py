"""The robot, the table and the floor, which the physics and the cameras each build upon."""

import mujoco

from toyblocks_ros.robot.model import robot_spec
from toyblocks_ros.world.table import Table

ROBOT_POSITIONS = 15  # Seven arm joints and eight in the gripper's linkage.
FLOOR = -0.765
_THICKNESS = 0.02


def room_spec(table: Table) -> mujoco.MjSpec:
    spec = robot_spec()
    (near, far), (left, right) = table.x, table.y
    spec.worldbody.add_geom(
        name="table",
        type=mujoco.mjtGeom.mjGEOM_BOX,
        pos=((near + far) / 2, (left + right) / 2, table.height - _THICKNESS / 2),
        size=((far - near) / 2, (right - left) / 2, _THICKNESS / 2),
    )
    spec.worldbody.add_geom(
        name="pedestal",
        type=mujoco.mjtGeom.mjGEOM_BOX,
        pos=(-0.035, 0, FLOOR / 2 - 0.001),
        size=(0.15, 0.15, -FLOOR / 2),
        rgba=(0.25, 0.25, 0.27, 1),
    )
    spec.worldbody.add_geom(
        name="floor",
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        pos=(0, 0, FLOOR),
        size=(8, 8, 8),
        rgba=(0.36, 0.38, 0.42, 1),
    )
    return spec
