"""The twin's physics driven by rows of commands, and the track that it leaves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks_ros.arrays import Array
from toyblocks_ros.graph.messages import BlockPose, LayOut, Truth
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.dynamics import MAX_DELAY, Dynamics
from toyblocks_ros.robot.model import finger_joints
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.twin.physics import Physics
from toyblocks_ros.twin.room import ROBOT_POSITIONS
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.layout import Cube
from toyblocks_ros.world.table import Table


def steady_twin(rig: Rig, table: Table, dynamics: Dynamics | None = None) -> Rig:
    """A twin of any rig, with nothing hidden, injected or drawn at random in its physics."""
    steady = (dynamics or rig.twin.dynamics).model_copy(update={"spread": 0})
    plain = {"dynamics": steady, "hidden": None, "missed_grasps": 0, "dropped_blocks": 0}
    twin = rig.twin.model_copy(update=plain)
    return rig.model_copy(update={"kind": "twin", "table": table, "twin": twin})


def layout_of(cubes: Sequence[Cube], seed: Sequence[int] = (0,)) -> LayOut:
    return LayOut(id="", stamp=0, seed=list(seed), blocks=[BlockPose.of(cube) for cube in cubes])


@dataclass(frozen=True, eq=False)
class Track:
    """For each tick, the eight `joints` and MuJoCo's `positions`."""

    layout: LayOut
    joints: Array
    positions: Array

    @property
    def centres(self) -> Array:
        """Of the blocks, as (ticks, blocks, 3)."""
        return self.positions[:, ROBOT_POSITIONS:].reshape(len(self.joints), -1, 7)[..., :3]

    def cubes(self, tick: int) -> list[Cube]:
        poses = self.positions[tick, ROBOT_POSITIONS:].reshape(-1, 7)
        turns = Rotation.from_quat(poses[:, 3:], scalar_first=True).as_matrix()
        return [
            Cube(pose[:3], turn[None], block.label or None)
            for block, pose, turn in zip(self.layout.blocks, poses, turns, strict=True)
        ]

    def truth(self, tick: int) -> Truth:
        """A state to draw, which leaves out any block that was never read."""
        blocks = [BlockPose.of(cube) for cube in self.cubes(tick) if cube.label]
        return Truth(
            id="",
            stamp=0,
            seed=self.layout.seed,
            age=tick,
            robot=self.positions[tick, :ROBOT_POSITIONS].tolist(),
            gripper_width=self.joints[tick, 7],
            blocks=blocks,
            moving=[False] * len(blocks),
        )


class Playback:
    """`track` is filled as far as has been played. `offsets` are added to the twin's joints."""

    def __init__(
        self,
        rig: Rig,
        blocks: BlockSet,
        layout: LayOut,
        commands: Array,
        offsets: Array | float = 0,
    ) -> None:
        self.physics = physics = Physics(rig, blocks, layout=layout)
        if rig.devices:
            physics.set_gripper(rig.devices.gripper.speed, rig.devices.gripper.force)
        self._targets, self._widths = commands[:, :7] - offsets, commands[:, 7]
        self._offsets, self.tick = offsets, 0
        rows = (np.zeros((len(commands), size)) for size in (8, physics.model.nq))
        self.track = Track(layout, *rows)
        self._note()

    def set_arm(self, joints: Array, velocity: Array) -> None:
        physics, on_the_way = self.physics, fr3.ticks(MAX_DELAY) + 2
        physics.data.qpos[:7], physics.data.qvel[:7] = joints[:7] - self._offsets, velocity[:7]
        physics.expect(list(self._targets[max(self.tick - on_the_way, 0) : self.tick + 1]))
        self._note()

    def set_fingers(self, width: float) -> None:
        data = self.physics.data
        data.qpos[7:ROBOT_POSITIONS], data.qvel[7:ROBOT_POSITIONS] = finger_joints(width), 0
        self.physics.width_target = width
        self._note()

    def set_block(self, index: int, cube: Cube) -> None:
        data, turn = self.physics.data, Rotation.from_matrix(cube.rotations[0])
        pose = np.append(cube.position, turn.as_quat(scalar_first=True))
        data.qpos[ROBOT_POSITIONS:].reshape(-1, 7)[index] = pose
        data.qvel[ROBOT_POSITIONS:].reshape(-1, 6)[index] = 0
        self._note()

    def play_to(self, tick: int) -> None:
        physics = self.physics
        while self.tick < tick:
            physics.arm.command(self._targets[self.tick].clip(fr3.LOWER, fr3.UPPER))
            physics.gripper.command(self._widths[self.tick])
            physics.pass_tick()
            self.tick += 1
            self._note()

    def pass_first_tick(self) -> None:
        """As the twin does between laying out a trial and its first measurement."""
        self.physics.pass_tick()
        self._note()

    def _note(self) -> None:
        positions = self.track.positions[self.tick] = self.physics.data.qpos
        self.track.joints[self.tick, :7] = positions[:7] + self._offsets
        self.track.joints[self.tick, 7] = self.physics.gripper.read()[0]
