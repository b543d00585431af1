"""What inference needs of a training run's `config.yaml` and `stats.json`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AliasPath,
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from toyblocks_ros.arrays import Array
from toyblocks_ros.errors import InputError, suggest
from toyblocks_ros.policies.maniflow.folder import Folder
from toyblocks_ros.policies.pictures import SIDE, SIGMA
from toyblocks_ros.policies.weights import read_settings

Seven = Annotated[list[float], Field(min_length=7, max_length=7)]
_INPUTS = {"front_rgb": [3, SIDE, SIDE], "gripper_rgb": [3, SIDE, SIDE], "agent_pos": [9]}
WIDTH = 9  # Of a state and of an action.
# The phrases that ManiFlow is trained on, by t5-small's tokenizer, which no checkpoint includes.
TOKEN_IDS = {
    "pick": [1432, 1],
    "place": [286, 1],
    "place on table": [286, 30, 953, 1],
    "flip forward": [10807, 1039, 1],
    "flip backward": [10807, 223, 2239, 1],
    "flip left": [10807, 646, 1],
    "flip right": [10807, 269, 1],
    "rotate cw": [17377, 3, 75, 210, 1],
    "rotate ccw": [17377, 3, 75, 75, 210, 1],
}
PHRASES = list(TOKEN_IDS)


def require_known(instruction: str) -> None:
    if instruction not in PHRASES:
        raise InputError(
            f"ManiFlow knows no skill '{instruction}'. {suggest(instruction, PHRASES)}"
        )


class _Part(BaseModel):
    """Keys that are not named here only matter to training."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Bands(_Part):
    """The joint angles that stand for -1, and the spans from there to +1."""

    state_min: Seven
    state_denominator: Seven
    actions_min: Seven
    actions_denominator: Seven

    def normalised_state(self, joints: Array) -> Array:
        return 2 * (joints - self.state_min) / self.state_denominator - 1

    def normalised_actions(self, targets: Array) -> Array:
        return 2 * (targets - self.actions_min) / self.actions_denominator - 1

    def targets(self, actions: Array) -> Array:
        """The inverse of `normalised_actions`, held within the band."""
        return ((actions + 1) / 2).clip(0, 1) * self.actions_denominator + self.actions_min


class _Column(_Part):
    q01: Seven
    q99: Seven

    @property
    def span(self) -> list[float]:
        return [max(high - low, 1e-6) for low, high in zip(self.q01, self.q99, strict=True)]


class _Statistics(_Part):
    state: _Column = Field(alias="observation.state.joint_position")
    action: _Column = Field(alias="action.joint_target")


class _Shapes(_Part):
    obs: dict[str, dict[str, Any] | None]
    action: tuple[Literal[9]] = Field(validation_alias=AliasPath("action", "shape"))

    @field_validator("obs")
    @classmethod
    def _check_inputs(cls, obs: dict[str, Any]) -> dict[str, Any]:
        given = {name: entry.get("shape") for name, entry in obs.items() if entry}
        for name in [*_INPUTS, *(name for name in given if name.endswith("_rgb"))]:
            if given.get(name) != (wanted := _INPUTS.get(name)):
                raise ValueError(
                    f"{name} has shape {given.get(name)}, which is not supported. "
                    + (f"It should be {wanted}" if wanted else "There are two cameras")
                )
        return obs


class Flow(_Part):
    """The DiT-X."""

    n_layer: PositiveInt
    n_head: PositiveInt
    n_emb: PositiveInt
    horizon: PositiveInt
    num_inference_steps: PositiveInt
    qkv_bias: bool = True
    qk_norm: bool = True
    diffusion_timestep_embed_dim: PositiveInt = 128
    diffusion_target_t_embed_dim: PositiveInt = 128
    sample_target_t_mode: Literal["relative", "absolute"] = "relative"
    state_injection_mode: Literal["timestep_concat", "token"] = "timestep_concat"
    lang_injection_mode: Literal["token", "timestep_concat"] = "token"


class Framework(Flow):
    n_action_steps: PositiveInt
    shape_meta: _Shapes
    target_sigma: float = Field(SIGMA, gt=0)
    random_crop_ratio: float | None = Field(None, ge=0.5, le=1)
    train_data_stats: Bands | None = None
    use_ptmap: bool = False

    block_type: Literal["DiTX"] = "DiTX"
    # The other CLIP towers of timm differ only in what the tensors' shapes show.
    rgb_backbone: str = Field("vit_base_patch16_clip_224", pattern=r"^vit_\w+_patch\d+_clip_224")
    encoder_type: Literal["spatial"] = "spatial"
    n_obs_steps: Literal[1] = 1
    use_rgb: Literal[True] = True
    use_previous_front_frame: Literal[False, None] = False
    use_target_front_crop: Literal[-1, None] = -1
    language_conditioned: Literal[True]
    language_model: Literal["t5-small", "google-t5/t5-small"] = "t5-small"
    language_mode: Literal["action_only"]
    target_injection_mode: Literal["token"]
    heatmap_encoder_type: Literal["shared_rgb"]

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.n_emb % self.n_head or self.n_action_steps > self.horizon:
            raise ValueError("n_head must divide n_emb, and n_action_steps not exceed horizon")
        return self


class _Data(_Part):
    action_mode: Literal["abs", "absolute"]
    pause_on_attempt: Literal[True]
    include_ptmap: bool | None = None


class _Config(_Part):
    framework: Framework
    data: _Data = Field(validation_alias=AliasPath("datasets", "vla_data"))

    @model_validator(mode="after")
    def _check_no_depth(self) -> Self:
        if self.framework.use_ptmap and self.data.include_ptmap is not False:
            raise ValueError("framework.use_ptmap: a policy that reads depth is not supported")
        return self


PartT = TypeVar("PartT", bound=_Part)


def _checked(data: Any, path: Path, model: type[PartT]) -> PartT:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        lines = []
        for each in error.errors():
            problem = {
                "missing": "is missing",
                "value_error": each["msg"].removeprefix("Value error, "),
            }.get(each["type"], f"{each['input']!r:.60} is not supported. {each['msg']}")
            place = ".".join(map(str, each["loc"]))
            lines.append(f"{path}{f', {place}' if place else ''}: {problem}.")
        raise InputError("\n".join(lines)) from None


def read_config(folder: Folder) -> tuple[Framework, Bands]:
    """The bands are the configuration's own if it has them, and otherwise those of `stats.json`."""
    framework = _checked(folder.config, folder.config_file, _Config).framework
    if framework.train_data_stats:
        return framework, framework.train_data_stats
    path = folder.config_file.with_name("stats.json")
    statistics = _checked(read_settings(path), path, _Statistics)
    return framework, Bands(
        state_min=statistics.state.q01,
        state_denominator=statistics.state.span,
        actions_min=statistics.action.q01,
        actions_denominator=statistics.action.span,
    )
