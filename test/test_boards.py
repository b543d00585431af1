"""Calibration boards: printing them, and finding them in pictures."""

import cv2
import numpy as np
import pypdfium2 as pdfium
import pytest
import yaml
from made_up_views import NOTHING, made_up
from scipy.spatial.transform import Rotation

from toyblocks_ros.calibration import poses
from toyblocks_ros.calibration.boards import Board
from toyblocks_ros.calibration.lens import Lens
from toyblocks_ros.calibration.printing import board_pdf
from toyblocks_ros.calibration.result import solve_one
from toyblocks_ros.errors import InputError
from toyblocks_ros.world.optics import Intrinsics


def photographed(folder, board, described):
    """A folder of a board's pictures from a camera on the wrist, and that camera's pose."""
    lens, (views, camera) = (
        Lens.of(Intrinsics(800, 600, 700, 700, 399.5, 299.5)),
        made_up(4, "wrist", 9, (0.2, 0.2, 1.5), 0),
    )
    rng, boards = np.random.default_rng(0), views.boards
    spins, tilts = rng.uniform(-3, 3, (9, 1)) * (0, 0, 1), rng.uniform(-0.45, 0.45, (9, 3))
    boards[:, :3, :3] = (Rotation.from_rotvec(tilts) * Rotation.from_rotvec(spins)).as_matrix()
    boards[:, :3, 3] = (
        rng.uniform((-0.05, -0.05, 0.45), (0.05, 0.05, 0.6), (9, 3))
        - boards[:, :3, :2] @ board.size / 2
    )
    rows = ["image,x,y,z,qx,qy,qz,qw"]
    picture = np.pad(board.picture(120), 120, constant_values=255)
    from_pixels = np.array([[1, 0, -119.5], [0, 1, -119.5], [0, 0, 120 / board.square_m]])
    for index, seen in enumerate(boards):
        warp = lens.matrix @ seen[:3, [0, 1, 3]] @ from_pixels
        image = cv2.warpPerspective(
            cv2.GaussianBlur(picture, (0, 0), 2.5), warp, (800, 600), borderValue=128
        )
        cv2.imwrite(str(folder / f"{index}.png"), image)
        rows.append(
            ",".join([f"{index}.png", *map(str, poses.to_rows(poses.inverse(camera @ seen)))])
        )
    (folder / "views.csv").write_text("\n".join(rows))
    for name, entry in (("board.yaml", described), ("camera.yaml", lens)):
        (folder / name).write_text(yaml.safe_dump(entry.model_dump(mode="json", exclude_none=True)))
    return camera


CHARUCO = {
    "kind": "charuco",
    "squares": (7, 6),
    "square_m": 0.03,
    "marker_m": 0.022,
    "dictionary": "4x4_50",
}


@pytest.mark.parametrize(
    "board",
    [
        CHARUCO,
        CHARUCO | {"legacy": True},
        {"kind": "chessboard", "squares": (7, 6), "square_m": 0.03},
        {"kind": "chessboard", "squares": (6, 9), "square_m": 0.02},
    ],
)
def test_each_kind_of_board_gives_the_camera_whichever_way_up_it_is_seen(tmp_path, board):
    camera = photographed(tmp_path, Board(**board), Board(**board))
    solved = solve_one(tmp_path, "wrist", NOTHING).cameras[0].solved
    distance, angle = poses.apart(solved.fit.camera, camera)
    assert (solved.quality.views, distance < 0.001, np.degrees(angle) < 0.1) == (9, True, True)


@pytest.mark.parametrize(
    ("printed", "described", "says"),
    [
        ({"legacy": True}, {}, "legacy: true"),
        ({}, {"legacy": True}, "legacy: false"),
        ({}, {"squares": (6, 7)}, r"squares: \[7, 6\]"),
    ],
)
def test_k5_a_board_of_the_other_layout_is_refused_with_that_hint(
    tmp_path, printed, described, says
):
    photographed(tmp_path, Board(**CHARUCO | printed), Board(**CHARUCO | described))
    with pytest.raises(InputError, match=says):
        solve_one(tmp_path, "wrist", NOTHING)


def test_the_board_is_printed_at_its_true_size():
    board = Board(**CHARUCO | {"square_m": 0.0293})
    image = np.array(
        pdfium.PdfDocument(board_pdf(board, "a4"))[0]
        .render(scale=5 * 25.4 / 72)
        .to_pil()
        .convert("L")
    )
    assert image.shape == pytest.approx((210 * 5, 297 * 5), abs=1)
    assert np.ptp(board.find(image).pixels, axis=0) / 5 == pytest.approx(
        [5 * 29.3, 4 * 29.3], abs=0.2
    )
    with pytest.raises(InputError, match="larger --paper"):
        board_pdf(Board(**CHARUCO | {"square_m": 0.04}), "letter")
