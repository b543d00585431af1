"""A calibration board for the twin's cameras to see. It has no mass, and touches nothing."""

import mujoco
import numpy as np

from toyblocks_ros.calibration.boards import Board

_MARGIN = 0.8  # Of white paper, in squares.
_BACK = 1e-3
_TEXTURE = 2048  # A power of two, so that no smaller copy of it is shifted.
_INK, _PAPER = 25, 235


def add_board(spec: mujoco.MjSpec, board: Board) -> None:
    """As the last body, whose frame is the board's."""
    square = _TEXTURE // (max(board.squares) + 2)
    picture, sheet = board.picture(square), np.full((_TEXTURE, _TEXTURE), _PAPER, np.uint8)
    sheet[square:, square:][: picture.shape[0], : picture.shape[1]] = np.where(
        picture, _PAPER, _INK
    )
    spec.add_texture(
        name="board",
        type=mujoco.mjtTexture.mjTEXTURE_2D,
        width=_TEXTURE,
        height=_TEXTURE,
        nchannel=3,
    ).data = sheet.repeat(3).tobytes()
    material = spec.add_material(name="board", specular=0.1)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "board"

    # A flat pyramid, since a mesh needs a volume. Its back takes its colour from the margin.
    corners = board.outline[:, :2] / board.square_m
    corners += np.sign(corners - corners.mean(axis=0)) * _MARGIN
    front = np.column_stack([corners * board.square_m, np.zeros(4)])
    back = [(4 + side, 4 + (side + 1) % 4, 8) for side in range(4)]
    spec.add_mesh(
        name="board",
        uservert=np.vstack([front, front, [*board.size / 2, _BACK]]).ravel(),
        usernormal=np.repeat([[0, 0, -1], [0, 0, 1]], [4, 5], axis=0).ravel(),
        usertexcoord=np.vstack([(corners + 1) * square / _TEXTURE, np.zeros((5, 2))]).ravel(),
        userface=np.ravel([(0, 2, 1), (0, 3, 2), *back]),
    )
    body = spec.worldbody.add_body(mocap=True)
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="board", material="board")
