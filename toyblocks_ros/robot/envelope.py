"""Where the robot has to stay: over the table, in the workspace and out of the keep-out boxes."""

from collections.abc import Iterable
from functools import cache

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.model import GRIPPER, OBSTACLE, finger_joints, geom_points, probing_spec
from toyblocks_ros.robot.rig import GuardSettings
from toyblocks_ros.world.table import Table

# A target may be this far under the table: the gains are soft, and pressing takes a target that is.
GIVE = 0.005
_HALF_CAMERA = 0.047  # A D435 at the wrist is 90 mm wide, about the gripper's axis.
_TABLE, _WALLS = 8, 16  # Contact bits for the held block.


class Envelope:
    """It binds the links from the third on, the gripper, the wrist camera and a held block."""

    def __init__(
        self, table: Table, settings: GuardSettings, edge: float, carried: Array | None = None
    ) -> None:
        """`carried` are points, in the gripper base's frame, around a large thing that it holds."""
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

        wall("the table", _TABLE, np.eye(3)[2], table.height - GIVE)
        for axis, direction in zip("xyz", np.eye(3), strict=True):
            for sign, place in zip((1, -1), getattr(settings.workspace, axis), strict=True):
                inset = 0 if (axis, sign) == ("z", 1) else settings.margin  # Blocks lie there.
                name = f"the workspace's side at {axis} = {place}"
                wall(name, _WALLS, sign * direction, place + sign * inset)
        for number, region in enumerate(settings.keep_out, 1):
            low, high = region.corners
            add(
                f"keep-out box {number}",
                _WALLS,
                type=mujoco.mjtGeom.mjGEOM_BOX,
                pos=(low + high) / 2,
                size=(high - low) / 2 + settings.margin,
            )
        gripper = spec.body(f"{GRIPPER}base_mount")
        like = spec.geom("wrist_camera")
        like.pos[0], like.size[0] = 0, _HALF_CAMERA
        # The fingers may open or close at any time, so one hull stands for them at every width.
        for geom in spec.geoms:
            if geom.parent.name.startswith(GRIPPER) and geom.parent.name != gripper.name:
                geom.contype = geom.conaffinity = 0
        for name, points in (("swept", _swept_gripper()), ("carried", carried)):
            if points is not None:
                spec.add_mesh(name=name, uservert=(points - gripper.pos).ravel())
                gripper.add_geom(
                    type=mujoco.mjtGeom.mjGEOM_MESH,
                    meshname=name,
                    contype=like.contype,
                    conaffinity=like.conaffinity,
                )
        pinch = fr3.PINCH - gripper.pos[2]
        # How a block lies in the fingers is not known. The ball inside it must stay over the table,
        # and the ball around it clear of all else.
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

    def breaches(self, arm: Array, holding: bool) -> dict[tuple[int, int], float]:
        """How deep each part is in each obstacle at these joints. Empty when all is clear."""
        model, data = self._model, self._data
        model.geom_contype[self._held] = (_TABLE, _WALLS) if holding else (0, 0)
        data.qpos[:7] = arm[:7]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        depths: dict[tuple[int, int], float] = {}
        for (first, second), gap in (
            zip(data.contact.geom.tolist(), data.contact.dist, strict=True) if data.ncon else ()
        ):
            depths[first, second] = max(depths.get((first, second), 0.0), -gap)
        return depths

    def obstacle(self, start: Array, path: Iterable[Array], holding: bool) -> str | None:
        """What a path runs into. A part that starts in something may leave, but go no deeper."""
        already: dict[tuple[int, int], float] | None = None
        for arm in path:
            for pair, depth in self.breaches(arm, holding).items():
                already = self.breaches(start, holding) if already is None else already
                if depth > already.get(pair, 0.0):
                    fixed = [geom for geom in pair if self._model.geom_bodyid[geom] == 0]
                    return self._model.geom(fixed[0]).name if fixed else "the robot itself"
        return None


@cache
def _swept_gripper() -> Array:
    """Points, in the gripper base's frame, whose hull holds the gripper at every opening."""
    model = probing_spec().compile()
    data, points = mujoco.MjData(model), []
    base = data.site("gripper_base")
    for width in np.linspace(0, fr3.OPEN, 9):
        data.qpos[7:] = finger_joints(width)
        mujoco.mj_kinematics(model, data)
        for geom in np.flatnonzero(model.geom_bodyid >= model.body(f"{GRIPPER}base").id).tolist():
            points.append((geom_points(model, data, geom) - base.xpos) @ base.xmat.reshape(3, 3))
    cloud = np.vstack(points)
    return cloud[ConvexHull(cloud).vertices]
