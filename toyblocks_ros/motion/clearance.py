"""How close the robot, and a block in its fingers, come to the table and the other blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import mujoco
import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.motion.poses import gripper_bases
from toyblocks_ros.robot.model import OBSTACLE, finger_joints, probing_spec
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.scenes import MAX_SCENE_BLOCKS
from toyblocks_ros.world.table import WorkArea

HORIZON = 0.012  # Gaps wider than this all read as this.
_SLOTS = 2 * MAX_SCENE_BLOCKS


@dataclass(frozen=True)
class Grip:
    """A block in the fingers: the cube as it stood, and the gripper's pose when it closed."""

    cube: Cube
    pose: Array

    @property
    def drop(self) -> float:
        """How far the block's centre is beyond the pinch point."""
        return float(np.linalg.norm(self.pose[:3] - self.cube.position))

    @cached_property
    def in_hand(self) -> tuple[Array, Array]:
        """The block's centre and axes in the gripper base's frame."""
        base = gripper_bases(self.pose[None])[0]
        return (self.cube.position - base[:3, 3]) @ base[:3, :3], base[
            :3, :3
        ].T @ self.cube.rotations[0]


class Clearance:
    def __init__(self, area: WorkArea) -> None:
        spec = probing_spec()
        obstacle = {"contype": 0, "conaffinity": OBSTACLE, "margin": HORIZON}
        box = {"type": mujoco.mjtGeom.mjGEOM_BOX, "size": [area.edge / 2] * 3}
        plane = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": (1, 1, 1)}
        spec.worldbody.add_geom(pos=(0, 0, area.table.height), **plane, **obstacle)
        held = spec.worldbody.add_body()
        held.add_freejoint()
        held.add_geom(contype=OBSTACLE, conaffinity=0, **box)
        for _ in range(_SLOTS):
            spec.worldbody.add_body(mocap=True).add_geom(**box, **obstacle)
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)

    def least(self, path: Array, width: float, cubes: Sequence[Cube], grip: Grip | None) -> Array:
        """The least gap at each of the joints (n, 7). It is negative for a collision."""
        model, data = self._model, self._data
        data.mocap_pos[:] = (0, 0, 10)
        for slot, cube in enumerate(cubes[:_SLOTS]):
            data.mocap_pos[slot] = cube.position
            data.mocap_quat[slot] = np.cos(cube.yaw / 2), 0, 0, np.sin(cube.yaw / 2)
        data.qpos[7:] = (*finger_joints(width), 0, 0, 20, 1, 0, 0, 0)
        gaps, site = np.empty(len(path)), data.site("gripper_base")
        for index, joints in enumerate(path):
            data.qpos[:7] = joints
            mujoco.mj_kinematics(model, data)
            if grip is not None:
                axes, (centre, block_axes) = site.xmat.reshape(3, 3), grip.in_hand
                data.qpos[-7:-4] = site.xpos + axes @ centre
                mujoco.mju_mat2Quat(data.qpos[-4:], (axes @ block_axes).ravel())
                mujoco.mj_kinematics(model, data)
            mujoco.mj_collision(model, data)
            gaps[index] = data.contact.dist.min(initial=HORIZON)
        return gaps
