"""What the calibration tests share."""

from dataclasses import replace

import numpy as np

from toyblocks_ros.calibration import closed_form, poses
from toyblocks_ros.calibration.format import CalibrationFile
from toyblocks_ros.calibration.views import Views
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics

FIXED, WRIST = "fr3-eye-to-hand", "franka-eye-in-hand/recording-1"
NOTHING = CalibrationFile(version=1)


def made_up(seed, mount, count=15, turns=(0.35, 0.35, 0.5), noise=1.0):
    """Pairs with errors of robot and camera, and the camera's true pose."""
    rng = np.random.default_rng(seed)

    def scatter(shift, turn, shape=()):
        return poses.from_twist(
            rng.normal(size=(*shape, 6)) * [*[shift] * 3, *np.broadcast_to(turn, 3)]
        )

    down = Kinematics().forward(fr3.HOME)
    hands = down @ scatter(0.08, turns, (count,))
    held = scatter(0.05, 1)
    ahead = poses.from_twist(np.array([0, 0, 0.6, 0, 0, 0]))
    camera, board = (
        (held, down @ held @ ahead)
        if mount == "wrist"
        else (down @ held @ poses.inverse(ahead), held)
    )
    views = Views(mount, np.arange(count), hands, hands)
    true = closed_form.Solution(camera, board).predict(
        views.links(hands @ scatter(0.0003 * noise, 0.001 * noise, (count,)))
    )
    return replace(views, boards=true @ scatter(0, 0.003 * noise, (count,))), camera
