"""The space that the robot has to stay in: over the table, in the workspace, out of the keep-outs."""

import mujoco
import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.model import GRIPPER, OBSTACLE, finger_joints, probing_spec
from toyblocks_ros.robot.rig import GuardSettings
from toyblocks_ros.world.table import Table

# A target may be this far under the table: the gains are soft, and pressing takes a target that is.
_GIVE = 0.005
_TABLE, _WALLS = 8, 16  # Contact bits for the held block.


class Envelope:
    """It binds the links from the third on, the gripper, the wrist camera and a held block."""

    def __init__(self, table: Table, settings: GuardSettings, edge: float) -> None:
        spec = probing_spec()

        def add(name: str, bits: int, **shape: object) -> None:
            spec.worldbody.add_geom(name=name, contype=0, conaffinity=OBSTACLE | bits, **shape)

        def wall(name: str, bits: int, inwards: Array, place: float) -> None:
            turn = np.empty(4)
            mujoco.mju_quatZ2Vec(turn, inwards)
            add(
                name,
                bits,
                type=mujoco.mjtGeom.mjGEOM_PLANE,
                size=(1, 1, 1),
                pos=np.abs(inwards) * place,
                quat=turn,
            )

        wall("the table", _TABLE, np.eye(3)[2], table.height - _GIVE)
        for axis, direction in zip("xyz", np.eye(3), strict=True):
            for sign, place in zip((1, -1), getattr(settings.workspace, axis), strict=True):
                wall(f"the workspace's side at {axis} = {place}", _WALLS, sign * direction, place)
        for number, region in enumerate(settings.keep_out, 1):
            low, high = np.transpose([region.x, region.y, region.z])
            add(
                f"keep-out box {number}",
                _WALLS,
                type=mujoco.mjtGeom.mjGEOM_BOX,
                pos=(low + high) / 2,
                size=(high - low) / 2,
            )
        # How a block lies in the fingers is not known. The ball inside it must stay over the table,
        # and the ball around it clear of all else.
        gripper = spec.body(f"{GRIPPER}base_mount")
        pinch = fr3.PINCH - gripper.pos[2]
        for bits, radius, beyond in ((_TABLE, edge / 2, 0), (_WALLS, edge * 3**0.5 / 2, 0.01)):
            gripper.add_geom(
                name=f"held/{bits}",
                size=[radius] * 3,
                pos=(0, 0, pinch + beyond),
                contype=bits,
                conaffinity=0,
            )
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        self._held = [self._model.geom(f"held/{bits}").id for bits in (_TABLE, _WALLS)]

    def breach(self, arm: Array, width: float, holding: bool) -> tuple[float, str]:
        """How deep the robot is in something at these joints, and in what. Zero when it is clear."""
        model, data = self._model, self._data
        model.geom_contype[self._held] = (_TABLE, _WALLS) if holding else (0, 0)
        data.qpos[:7], data.qpos[7:] = arm[:7], finger_joints(width)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        if not data.ncon:
            return 0.0, ""
        worst = data.contact[int(data.contact.dist.argmin())]
        fixed = [geom for geom in worst.geom if model.geom_bodyid[geom] == 0]
        return -float(worst.dist), model.geom(fixed[0]).name if fixed else "the robot itself"
