"""What an operator does before a sweep, done for a simulated rig, and as inexactly."""

import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.graph.messages import Placard
from toyblocks_ros.motion.poses import gripper_bases
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.sweep.job import Sweep

_PAPER = 1e-4
_ON_TABLE = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])  # Upright for the front camera.
_IN_HAND = np.array([[0.0, 0, -1], [-1, 0, 0], [0, 1, 0]])  # Hanging from the fingers.


def staged(job: Sweep) -> tuple[Placard, Array]:
    """Where the board is put, and the joints that the arm is guided to."""
    rng, board, table = np.random.default_rng([job.plan.seed, 6]), job.board, job.rig.true_table
    x, y, yaw = rng.uniform((0.5, -0.04, -0.2), (0.56, 0.04, 0.2))
    middle = np.append(board.size / 2, 0)
    if job.held:
        gripped = middle * (1, 0, 0) - (0, 0.025, 0)
        pose = poses.from_parts((0, 0, fr3.PINCH) - _IN_HAND @ gripped, _IN_HAND)
        start = [x - 0.12, y, table.height + 0.17 + board.size[1], np.pi / 2 + yaw, 0, 0]
    else:
        turn = Rotation.from_rotvec([0, 0, yaw]).as_matrix() @ _ON_TABLE
        centre = np.array([x, y, table.height + board.thickness_m + _PAPER])
        pose = poses.from_parts(centre - turn @ middle, turn)
        start = [x - 0.07, y, table.height + rng.uniform(0.23, 0.28), yaw / 2, 0, 0]
    joints = Kinematics().inverse(gripper_bases(np.array([start]))[0], fr3.HOME)
    assert joints is not None
    return Placard(held=job.held, pose=pose.ravel().tolist()), joints
