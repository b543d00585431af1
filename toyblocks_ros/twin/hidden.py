"""The truth of a twin that has to be calibrated. Only the twin and the audit may know it."""

import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.calibration.format import Mount, nominal
from toyblocks_ros.calibration.refine import FITTED_JOINTS
from toyblocks_ros.robot.rig import CAMERAS, CameraName, Hidden
from toyblocks_ros.world.optics import transform

# How far a camera may be from upstream's along each of its axes, and turned about each, in degrees.
_SPREAD = {"front": (0.02, 2.0), "wrist": (0.005, 2.0)}


def true_pose(hidden: Hidden, camera: CameraName, scene: int = 0) -> Array:
    """The camera in its parent frame, during that scene. A sweep, as scene 0, finds it bumped."""
    rng = np.random.default_rng([hidden.seed, 7, CAMERAS.index(camera)])
    moves = [rng.uniform(-1, 1, (2, 3)) * np.array(_SPREAD[camera])[:, None]]
    if (bump := hidden.bump) and bump.camera == camera and not 0 < scene < bump.scene:
        moves.append(np.array([bump.shift, bump.turn_deg]))
    pose = nominal().mount(camera).pose
    for shift, turn in moves:
        pose = pose @ transform(shift, Rotation.from_rotvec(turn, degrees=True))
    return pose


def true_offsets(hidden: Hidden) -> Array:
    """What would have to be added to the angles that the arm reports."""
    offsets, rng = np.zeros(7), np.random.default_rng([hidden.seed, 8])
    offsets[FITTED_JOINTS] = rng.uniform(-1, 1, 5) * np.radians(hidden.joint_offset_deg)
    return offsets


def audit(hidden: Hidden, camera: CameraName, found: Mount) -> dict[str, float]:
    distance, angle = poses.apart(found.pose, true_pose(hidden, camera))
    return {
        "error_mm": round(1000 * float(distance), 3),
        "error_deg": round(float(np.degrees(angle)), 4),
    }
