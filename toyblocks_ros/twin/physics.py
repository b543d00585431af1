"""The twin's physics, behind the `Arm`, `Gripper` and `Stage` protocols."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks_ros.arrays import Array
from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph.messages import BlockPose, LayOut, Truth
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.model import finger_joints
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.twin.faults import GripperFaults
from toyblocks_ros.twin.room import ROBOT_POSITIONS, room_spec
from toyblocks_ros.world import rules
from toyblocks_ros.world.blocks import BlockSet

TIMESTEP = 0.002
# Upstream's identification of its own arm.
ARMATURE = np.array([0.485, 0.495, 0.499, 0.474, 0.313, 0.314, 0.173])
DRY_FRICTION = np.array([1.94, 1.44, 1.24, 1.74, 0.80, 0.57, 0.45])
VISCOUS_FRICTION = np.array([3.60, 3.13, 3.91, 3.85, 2.62, 1.97, 1.17])
TABLE_FRICTION, BLOCK_FRICTION = (0.8, 1.0), 0.5
_FINGER_TORQUE, _PAD_FORCE = 5.0, 46.0  # The model's own limit, and the squeeze that it gives.
_STIFF_CONTACT = (0.004, 1)  # MuJoCo's default lets a tower creep.


class Physics:
    """One trial's world. Once laid out, blocks move by contact alone."""

    def __init__(self, rig: Rig, blocks: BlockSet, emulated: bool = False) -> None:
        """An `emulated` arm takes torques at 1 kHz, and stays put when blocks are laid out."""
        self._rig, self._blocks, self._emulated = rig, blocks, emulated
        self.arm, self.gripper = _Arm(self), _Gripper(self)
        self._finger_speed, self._finger_force = fr3.GRIPPER_SPEED, _PAD_FORCE
        self.width_goal = self._width_target = fr3.OPEN
        self._start(LayOut(id="", stamp=0, seed=[0], blocks=[]))

    def lay_out(self, request: LayOut) -> bool:
        old = self.data
        self._start(request)
        if self._emulated:
            for name in ("qpos", "qvel", "qfrc_applied"):
                getattr(self.data, name)[:ROBOT_POSITIONS] = getattr(old, name)[:ROBOT_POSITIONS]
        else:
            self.width_goal = self._width_target = fr3.OPEN
        return not self._emulated

    def _start(self, request: LayOut) -> None:
        self._layout = request
        self.model = self._build(np.random.default_rng([*request.seed, 1]))
        self.data = mujoco.MjData(self.model)
        self.data.qpos[:ROBOT_POSITIONS] = np.append(fr3.HOME, finger_joints(fr3.OPEN))
        self.data.ctrl[:7] = fr3.HOME
        self._faults = GripperFaults(self._rig.twin)
        self.set_gripper(self._finger_speed, self._finger_force)
        mujoco.mj_forward(self.model, self.data)

    def set_gripper(self, speed: float, force: float) -> None:
        self._finger_speed, self._finger_force = speed, force
        self.model.actuator_forcerange[7] = np.array([-1, 1]) * _FINGER_TORQUE * force / _PAD_FORCE

    def drive_fingers(self, seconds: float) -> None:
        goal = self._faults.alter(self.width_goal, self.arm.read()[0], self.gripper.read()[0])
        stride = self._finger_speed * seconds
        self._width_target += min(max(goal - self._width_target, -stride), stride)
        self.data.ctrl[7] = finger_joints(self._width_target)[0] * 255 / 0.8

    def step(self, count: int = 1) -> None:
        mujoco.mj_step(self.model, self.data, count)

    def contact_load(self) -> tuple[Array, Array]:
        """What contact does to the robot: the torques at its joints, and the force."""
        mujoco.mj_rnePostConstraint(self.model, self.data)
        wrench = self.data.cfrc_ext[1 : self.model.nbody - len(self._layout.blocks)].sum(axis=0)
        return self.data.cdof[:7] @ wrench, wrench[3:]

    def advance(self, now: int) -> Truth:
        self.drive_fingers(fr3.DT)
        self.step(round(fr3.DT / self.model.opt.timestep))
        return self.truth(now)

    def truth(self, now: int) -> Truth:
        data = self.data
        if data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number:
            raise ToyblocksError("the twin's physics became unstable")
        first = self.model.nbody - len(self._layout.blocks)
        poses = zip(
            self._layout.blocks, data.xpos[first:].tolist(), data.xmat[first:].tolist(), strict=True
        )
        speeds = np.linalg.norm(data.qvel[ROBOT_POSITIONS:].reshape(-1, 2, 3), axis=2)
        return Truth(
            id=self._layout.id,
            stamp=now,
            seed=self._layout.seed,
            age=round(data.time / fr3.DT),
            robot=data.qpos[:ROBOT_POSITIONS].tolist(),
            gripper_width=self.gripper.read()[0],
            blocks=[BlockPose(label=block.label, position=p, rotation=r) for block, p, r in poses],
            moving=(speeds >= (rules.MAX_SPEED, rules.MAX_SPIN)).any(axis=1).tolist(),
            board=self._layout.board,
        )

    def _build(self, rng: np.random.Generator) -> mujoco.MjModel:
        spec = room_spec(self._rig.true_table)
        spec.option.timestep = 0.001 if self._emulated else TIMESTEP
        spec.compiler.discardvisual = True
        for body in spec.bodies[1:]:
            body.gravcomp = 1
        table = spec.geom("table")
        table.friction[0], table.solref = rng.uniform(*TABLE_FRICTION), _STIFF_CONTACT
        for block in self._layout.blocks:
            quaternion = Rotation.from_matrix(block.cube().rotations[0]).as_quat(scalar_first=True)
            body = spec.worldbody.add_body(pos=block.position, quat=quaternion)
            body.add_freejoint()
            body.add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX,
                size=[self._blocks.edge / 2] * 3,
                mass=self._blocks.file.mass,
                friction=(BLOCK_FRICTION, 0.005, 0.0001),
                solref=_STIFF_CONTACT,
            )
        friction = self._rig.twin.joint_friction * rng.uniform(0.8, 1.2, 7)
        for index, name in enumerate(fr3.ARM_JOINTS):
            spec.joint(name).armature = ARMATURE[index]
            spec.actuator(name).set_to_position(kp=fr3.STIFFNESS[index], kv=fr3.DAMPING[index])
        model = spec.compile()
        if self._emulated:
            model.actuator_gainprm[:7] = model.actuator_biasprm[:7] = 0
        model.dof_frictionloss[:7] = friction * DRY_FRICTION
        model.dof_damping[:7] = friction * VISCOUS_FRICTION
        return model


class _Device:
    def __init__(self, physics: Physics) -> None:
        self._physics = physics

    def fault(self) -> None:
        return None

    def recover(self) -> bool:
        return False


class _Arm(_Device):
    def force(self) -> Array:
        return self._physics.contact_load()[1]

    def read(self) -> tuple[Array, Array]:
        return self._physics.data.qpos[:7].copy(), self._physics.data.qvel[:7].copy()

    def command(self, target: Array) -> None:
        self._physics.data.ctrl[:7] = target

    def stop(self) -> None:
        self.command(self.read()[0])


class _Gripper(_Device):
    def read(self) -> tuple[float, float]:
        angle, rate = self._physics.data.qpos[7], self._physics.data.qvel[7]
        width = fr3.finger_width(angle)
        return min(max(width, 0.0), fr3.OPEN), (
            fr3.finger_width(angle + rate * TIMESTEP) - width
        ) / TIMESTEP

    def command(self, width: float) -> None:
        self._physics.width_goal = width
