"""A calibration as static transforms that fit into the trees of other ROS drivers."""

from typing import NamedTuple

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration import poses
from toyblocks_ros.calibration.effectors import EFFECTORS
from toyblocks_ros.calibration.format import Calibration
from toyblocks_ros.errors import InputError

BASE, FLANGE = "fr3_link0", "fr3_link8"  # As franka_description names them.


class Link(NamedTuple):
    parent: str
    child: str
    pose: Array


def camera_link(calibration: Calibration, camera: str, optical: str, known: list[Link]) -> Link:
    """From the robot to the root of the camera's own tree, since a frame can have only one parent.

    `known` are the static transforms that others publish.
    """
    parent, pose = BASE, calibration.front.pose
    if camera == "wrist":
        parent, pose = FLANGE, poses.inverse(EFFECTORS["flange"]) @ calibration.wrist.pose
    above, root = {link.child: link for link in known}, optical
    while link := above.pop(root, None):
        if link.parent in (BASE, FLANGE, "base", "world") or link.parent.startswith("fr3_"):
            raise InputError(
                f"something already attaches {root} to {link.parent}. "
                "Take the camera out of the robot's description, or stop that publisher."
            )
        root, pose = link.parent, pose @ poses.inverse(link.pose)
    return Link(parent, root, pose)
