"""ManiFlow on this machine, answering the requests of upstream's server."""

import numpy as np

from toyblocks_ros.arrays import Array
from toyblocks_ros.errors import InputError
from toyblocks_ros.policies import pictures
from toyblocks_ros.policies.maniflow.checkpoint import Checkpoint
from toyblocks_ros.policies.maniflow.config import WIDTH
from toyblocks_ros.policies.maniflow.folder import Folder
from toyblocks_ros.policies.maniflow.local import Local, require_keys
from toyblocks_ros.policies.maniflow.policy import ManiFlow
from toyblocks_ros.policies.settings import TOYBLOCKS_KEYS as KEYS
from toyblocks_ros.policies.settings import ActionSettings
from toyblocks_ros.policies.weights import placement
from toyblocks_ros.policies.wire.endpoint import Message

_PLANES = (3, pictures.SIDE, pictures.SIDE)


class LocalManiFlow(Local):
    def __init__(self, folder: Folder, settings: ActionSettings, load: bool) -> None:
        checkpoint = Checkpoint(folder)
        config, placed = checkpoint.config, placement(settings.device, settings.precision)
        super().__init__(
            policy_class="ManiFlow",
            supports_batched_obs=True,
            has_action_stats=True,
            obs_keys=[KEYS.state, KEYS.front, KEYS.wrist],
            use_target_front_crop=-1,
            horizon=config.horizon,
            crop=config.random_crop_ratio or 1,
            target_sigma=config.target_sigma,
            placement=placed,
            weights_digest=folder.digests(config, checkpoint.bands),
        )
        if load:
            self._policy = ManiFlow(checkpoint, *placed)
            if self._policy.device == "cuda":
                self._policy.warm_up()

    def infer(self, request: Message, deadline: float) -> Message:
        """`actions` is (steps, batch, 9). A request may ask for `steps`, and give a `point`."""
        policy = self._policy
        require_keys(request, [key for key in KEYS.names if key != KEYS.heatmap])
        policy.noise_source = self._noise_for(request)
        if (steps := int(request.get("steps", policy.config.n_action_steps))) < 1:
            raise InputError("steps has to be 1 or more.")
        states = np.asarray(request[KEYS.state or ""], np.float32)
        if states.shape[-1:] != (WIDTH,):
            raise InputError(f"{KEYS.state} has shape {states.shape}, not (..., {WIDTH}).")
        states = states.reshape(-1, WIDTH)
        fronts, wrists = (_planes(request, key) for key in (KEYS.front, KEYS.wrist))
        phrases, heatmaps = np.ravel(request[KEYS.prompt]), self._heatmaps(request)
        if {len(part) for part in (fronts, wrists, phrases, heatmaps)} != {len(states)}:
            raise InputError(f"the request's inputs are not all for {len(states)} observations.")
        chunks = [
            policy.actions(policy.sample(np.stack([front, wrist]), heatmap, state, str(phrase)))
            for front, wrist, heatmap, state, phrase in zip(
                fronts, wrists, heatmaps, states, phrases, strict=True
            )
        ]
        return {"actions": np.stack(chunks, axis=1)[:steps]}

    def _heatmaps(self, request: Message) -> Array:
        if KEYS.heatmap and KEYS.heatmap in request:
            return _planes(request, KEYS.heatmap)
        if "point" not in request:
            raise InputError(f"the request lacks {KEYS.heatmap}, or a `point` to make it from.")
        points = np.reshape([np.nan] * 2 if request["point"] is None else request["point"], (-1, 2))
        if (np.abs(points / pictures.FRAME - 0.5) > 0.6).any():
            raise InputError("point lies outside the frame. Give it in pixels of 640x360.")
        sigma = self._policy.config.target_sigma
        return np.stack([pictures.heatmap(point, sigma) for point in points])


def _planes(request: Message, key: str) -> Array:
    """A batch (n, 3, 224, 224), from that or from raw frames."""
    images = np.asarray(request[key])
    if images.dtype == np.uint8 and images.ndim in (3, 4) and images.shape[-1] == 3:
        frames = images.reshape(-1, *images.shape[-3:])
        return np.stack([pictures.planes(pictures.squash(frame)) for frame in frames])
    fits = images.dtype.kind == "f" and images.shape[-3:] == _PLANES
    if not (fits and np.all((images > -0.01) & (images < 1.01))):
        raise InputError(
            f"{key} is {images.dtype} {images.shape}. Send uint8 (height, width, 3), "
            f"or floats from 0 to 1 in (batch, 1, {', '.join(map(str, _PLANES))})."
        )
    return images.reshape(-1, *_PLANES)
