"""The training view: the warp against projection, and what the doctor says of it."""

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from toyblocks_ros import files
from toyblocks_ros.doctor.training_view import check_camera, check_scenes_in_view
from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.policies.view import PolicyView
from toyblocks_ros.robot.rig import upstream_intrinsics
from toyblocks_ros.shipped import locate
from toyblocks_ros.trials.setup import work_area
from toyblocks_ros.world.optics import Intrinsics, View
from toyblocks_ros.world.scenes import SceneFile

D435 = Intrinsics(1280, 720, 925, 925, 645, 355)


def moved(calibration, camera, shift=(0, 0, 0), degrees=(0, 0, 0)):
    mount = getattr(calibration, camera)
    turned = Rotation.from_quat(mount.quaternion) * Rotation.from_rotvec(degrees, degrees=True)
    pose = {
        "translation": tuple(np.add(mount.translation, shift)),
        "quaternion": tuple(turned.as_quat()),
    }
    return calibration.model_copy(update={camera: mount.model_copy(update=pose)})


@pytest.mark.parametrize("seed", range(6))
def test_a_spot_lands_where_the_training_camera_would_see_it(twin, seed):
    rng, camera = np.random.default_rng(seed), ("front", "wrist")[seed % 2]
    calibration = moved(twin[1], camera, degrees=rng.uniform(-8, 8, 3))
    real = View(D435, getattr(calibration, camera).pose)
    trained = View(upstream_intrinsics(camera, 640), getattr(twin[1], camera).pose)
    pixel = rng.integers((300, 200), (980, 520))
    expected = trained.project(real.origin + 0.5 * real.rays(pixel))
    image = cv2.circle(np.zeros((720, 1280, 3), np.uint8), pixel.tolist(), 6, (255,) * 3, -1)
    view = PolicyView(camera, D435, calibration, "training")
    moments = cv2.moments(view.frame(image)[..., 0])
    assert (
        np.abs(np.array([moments["m10"], moments["m01"]]) / moments["m00"] - expected).max() < 0.1
    )
    assert np.allclose(view.to_frame(pixel), expected) and np.allclose(
        view.to_image(expected), pixel
    )


def test_the_twins_own_camera_is_only_scaled(twin):
    image = np.random.default_rng(0).integers(256, size=(720, 1280, 3), dtype=np.uint8)
    frame = PolicyView("front", twin[0].intrinsics("front"), twin[1], "training").frame(image)
    assert np.abs(frame - image.reshape(360, 2, 640, 2, 3).mean(axis=(1, 3))).max() <= 0.5


def test_the_doctor_gives_the_coverage_and_the_way_to_move(twin):
    assert f"covers {(393.07 * 2 / 925) ** 2:.0%}" in check_camera("front", D435, twin[1])
    assert "more if turned 8 degrees down" in check_camera(
        "front", D435, moved(twin[1], "front", degrees=(8, 0, 0))
    )
    assert "9 degrees left" in check_camera(
        "front", D435, moved(twin[1], "front", degrees=(0, 9, 0))
    )
    with pytest.raises(ToyblocksError, match="Move it 50 mm towards the robot and 40 mm up"):
        check_camera("front", D435, moved(twin[1], "front", (0.05, 0.02, -0.04)))


@pytest.mark.parametrize("camera", ["front", "wrist"])
def test_left_and_right_are_the_images(twin, camera):
    rightwards = getattr(twin[1], camera).pose[:3, 0]
    with pytest.raises(ToyblocksError, match="Move it 40 mm to the left of its image,"):
        check_camera(camera, D435, moved(twin[1], camera, 0.04 * rightwards))


def test_the_doctor_names_the_scenes_out_of_view(twin, blocks, area):
    scenes = files.load(locate("scenes", "thirty"), SceneFile).scenes
    assert "all 30" in check_scenes_in_view(scenes, blocks, area, twin[1])
    aside = moved(twin[1], "front", degrees=(0, 15, 0))
    with pytest.raises(ToyblocksError, match=r"scenes \d+, \d+"):
        check_scenes_in_view(scenes, blocks, work_area(twin[0], aside, blocks.edge, D435), aside)
