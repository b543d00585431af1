"""The twin's physics, behind the `Arm`, `Gripper` and `Stage` protocols."""

from collections import deque
from collections.abc import Sequence

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks_ros.arrays import Array
from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph.messages import BlockPose, LayOut, Truth
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.dynamics import Dynamics
from toyblocks_ros.robot.model import GRIPPER, finger_joints
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.twin.faults import GripperFaults
from toyblocks_ros.twin.room import ROBOT_POSITIONS, room_spec
from toyblocks_ros.world import rules
from toyblocks_ros.world.blocks import BlockSet

TIMESTEP = 0.002
_BLOCK_FRICTION = 0.5  # Between two blocks, unless the table has less.
_FINGER_TORQUE, _PAD_FORCE = 5.0, 46.0  # The model's own limit, and the squeeze that it gives.
_STIFF_CONTACT = (0.004, 1)  # MuJoCo's default lets a tower creep.
_STEPS = round(fr3.DT / TIMESTEP)
_PADS = [f"{GRIPPER}{side}_pad{part}" for side in ("left", "right") for part in (1, 2)]
_EMPTY = LayOut(id="", stamp=0, seed=[0], blocks=[])


def set_joints(model: mujoco.MjModel, dynamics: Dynamics) -> None:
    model.dof_frictionloss[:7], model.dof_damping[:7] = dynamics.friction, dynamics.damping
    model.dof_armature[:7] = dynamics.armature
    model.actuator_gainprm[:7, 0] = dynamics.kp
    model.actuator_biasprm[:7, 1:3] = -np.transpose([dynamics.kp, dynamics.kd])
    hand = model.body(f"{GRIPPER}base").id
    model.body_gravcomp[hand] = 1 - dynamics.extra_payload / model.body_mass[hand]
    mujoco.mj_setConst(model, mujoco.MjData(model))


class Physics:
    """One trial's world. Once laid out, blocks move by contact alone."""

    def __init__(
        self, rig: Rig, blocks: BlockSet, emulated: bool = False, layout: LayOut = _EMPTY
    ) -> None:
        """An `emulated` arm takes torques at 1 kHz, and stays put when blocks are laid out."""
        self._rig, self._blocks, self._emulated = rig, blocks, emulated
        self.arm, self.gripper = _Arm(self), _Gripper(self)
        self._finger_speed, self._finger_force = fr3.GRIPPER_SPEED, _PAD_FORCE
        self.width_goal = self.width_target = fr3.OPEN
        self._late_ticks, self._late_steps = divmod(
            round(rig.twin.dynamics.delay / TIMESTEP), _STEPS
        )
        self._start(layout)

    def lay_out(self, request: LayOut) -> bool:
        old = self.data
        self._start(request)
        if self._emulated:
            for name in ("qpos", "qvel", "qfrc_applied"):
                getattr(self.data, name)[:ROBOT_POSITIONS] = getattr(old, name)[:ROBOT_POSITIONS]
        else:
            self.width_goal = self.width_target = fr3.OPEN
        return not self._emulated

    def _start(self, request: LayOut) -> None:
        self._layout = request
        self.model = self._build(np.random.default_rng([*request.seed, 1]))
        self.data = mujoco.MjData(self.model)
        self.data.qpos[:ROBOT_POSITIONS] = np.append(fr3.HOME, finger_joints(fr3.OPEN))
        self.expect([fr3.HOME])
        self._faults = GripperFaults(self._rig.twin)
        self.set_gripper(self._finger_speed, self._finger_force)
        mujoco.mj_forward(self.model, self.data)

    def expect(self, targets: Sequence[Array]) -> None:
        """Take these as the arm's last targets, of which some may still be on their way."""
        kept = self._late_ticks + 2
        self._on_the_way = deque([targets[0]] * kept + [*targets[:-1]], maxlen=kept)
        self.target = self.data.ctrl[:7] = targets[-1]

    def set_gripper(self, speed: float, force: float) -> None:
        self._finger_speed, self._finger_force = speed, force
        self.model.actuator_forcerange[7] = np.array([-1, 1]) * _FINGER_TORQUE * force / _PAD_FORCE

    def drive_fingers(self, seconds: float) -> None:
        goal = self._faults.alter(self.width_goal, self.arm.read()[0], self.gripper.read()[0])
        stride = self._finger_speed * seconds
        self.width_target += min(max(goal - self.width_target, -stride), stride)
        self.data.ctrl[7] = finger_joints(self.width_target)[0] * 255 / 0.8

    def step(self, count: int = 1) -> None:
        mujoco.mj_step(self.model, self.data, count)

    def contact_load(self) -> tuple[Array, Array]:
        """What contact does to the robot: the torques at its joints, and the force."""
        mujoco.mj_rnePostConstraint(self.model, self.data)
        wrench = self.data.cfrc_ext[1 : self.model.nbody - len(self._layout.blocks)].sum(axis=0)
        return self.data.cdof[:7] @ wrench, wrench[3:]

    def advance(self, now: int) -> Truth:
        self.pass_tick()
        return self.truth(now)

    def pass_tick(self) -> None:
        self.drive_fingers(fr3.DT)
        self._on_the_way.append(self.target)
        for place, steps in enumerate((self._late_steps, _STEPS - self._late_steps)):
            if steps:
                self.data.ctrl[:7] = self._on_the_way[place]
                self.step(steps)

    def truth(self, now: int) -> Truth:
        data = self.data
        if data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number:
            raise ToyblocksError("the twin's physics became unstable")
        blocks, turn = [], np.empty(9)
        poses = data.qpos[ROBOT_POSITIONS:].reshape(-1, 7)  # `xpos` is a step behind.
        for block, pose in zip(self._layout.blocks, poses, strict=True):
            mujoco.mju_quat2Mat(turn, pose[3:])
            place = pose[:3].tolist()
            blocks.append(BlockPose(label=block.label, position=place, rotation=turn.tolist()))
        speeds = np.linalg.norm(data.qvel[ROBOT_POSITIONS:].reshape(-1, 2, 3), axis=2)
        return Truth(
            id=self._layout.id,
            stamp=now,
            seed=self._layout.seed,
            age=round(data.time / fr3.DT),
            robot=data.qpos[:ROBOT_POSITIONS].tolist(),
            gripper_width=self.gripper.read()[0],
            blocks=blocks,
            moving=(speeds >= (rules.MAX_SPEED, rules.MAX_SPIN)).any(axis=1).tolist(),
            board=self._layout.board,
        )

    def _build(self, rng: np.random.Generator) -> mujoco.MjModel:
        spec = room_spec(self._rig.true_table)
        spec.option.timestep = 0.001 if self._emulated else TIMESTEP
        spec.compiler.discardvisual = True
        table, dynamics = spec.geom("table"), self._rig.twin.dynamics
        grip = max(dynamics.table_friction + rng.uniform(-0.5, 0.5) * dynamics.spread, 0.01)
        table.friction[0], table.solref = grip, _STIFF_CONTACT
        for name in _PADS:
            spec.geom(name).friction[0] *= dynamics.pad_friction / Dynamics().pad_friction
        for block in self._layout.blocks:
            quaternion = Rotation.from_matrix(block.cube().rotations[0]).as_quat(scalar_first=True)
            body = spec.worldbody.add_body(pos=block.position, quat=quaternion)
            body.add_freejoint()
            body.add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX,
                size=[self._blocks.edge / 2] * 3,
                mass=self._blocks.file.mass,
                friction=(min(_BLOCK_FRICTION, grip), 0.005, 0.0001),
                solref=_STIFF_CONTACT,
            )
        model = spec.compile()
        set_joints(model, dynamics)
        scales = 1 + dynamics.spread * rng.uniform(-1, 1, 7)
        model.dof_frictionloss[:7] *= scales
        model.dof_damping[:7] *= scales
        if self._emulated:
            model.actuator_gainprm[:7] = model.actuator_biasprm[:7] = 0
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
        self._physics.target = target.copy()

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
