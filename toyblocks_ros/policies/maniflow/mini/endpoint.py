"""The small ManiFlow on this machine. From whole frames and a point to joint targets."""

import numpy as np
import torch

from toyblocks_ros.arrays import Array
from toyblocks_ros.calibration.format import nominal
from toyblocks_ros.errors import InputError
from toyblocks_ros.motion.poses import pose_at
from toyblocks_ros.policies.maniflow.config import PHRASES, WIDTH, require_known
from toyblocks_ros.policies.maniflow.folder import Folder
from toyblocks_ros.policies.maniflow.local import Local, require_keys
from toyblocks_ros.policies.maniflow.mini import legs, network, overhead
from toyblocks_ros.policies.pictures import FRAME
from toyblocks_ros.policies.settings import TOYBLOCKS_KEYS
from toyblocks_ros.policies.wire.endpoint import Message
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.robot.rig import CAMERAS, upstream_intrinsics
from toyblocks_ros.world.optics import View

_KEYS = TOYBLOCKS_KEYS.model_copy(update={"heatmap": None, "point": "point"})
_HORIZON = 40  # The image's row above which a point's ray meets the table metres away, or never.


class LocalMini(Local):
    """It takes milliseconds on one core, and so never uses a GPU."""

    def __init__(self, folder: Folder) -> None:
        self._network, self._kinematics = network.load(folder), Kinematics()
        super().__init__(
            policy_class="ManiFlow-mini",
            obs_keys=_KEYS.names,
            images="whole",
            gripper_gradual=True,
            may_be_shorter=True,
            placement=("cpu", "float32"),
            weights_digest=folder.digests(self._network.config),
        )

    def infer(self, request: Message, deadline: float) -> Message:
        """`actions` is (steps, 1, 9), with as many steps as the leg takes."""
        frames, state, instruction, point = _read(request)
        hand, actions = self._kinematics.forward(state), self._network.config.actions
        views = [
            View(upstream_intrinsics(camera, FRAME[0]), nominal().pose(camera, hand))
            for camera in CAMERAS
        ]
        pose, width = pose_at(self._kinematics, state), fr3.finger_width(state[7])
        stance = overhead.Stance.of(pose, width, state[8], point, views)
        images = torch.from_numpy(overhead.crops(frames, views, stance.spot[0])[None]) / 255
        noise = self._noise_for(request).standard_normal((1, legs.ROWS, legs.COLUMNS), np.float32)
        skill = torch.tensor([PHRASES.index(instruction)])
        with torch.inference_mode():
            given = self._network.condition(images, torch.from_numpy(stance.features()), skill)
            values = self._network.denoise(torch.from_numpy(noise), given).numpy()
        leg = legs.decoded(values, stance, actions)[0]
        targets = legs.targets_of(leg, stance, state, self._kinematics)
        targets[:, 7] = 2 * targets[:, 7] / fr3.OPEN - 1
        return {"actions": targets[:, None].astype(np.float32)}


def _read(request: Message) -> tuple[list[Array], Array, str, Array]:
    require_keys(request, _KEYS.names)
    frames = [np.asarray(request[key]) for key in (_KEYS.front, _KEYS.wrist)]
    if any(frame.dtype != np.uint8 or frame.shape != (*FRAME[::-1], 3) for frame in frames):
        raise InputError(f"send {_KEYS.front} and {_KEYS.wrist} as uint8 (360, 640, 3).")
    state, point = (
        np.ravel(request[key or ""]).astype(float) for key in (_KEYS.state, _KEYS.point)
    )
    if state.shape != (WIDTH,) or not np.isfinite(state).all():
        raise InputError(f"{_KEYS.state} has to be {WIDTH} finite values.")
    if point.shape != (2,) or not np.all((point >= (0, _HORIZON)) & (point <= FRAME)):
        raise InputError("this policy needs a point on the table, in pixels of 640x360.")
    require_known(instruction := " ".join(map(str, np.ravel(request[_KEYS.prompt]))))
    return frames, state, instruction, point
