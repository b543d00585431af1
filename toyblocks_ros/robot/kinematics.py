"""Forward and inverse kinematics of the gripper base."""

from functools import cache

import mujoco
import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.model import BULK, VISIBLE, finger_joints, geom_points, robot_spec

# Joint 3 keeps its angle, so that a pose has one nearby solution and the elbow never drifts.
_FREE = np.array([0, 1, 3, 4, 5, 6])
_LIMIT_MARGIN = 0.03
# Centre and half size, in the gripper base's frame, of the fingers with a block between them.
_GRIPPER_BOX = np.array([[0, 0, 0.095], [0.07, 0.038, 0.095]])


@cache
def _model() -> mujoco.MjModel:
    return robot_spec().compile()


class Kinematics:
    def __init__(self) -> None:
        self._model = _model()
        self._data = mujoco.MjData(self._model)
        self._site = self._model.site("gripper_base").id
        self._body = self._model.site_bodyid[self._site]
        self._jacobian = np.zeros((6, self._model.nv))
        self._bulk = [self._model.geom(name).id for name in BULK]

    def forward(self, arm: Array) -> Array:
        """The gripper base's pose (4x4) at the first seven values of `arm`."""
        self._data.qpos[:7] = arm[:7]
        mujoco.mj_kinematics(self._model, self._data)
        pose = np.eye(4)
        pose[:3, :3] = self._data.site_xmat[self._site].reshape(3, 3)
        pose[:3, 3] = self._data.site_xpos[self._site]
        return pose

    def axes(self, arm: Array) -> Array:
        """Each arm joint's axis (7, 6) in the base: a point on it, and its direction."""
        self.forward(arm)
        return np.hstack([self._data.xanchor[:7], self._data.xaxis[:7]])

    def parts(self, joints: Array) -> list[tuple[str, Array]]:
        """Each solid part at the eight joints: its body's name, and points whose hull it is."""
        self._data.qpos[7:] = finger_joints(joints[7])
        self.forward(joints)
        model = self._model
        return [
            (model.body(model.geom_bodyid[geom]).name, geom_points(model, self._data, geom))
            for geom in np.flatnonzero(model.geom_contype).tolist()
        ]

    def surface(self, joints: Array, origin: Array, rays: Array) -> Array:
        """The points at which those of the rays (n, 3) that meet the gripper do."""
        self._data.qpos[7:] = finger_joints(joints[7])
        self.forward(joints)
        groups, hit = (np.arange(6) == VISIBLE).astype(np.uint8), np.zeros(1, np.int32)
        model, data = self._model, self._data
        reach = np.array([mujoco.mj_ray(model, data, origin, r, groups, 1, -1, hit) for r in rays])
        return (origin + reach[:, None] * rays)[reach > 0]

    def along(self, arm: Array, distance: float) -> Array:
        """The point on the gripper's axis at a distance from its base."""
        pose = self.forward(arm)
        return pose[:3, 3] + distance * pose[:3, 2]

    def linearised(self, goal: Array, arm: Array, beyond: float = 0) -> tuple[Array, Array]:
        """The shift and turn from the gripper base to `goal`, and how the joints make them (6, 7).

        The shift is that of the point `beyond` it on its axis.
        """
        pose, error, turn = self.forward(arm), np.empty(6), np.empty(4)
        point = pose[:3, 3] + beyond * pose[:3, 2]
        error[:3] = goal[:3, 3] + beyond * goal[:3, 2] - point
        mujoco.mju_mat2Quat(turn, (goal[:3, :3] @ pose[:3, :3].T).ravel())
        mujoco.mju_quat2Vel(error[3:], turn, 1.0)
        mujoco.mj_comPos(self._model, self._data)
        linear, angular = self._jacobian[:3], self._jacobian[3:]
        mujoco.mj_jac(self._model, self._data, linear, angular, point, self._body)
        return error, self._jacobian[:, :7].copy()

    def inverse(self, goal: Array, start: Array) -> Array | None:
        """Seven joints near `start` that put the gripper base at `goal`, inside the limits."""
        arm = start[:7].copy()
        for _ in range(25):
            error, jacobian = self.linearised(goal, arm)
            if error @ error < 1e-10:
                room = np.minimum(arm - fr3.LOWER, fr3.UPPER - arm)
                return arm if room.min() > _LIMIT_MARGIN else None
            jacobian = jacobian[:, _FREE]
            step = np.linalg.solve(jacobian.T @ jacobian + 1e-6 * np.eye(6), error @ jacobian)
            arm[_FREE] += step / max(1.0, np.abs(step).max() / 0.4)
        return None

    def boxes(self, arm: Array) -> list[tuple[Array, Array, Array]]:
        """Boxes that enclose the robot, each as its centre, its axes (3x3) and its half size."""
        gripper = self.forward(arm)
        frames = [(gripper[:3, 3], gripper[:3, :3], _GRIPPER_BOX)]
        for geom in self._bulk:
            axes = self._data.geom_xmat[geom].reshape(3, 3).copy()
            frames.append(
                (self._data.geom_xpos[geom], axes, self._model.geom_aabb[geom].reshape(2, 3))
            )
        return [(origin + axes @ box[0], axes, box[1]) for origin, axes, box in frames]
