"""Drawing the twin: a copy of the model that is posed from the truth and never stepped."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration.boards import Board
from toyblocks_ros.errors import ToyblocksError
from toyblocks_ros.graph.messages import Truth
from toyblocks_ros.robot.model import BULK, VISIBLE
from toyblocks_ros.robot.rig import Rig
from toyblocks_ros.twin.board import add_board
from toyblocks_ros.twin.room import ROBOT_POSITIONS, room_spec
from toyblocks_ros.world.blocks import FACE_PIXELS, BlockSet
from toyblocks_ros.world.optics import View
from toyblocks_ros.world.orientations import FACE_AXES

GL_PACKAGES = "libegl1 libegl-mesa0 libgl1-mesa-dri libopengl0 libgl1"
NEAR, FAR = 0.02, 10.0
_HIDDEN = 5  # A geom group that is not drawn.


class Renderer:
    def __init__(self, rig: Rig, blocks: BlockSet, board: Board | None = None) -> None:
        self._appearance = rig.twin.appearance
        spec = room_spec(rig.true_table)
        self._add_blocks(spec, blocks)
        self._has_board = board is not None
        if board:
            add_board(spec, board)
        for name in BULK:
            geom = spec.geom(name)
            geom.group, geom.material, geom.rgba = VISIBLE, "", (0.92, 0.92, 0.9, 1)
        spec.worldbody.add_camera()
        spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, castshadow=False)
        lens, visual = rig.intrinsics("front"), spec.visual
        visual.global_.offwidth, visual.global_.offheight = lens.width, lens.height
        visual.quality.offsamples = visual.quality.shadowsize = 0
        visual.map.znear, visual.map.zfar, spec.stat.extent = NEAR, FAR, 1.0
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        self._scene = mujoco.MjvScene(self._model, self._model.ngeom)
        self._options, self._camera = mujoco.MjvOption(), mujoco.MjvCamera()
        self._camera.type, self._camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
        self._seed: list[int] = []
        try:
            self._gl = mujoco.GLContext(lens.width, lens.height)
            self._gl.make_current()
            self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
        except Exception as error:
            raise ToyblocksError(
                f"the twin cannot start OpenGL ({error}). Run: sudo apt-get install {GL_PACKAGES}"
            ) from None
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR

    def _add_blocks(self, spec: mujoco.MjSpec, blocks: BlockSet) -> None:
        """A cube for every copy of every block, textured with its six faces in a column."""
        signs = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        vertices = (FACE_AXES[:, :1] + signs @ FACE_AXES[:, 1:]) * blocks.edge / 2
        inside = signs * (1, -1) * (0.5 - 0.5 / FACE_PIXELS) + 0.5
        texture = (inside + np.arange(6)[:, None, None] * (0, 1)) / (1, 6)
        faces = (np.arange(6)[:, None] * 4 + (0, 1, 2, 0, 2, 3)).ravel()
        spec.add_mesh(
            name="block",
            uservert=vertices.ravel(),
            usernormal=FACE_AXES[:, 0].repeat(4, axis=0).ravel(),
            usertexcoord=texture.ravel(),
            userface=faces,
        )
        self._labels = []
        for block, images in zip(blocks.file.blocks, blocks.images, strict=True):
            name = f"block/{block.label}"
            spec.add_texture(
                name=name,
                type=mujoco.mjtTexture.mjTEXTURE_2D,
                width=FACE_PIXELS,
                height=6 * FACE_PIXELS,
                nchannel=3,
            ).data = images.tobytes()
            material = spec.add_material(name=name, specular=0.1)
            material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
            for _ in range(block.copies):
                body = spec.worldbody.add_body(mocap=True)
                body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="block", material=name)
                self._labels.append(block.label)

    def pose(self, truth: Truth) -> Array:
        """Put everything where the truth has it, and return the gripper base's pose."""
        model, data = self._model, self._data
        if truth.seed != self._seed:
            self._seed = truth.seed
            self._dress(np.random.default_rng([*truth.seed, 2]))
        data.qpos[:ROBOT_POSITIONS] = truth.robot
        groups = model.geom_group[: model.ngeom - self._has_board][-len(self._labels) :]
        groups[:] = _HIDDEN
        for block in truth.blocks:
            slot = self._labels.index(block.label)
            while groups[slot] != _HIDDEN:
                slot += 1
            groups[slot], data.mocap_pos[slot] = VISIBLE, block.position
            mujoco.mju_mat2Quat(data.mocap_quat[slot], np.array(block.rotation))
        mujoco.mj_kinematics(model, data)
        site, pose = data.site("gripper_base"), np.eye(4)
        pose[:3, :3], pose[:3, 3] = site.xmat.reshape(3, 3), site.xpos
        if self._has_board:
            model.geom_group[-1] = VISIBLE if truth.board else _HIDDEN
        if self._has_board and truth.board:
            placed = (pose if truth.board.held else np.eye(4)) @ np.reshape(
                truth.board.pose, (4, 4)
            )
            data.mocap_pos[-1] = placed[:3, 3]
            mujoco.mju_mat2Quat(data.mocap_quat[-1], placed[:3, :3].ravel())
            mujoco.mj_kinematics(model, data)
        return pose

    def _dress(self, rng: np.random.Generator) -> None:
        """Draw a trial's light and table colour."""

        def around(typical: float | tuple[float, ...], spread: float, size: int = 1) -> Array:
            return np.add(typical, self._appearance * rng.uniform(-spread, spread, size))

        model, headlight = self._model, self._model.vis.headlight
        tint = around(0.93, 0.07, 3)
        headlight.ambient[:] = tint * around(0.55, 0.1)
        headlight.diffuse[:], headlight.specular[:] = tint * 0.12, 0
        model.light_diffuse[0], model.light_specular[0] = tint * around(0.38, 0.1), 0.1
        tilt = Rotation.from_rotvec([*around((0.0, 0.5), 0.5, 2), 0])
        self._data.light_xdir[0] = tilt.apply([0, 0, -1])
        model.geom("table").rgba[:3] = around(0.55, 0.25) + around(0.0, 0.12, 3)

    def render(self, view: View, with_depth: bool) -> tuple[Array, Array | None]:
        """RGB and depth in metres, from a camera whose principal point is the image's centre."""
        model, data, lens = self._model, self._data, view.intrinsics
        model.cam_fovy[0] = np.degrees(2 * np.arctan(lens.height / 2 / lens.fy))
        data.cam_xpos[0], data.cam_xmat[0] = view.origin, (view.pose[:3, :3] * (1, -1, -1)).ravel()
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            model, data, self._options, None, self._camera, everything, self._scene
        )
        self._gl.make_current()
        window = mujoco.MjrRect(0, 0, lens.width, lens.height)
        mujoco.mjr_render(window, self._scene, self._context)
        colour = np.empty((lens.height, lens.width, 3), np.uint8)
        buffer = np.empty((lens.height, lens.width), np.float32) if with_depth else None
        mujoco.mjr_readPixels(colour, buffer, window, self._context)
        if buffer is None:
            return colour[::-1], None
        return colour[::-1], NEAR * FAR / (NEAR + buffer[::-1] * (FAR - NEAR))

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()
