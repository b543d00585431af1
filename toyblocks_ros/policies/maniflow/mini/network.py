"""The small network, and its files."""

from itertools import pairwise
from typing import Literal

import torch
from pydantic import BaseModel, Field, PositiveInt
from safetensors.torch import load_file
from torch import Tensor, nn

from toyblocks_ros import files
from toyblocks_ros.errors import InputError
from toyblocks_ros.policies import weights
from toyblocks_ros.policies.maniflow.config import PHRASES, Flow
from toyblocks_ros.policies.maniflow.folder import Folder
from toyblocks_ros.policies.maniflow.mini.legs import COLUMNS, ROWS, Actions
from toyblocks_ros.policies.maniflow.mini.overhead import SIDE, STATE
from toyblocks_ros.policies.maniflow.network import Condition, Memory, Network, Sizes

_SEEN, _TOKENS, _WORDS = 160, 3, 32


class MiniConfig(Flow):
    actions: Actions = "point"
    channels: tuple[PositiveInt, ...] = Field((24, 48, 64, 64), min_length=4, max_length=4)
    n_layer: PositiveInt = 3
    n_head: PositiveInt = 2
    n_emb: PositiveInt = 96
    horizon: int = Field(ROWS, ge=ROWS, le=ROWS)
    num_inference_steps: PositiveInt = 4
    diffusion_timestep_embed_dim: PositiveInt = 16
    diffusion_target_t_embed_dim: PositiveInt = 16
    lang_injection_mode: Literal["timestep_concat"] = "timestep_concat"


class MiniFile(BaseModel):
    version: files.Version = 1
    mini: MiniConfig
    table_height: float | None = None  # Of its demonstrations, if they had just one.


class Mini(Network):
    """Its last layer gives a chunk's end, from which the velocity follows. A network this small
    could not cancel its own noise to the millimetre."""

    config: MiniConfig

    def __init__(self, config: MiniConfig) -> None:
        super().__init__(config, Sizes(_TOKENS, config.n_emb, _WORDS, STATE, COLUMNS))
        self.vision = nn.Sequential()
        for before, after in pairwise((6, *config.channels)):
            convolution = nn.Conv2d(before, after, 3, 2, 1, bias=False)
            self.vision.extend([convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True)])
        cells = config.channels[-1] * (SIDE >> len(config.channels)) ** 2
        self.vision.extend([nn.Flatten(), nn.Linear(cells, _SEEN), nn.GELU()])
        self.vision.append(nn.Linear(_SEEN, _TOKENS * config.n_emb))
        self.language_encoder = nn.Embedding(len(PHRASES), _WORDS)
        nn.init.normal_(self.pos_emb, std=0.5)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def condition(self, images: Tensor, state: Tensor, skills: Tensor) -> Condition:
        """`images` are crops (n, 6, side, side) from 0 to 1."""
        centred = 4 * (images - images.mean((2, 3), keepdim=True))
        seen = self.vision(centred.contiguous(memory_format=torch.channels_last))
        memories = self.remember(self.scene_context(seen, state))
        return Condition(memories, state, self.language_encoder(skills)[:, None])

    def velocity(
        self, chunk: Tensor, times: Tensor, modulations: Tensor, memories: list[Memory]
    ) -> Tensor:
        end = super().velocity(chunk, times, modulations, memories)
        return (end - chunk) / self.time_left(times)

    def time_left(self, times: Tensor) -> Tensor:
        return super().time_left(times).clip(min=1 / self.config.num_inference_steps)


def load(folder: Folder) -> Mini:
    path = folder.weights_file
    config = files.validate(folder.config, MiniFile, folder.config_file).mini
    stored = weights.shapes_in(path)
    with torch.device("meta"):
        network = Mini(config)
    if stored != {name: tuple(each.shape) for name, each in network.state_dict().items()}:
        raise InputError(f"{path} does not fit its config.yaml. Take both from one training run.")
    tensors = load_file(path)
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{path} holds values that are not finite. Use an earlier checkpoint.")
    network.to_empty(device="cpu").load_state_dict(tensors)
    return network.eval()
