"""How near a rig's cameras come to those that a learned policy was trained with."""

import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks_ros.calibration.format import Calibration
from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.policies.view import TRAINING_RANGES, PolicyView, training_mount
from toyblocks_ros.robot.rig import CameraName
from toyblocks_ros.world.blocks import BlockSet
from toyblocks_ros.world.optics import Intrinsics
from toyblocks_ros.world.scenes import Scene
from toyblocks_ros.world.table import CORNERS, WorkArea

# Along each axis of the camera's parent frame: the negative way, and the positive.
_MOVES = {
    "front": (
        ("towards the robot", "away from the robot"),
        ("to the left of its image", "to the right of its image"),
        ("down", "up"),
    ),
    "wrist": (
        ("to the right of its image", "to the left of its image"),
        ("towards the gripper's axis", "away from the gripper's axis"),
        ("back from the fingertips", "towards the fingertips"),
    ),
}
_TURNS = (("down", "up"), ("left", "right"), ("anticlockwise", "clockwise"))


def check_camera(camera: CameraName, lens: Intrinsics, calibration: Calibration) -> str:
    """A wrong direction only costs coverage. A wrong place is a fault."""
    ours, trained = calibration.mount(camera).pose, training_mount(camera).pose
    reach, angles, _ = TRAINING_RANGES[camera]
    covered = (
        f"it covers {PolicyView(camera, lens, calibration, 'training').coverage:.0%} of that view"
    )
    turn = Rotation.from_matrix(ours[:3, :3].T @ trained[:3, :3]).as_rotvec(degrees=True)
    turns = [
        f"{abs(angle):.0f} degrees {ways[int(angle > 0)]}"
        for angle, most, ways in zip(turn, angles, _TURNS, strict=True)
        if abs(angle) > most
    ]
    if turns:
        covered += f", and more if turned {' and '.join(turns)}"
    moves = [
        f"{1000 * abs(distance):.0f} mm {ways[int(distance > 0)]}"
        for distance, ways in zip(trained[:3, 3] - ours[:3, 3], _MOVES[camera], strict=True)
        if abs(distance) > reach
    ]
    if moves:
        raise ToyblocksError(
            f"{covered}. It is over {1000 * reach:.0f} mm from the training camera's place. "
            f"Move it {' and '.join(moves)}, and calibrate again."
        )
    return covered


def check_scenes_in_view(
    scenes: list[Scene], blocks: BlockSet, area: WorkArea, calibration: Calibration
) -> str:
    view = PolicyView("front", area.front.intrinsics, calibration, "training")
    hidden = []
    for number, scene in enumerate(scenes, 1):
        corners = np.array([centre + CORNERS * area.edge for centre in scene.centres(blocks, area)])
        if not view.covers(view.to_frame(area.front.project(corners))).all():
            hidden.append(str(number))
    if hidden:
        raise ToyblocksError(
            f"the policy would not see every block of scenes {', '.join(hidden)}. "
            "Aim the front camera at the table's middle, or move it back."
        )
    return f"the policy sees every block of all {len(scenes)}"
