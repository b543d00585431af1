"""Upstream's randomisation of the cameras and the blocks' size. The twin draws the light itself."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks_ros.calibration.format import Calibration, Mount
from toyblocks_ros.policies.view import TRAINING_RANGES
from toyblocks_ros.robot.rig import CAMERAS, Rig
from toyblocks_ros.world.blocks import BlockSet

_EDGES = (0.03, 0.05)


def varied(
    rng: np.random.Generator, share: float, rig: Rig, calibration: Calibration, blocks: BlockSet
) -> tuple[Rig, Calibration, BlockSet]:
    """Another rig, rightly calibrated, and other blocks, by a `share` of upstream's ranges."""
    mounts, wider = dict[str, Mount](), {}
    for camera in CAMERAS:
        shift, turn, view = TRAINING_RANGES[camera]
        pose, draws = calibration.mount(camera).pose, share * rng.uniform(-1, 1, 7)
        pose[:3, 3] += shift * draws[:3]
        pose[:3, :3] @= Rotation.from_rotvec(turn * draws[3:6], degrees=True).as_matrix()
        mounts[camera], wider[camera] = Mount.at(camera, pose), float(view * draws[6])
    edge = round(blocks.edge + share * (rng.uniform(*_EDGES) - blocks.edge), 4)
    sized = {
        "edge": edge,
        "mass": np.clip(blocks.file.mass * (edge / blocks.edge) ** 3, 0.005, 0.3),
    }
    return (
        rig.model_copy(update={"twin": rig.twin.model_copy(update={"wider_deg": wider})}),
        calibration.model_copy(update=mounts),
        replace(blocks, file=blocks.file.model_copy(update=sized)),
    )
