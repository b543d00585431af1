"""Teaching a checkpoint of the published kind, with its own inputs, actions and statistics."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor

from toyblocks_ros import outputs
from toyblocks_ros.arrays import Array
from toyblocks_ros.learning.dataset import Shown
from toyblocks_ros.learning.samples import Examples, Fields, thinned
from toyblocks_ros.policies import pictures
from toyblocks_ros.policies.chunks.conventions import FINISHED
from toyblocks_ros.policies.maniflow.checkpoint import Checkpoint
from toyblocks_ros.policies.maniflow.network import Network
from toyblocks_ros.robot import fr3
from toyblocks_ros.world.optics import View

_TOGETHER = 8  # Samples whose activations are in memory at once.


class PublishedCourse:
    """T5 stays as it is, as in upstream's training."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._config = checkpoint, checkpoint.config
        network = checkpoint.network().requires_grad_(True)
        network.language_encoder.requires_grad_(False)
        self.network: Network = network
        self.emphasis = torch.ones(self._config.horizon)

    def labels(self, shown: Shown) -> Iterator[tuple[int, Fields]]:
        """No chunk reaches into a detour. Past the skill's end, its last target holds."""
        bands, last = self._checkpoint.bands, np.flatnonzero(shown.valid)[-1]
        for row in thinned(np.flatnonzero(shown.valid & shown.fresh)):
            rows = row + np.arange(self._config.horizon)
            if not shown.valid[rows.clip(max=last)].all():
                continue
            targets, now = shown.commanded[rows.clip(max=last)], shown.measured[row]
            arm = bands.normalised_actions(targets[:, :7])
            modes = np.where(rows > last, FINISHED, shown.mode(rows))
            joints = bands.normalised_state(now[:7])
            values = {
                "chunk": np.column_stack([arm, targets[:, 7] < fr3.SHUT, modes]),
                "state": [*joints, max(fr3.finger_angle(now[7]), 0), shown.mode(row)],
                "point": shown.point,
            }
            label = {name: np.array(value, np.float32) for name, value in values.items()}
            yield row, label | {"skill": np.array(shown.skill)}

    def seen(self, frames: list[Array], views: list[View], label: Fields) -> Fields:
        return label | {"images": np.stack([pictures.squash(frame) for frame in frames])}

    def examples(self, samples: Fields, rng: np.random.Generator | None) -> list[Examples]:
        """No group mixes skills, since phrases differ in length."""
        share, sigma = self._config.random_crop_ratio or 1, self._config.target_sigma
        images = np.array(
            [
                [
                    *(pictures.zoom(pictures.planes(view), share, smooth=True) for view in views),
                    pictures.zoom(pictures.heatmap(point, sigma), share, smooth=False),
                ]
                for views, point in zip(samples["images"], samples["point"], strict=True)
            ]
        )
        skills = samples["skill"]
        arrays = images, samples["state"], skills, samples["chunk"]
        return [
            Examples(*(torch.from_numpy(array[rows]) for array in arrays))
            for skill in np.unique(skills)
            for ours in [np.flatnonzero(skills == skill)]
            for rows in np.array_split(ours, -(-len(ours) // _TOGETHER))
        ]

    def errors(self, differences: Tensor) -> Tensor:
        return differences.square()

    def save(self, network: Network, folder: Path, weights: Path) -> None:
        for name in ("config.yaml", "stats.json"):
            if (source := self._checkpoint.folder.config_file.with_name(name)).exists():
                outputs.put(folder / name, source.read_bytes())
        outputs.put(weights, save(self._checkpoint.tensors_of(network)))
