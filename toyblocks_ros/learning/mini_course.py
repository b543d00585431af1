"""Teaching the small network: legs as labels, and each sample moved, turned and mirrored."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
import yaml
from safetensors.torch import save
from torch import Tensor
from torch.nn import functional

from toyblocks_ros import outputs
from toyblocks_ros.arrays import Array
from toyblocks_ros.learning.dataset import Shown
from toyblocks_ros.learning.samples import Examples, Fields, thinned
from toyblocks_ros.motion.poses import poses_at
from toyblocks_ros.policies.chunks.conventions import FINISHED
from toyblocks_ros.policies.maniflow.config import PHRASES
from toyblocks_ros.policies.maniflow.mini import legs
from toyblocks_ros.policies.maniflow.mini.network import Mini, MiniFile
from toyblocks_ros.policies.maniflow.mini.overhead import PITCH, SIDE, Stance, crops
from toyblocks_ros.policies.maniflow.network import Network
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.world.optics import View

_KEPT = 80  # Pixels of a stored crop, with a border to move and turn in.
_STILL, _ROLLED = 0.01, 0.06
_SHIFT, _TURN = 0.004, np.radians(12)  # Of the point, and of the scene about it.
_BLIND = 0.15  # The share of samples without the wrist's view, so that the front's is learned too.
_SWAPS = {"flip left": "flip right", "rotate cw": "rotate ccw"}
_SWAPS |= {second: first for first, second in _SWAPS.items()}
_MIRRORED = np.array([PHRASES.index(_SWAPS.get(phrase, phrase)) for phrase in PHRASES])


class MiniCourse:
    def __init__(self, network: Mini, mirror: bool, table_height: float | None = None) -> None:
        self._file = MiniFile(mini=network.config, table_height=table_height)
        self.network: Network = network
        self._config, self._mirror, self._kinematics = network.config, mirror, Kinematics()
        self.emphasis = torch.tensor([0.5] * (legs.ROWS - 3) + [1, 1.5, 3])

    def labels(self, shown: Shown) -> Iterator[tuple[int, Fields]]:
        """All along a skill's first leg. A later one is played whole, and so only at its start."""
        poses, widths = poses_at(self._kinematics, shown.measured), shown.commanded[:, 7]
        last = int(np.flatnonzero(shown.valid)[-1])
        for start, end in zip([0, *shown.events], [*shown.events, last], strict=True):
            rows = start + np.flatnonzero(shown.valid[start:end])
            seen, final = rows[shown.fresh[rows]], end == last
            # A swing around the wrist's singularity says nothing of where the gripper should go.
            swung = rows[np.abs(poses[rows, 5]) > _ROLLED]
            kept = rows[(rows < swung[0] - 5) | (rows > swung[-1] + 5)] if len(swung) else rows
            if start:
                gone = np.linalg.norm(poses[start:end, :3] - poses[start, :3], axis=1) > _STILL
                seen = seen[np.cumsum(gone)[seen - start] == 0][-1:]
            else:
                seen = seen[~np.isin(seen, swung)]
            goal = poses_at(self._kinematics, shown.commanded[end][None])
            after = widths[end], FINISHED if final else float(shown.mode(end))
            for row in thinned(seen):
                way = np.vstack([poses[row], poses[kept[kept > row]], goal])
                mode = float(shown.mode(row))
                during = float(np.median(widths[rows])) if final else widths[end - 1], mode
                values = {
                    "leg": legs.leg_of(way, during, after),
                    "pose": poses[row],
                    "width": shown.measured[row, 7],
                    "mode": mode,
                    "point": shown.point,
                    "to_grasp": not start and widths[end] < during[0],
                }
                label = {name: np.array(value, np.float32) for name, value in values.items()}
                yield row, label | {"skill": np.array(shown.skill)}

    def seen(self, frames: list[Array], views: list[View], label: Fields) -> Fields:
        known = label["pose"], float(label["width"]), float(label["mode"]), label["point"]
        stance = Stance.of(*known, views)
        images = crops(frames, views, stance.spot[0], _KEPT)
        return label | {name: row[0] for name, row in stance._asdict().items()} | {"images": images}

    def examples(self, samples: Fields, rng: np.random.Generator | None) -> list[Examples]:
        stance, leg = Stance(*(samples[name] for name in Stance._fields)), samples["leg"]
        images, skills = torch.from_numpy(samples["images"]).float(), samples["skill"]
        if rng is None:
            border = (_KEPT - SIDE) // 2
            images = images[..., border:-border, border:-border] / 255
        else:
            sides = rng.choice([1, -1 if self._mirror else 1], len(leg))
            images, stance, leg = _moved(images, stance, leg, sides, samples["to_grasp"], rng)
            # Once the attempt is over the arm rises, whatever the fingers have come to.
            anyhow = (stance.mode == 0) & (rng.random(len(leg)) < 0.5)
            widths = np.where(anyhow, rng.uniform(0, fr3.OPEN, len(leg)), stance.width)
            stance = stance._replace(width=widths + rng.normal(0, 0.001, len(leg)))
            images, skills = (
                _recoloured(images, rng),
                np.where(sides < 0, _MIRRORED[skills], skills),
            )
        arrays = stance.features(), skills, legs.encoded(leg, stance, self._config.actions)
        return [Examples(images, *map(torch.from_numpy, arrays))]

    def errors(self, differences: Tensor) -> Tensor:
        """Not squared when large. A rare other choice of grasp would drown the millimetres."""
        return (differences.square() + 0.01).sqrt() - 0.1

    def save(self, network: Network, folder: Path, weights: Path) -> None:
        config = self._file.model_dump(mode="json")
        outputs.put(folder / "config.yaml", yaml.safe_dump(config, sort_keys=False).encode())
        outputs.put(
            weights, save({k: v.cpu().contiguous() for k, v in network.state_dict().items()})
        )


def _moved(
    images: Tensor, old: Stance, leg: Array, sides: Array, to_grasp: Array, rng: np.random.Generator
) -> tuple[Tensor, Stance, Array]:
    """The same moment with the point a little off, mirrored by `sides`, and turned about the point.

    A grasp turns with its block. A release stays square with the table.
    """
    count, turn = len(leg), rng.uniform(-_TURN, _TURN, len(leg))
    shift = (_SHIFT * rng.standard_t(4, (count, 2))).clip(-0.018, 0.018)
    cos, sin = np.cos(turn), np.sin(turn)
    maps = np.moveaxis(np.array([[cos, -sin * sides], [sin, cos * sides]]), -1, 0)
    pivot = old.spot[:, :2] + shift
    spot = np.column_stack([pivot[:, 0], sides * pivot[:, 1], old.spot[:, 2]])

    def placed(rows: Array) -> Array:
        new = rows.copy()
        new[..., :2] = spot[:, None, :2] + (rows[..., :2] - pivot[:, None]) @ maps.swapaxes(1, 2)
        if rows.shape[-1] > 3:
            new[..., [3, 5]] *= sides[:, None, None]
            new[..., 3] += (turn * to_grasp)[:, None]
        return new

    slope = (maps @ old.slope[..., None])[..., 0]
    pose, camera = (placed(rows[:, None])[:, 0] for rows in (old.pose, old.camera))
    back = np.dstack([maps.swapaxes(1, 2) * SIDE / _KEPT, shift / (PITCH * _KEPT / 2)])
    swapped = torch.from_numpy(back[:, ::-1][..., [1, 0, 2]].astype(np.float32))  # To column, row.
    grid = functional.affine_grid(swapped, [count, 6, SIDE, SIDE], align_corners=False)
    images = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
    return images, old._replace(pose=pose, spot=spot, slope=slope, camera=camera), placed(leg)


def _recoloured(images: Tensor, rng: np.random.Generator) -> Tensor:
    """Levels of 255 as shares, with the colours mixed, so that no block is known by its own."""
    count = len(images)
    mixes = np.eye(3)[rng.permuted(np.tile([0, 1, 2], (count, 1)), axis=1)]
    mixes = (mixes + rng.normal(0, 0.12, mixes.shape))[:, None] * rng.uniform(
        0.7, 1.3, (count, 2, 1, 1)
    )
    mixes[:, 1] *= (rng.random(count) > _BLIND)[:, None, None]
    weights = torch.from_numpy((mixes / 255).astype(np.float32))
    return (weights @ images.view(count, 2, 3, -1)).view_as(images)
