"""The published network: the DiT-X with CLIP's vision tower and T5's encoder from Transformers."""

import torch
from torch import Tensor, nn
from transformers import CLIPVisionConfig, CLIPVisionModel, T5Config, T5EncoderModel

from toyblocks_ros.policies.maniflow.config import PHRASES, TOKEN_IDS, WIDTH, Framework
from toyblocks_ros.policies.maniflow.network import Condition, Network, Sizes, adaptor, positions

_MOST_WORDS = 64


class Published(Network):
    def __init__(self, config: Framework, vision: CLIPVisionConfig, language: T5Config) -> None:
        patches, width = (vision.image_size // vision.patch_size) ** 2, config.n_emb
        sizes = Sizes(2 * patches, vision.hidden_size, language.d_model, WIDTH, WIDTH)
        super().__init__(config, sizes)
        self.vision, self.language_encoder = CLIPVisionModel(vision), T5EncoderModel(language)
        self.vision.post_layernorm = nn.Identity()
        self.img_mean = nn.Buffer(torch.zeros(3, 1, 1))
        self.img_std = nn.Buffer(torch.ones(3, 1, 1))
        self.heatmap_adaptor = adaptor(vision.hidden_size, width)
        self.heatmap_norm, self.heatmap_pos_embed = nn.LayerNorm(width), positions(patches, width)
        if config.lang_injection_mode == "token":
            self.lang_norm = nn.LayerNorm(width)
            self.lang_pos_embed = positions(_MOST_WORDS, width)

    def condition(self, images: Tensor, state: Tensor, skills: Tensor) -> Condition:
        """`images` (n, 3, 3, side, side) are front, wrist and heatmap. All have one skill."""
        seen = self.see(images.flatten(0, 1)).unflatten(0, (-1, 3))
        ids = torch.tensor([TOKEN_IDS[PHRASES[int(skills[0])]]], device=state.device)
        words = self.read(ids).expand(len(state), -1, -1)
        groups = self.scene_context(seen[:, :2], state), self.skill_context(words, seen[:, 2])
        return Condition(self.remember(torch.cat(groups, 1)), state, words)

    def see(self, images: Tensor) -> Tensor:
        """The patch tokens of images (n, 3, side, side) from 0 to 1."""
        return self.vision((images - self.img_mean) / self.img_std).last_hidden_state[:, 1:]

    def read(self, token_ids: Tensor) -> Tensor:
        """The tokens of unpadded phrases."""
        return self.language_encoder(token_ids).last_hidden_state

    def skill_context(self, words: Tensor, heatmap: Tensor) -> Tensor:
        """The context tokens that stay the same through a skill, from `read` and `see`."""
        groups = [self.heatmap_norm(self.heatmap_adaptor(heatmap) + self.heatmap_pos_embed)]
        if self.config.lang_injection_mode == "token":
            places = self.lang_pos_embed[:, : words.shape[1]]
            groups.insert(0, self.lang_norm(self.lang_adaptor(words) + places))
        return torch.cat(groups, 1)
