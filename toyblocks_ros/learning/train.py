"""The training loop. A step's batch follows from its number, so a resumed run ends as if whole."""

import json
import shutil
import sys
import time
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel
from safetensors import safe_open
from safetensors.torch import save

from toyblocks_ros import files, outputs
from toyblocks_ros.errors import InputError
from toyblocks_ros.learning.dataset import DataSet
from toyblocks_ros.learning.mini_course import MiniCourse
from toyblocks_ros.learning.objective import differences
from toyblocks_ros.learning.optimisers import optimisers
from toyblocks_ros.learning.recipe import FILE, Recipe
from toyblocks_ros.learning.samples import Course, Examples, Fields, Samples, joined
from toyblocks_ros.policies.maniflow.folder import find
from toyblocks_ros.policies.maniflow.mini import network as mini
from toyblocks_ros.policies.maniflow.network import Network
from toyblocks_ros.policies.weights import Device, placement

_STATE, _SAMPLES, _CURVE = ".state", ".samples", "curve.json"
_RATES = {True: 4e-3, False: 2e-5}  # For a small network, and for a published one.
_REPORTS, _CHECKPOINTS = 20, 4  # In a whole run.
_SAVING = 60.0  # The most seconds of work that a kill loses.
_WARMING, _COOLING = 0.03, 0.6  # The shares of a run in which the rate rises, and falls.
_HELD_OUT_BATCHES = 4


class Point(BaseModel):
    """Of the learning curve. `held_out` is the loss on episodes that are never trained on."""

    step: int
    loss: float
    held_out: float | None

    def __str__(self) -> str:
        beside = "" if self.held_out is None else f", held out {self.held_out:.4f}"
        return f"loss {self.loss:.4f}{beside}"


class Trained(BaseModel):
    out: str
    weights: str
    device: str
    samples: int
    curve: list[Point]


def course_for(recipe: Recipe) -> Course:
    """This refuses a start that cannot be trained as asked."""
    torch.manual_seed(recipe.seed)
    if recipe.start is None:
        config = mini.MiniConfig(actions=recipe.actions or "point")
        return MiniCourse(mini.Mini(config), recipe.mirror, _table_height(recipe))
    start = find(recipe.start)
    network = mini.load(start) if start.is_mini else None
    if recipe.actions not in (None, own := network.config.actions if network else "absolute"):
        raise InputError(f"--start has `{own}` actions, and keeps them. Leave out --actions.")
    if network:
        return MiniCourse(network, recipe.mirror, _table_height(recipe))
    if recipe.mirror:
        raise InputError("--mirror is for the small network. Leave it out.")
    from toyblocks_ros.learning.published_course import PublishedCourse
    from toyblocks_ros.policies.maniflow.checkpoint import Checkpoint

    return PublishedCourse(Checkpoint(start))


def _table_height(recipe: Recipe) -> float | None:
    heights = {DataSet(data).table_height for data in recipe.data}
    return heights.pop() if len(heights) == 1 else None


def begin(folder: Path, recipe: Recipe) -> Course:
    """Make the run's folder, once its start has proved usable."""
    course = course_for(recipe)
    outputs.new_folder(folder)
    outputs.put(folder / FILE, recipe.model_dump_json(indent=1).encode())
    return course


def train(folder: Path, device: Device, course: Course | None = None) -> Trained:
    """Go on from wherever the folder's run has got to. `course` is the one that `begin` gave."""
    recipe, (device, _) = Recipe.of(folder), placement(device, "float32")
    with outputs.claimed(folder / FILE):
        if not (folder / _CURVE).exists():
            trained = _Training(folder, recipe, course or course_for(recipe), device).run()
            outputs.put(folder / _CURVE, trained.model_dump_json(indent=1).encode())
        shutil.rmtree(folder / _SAMPLES, ignore_errors=True)
        (folder / _STATE).unlink(missing_ok=True)
    return files.load_json(folder / _CURVE, Trained)


class _Training:
    def __init__(self, folder: Path, recipe: Recipe, course: Course, device: Device) -> None:
        self._folder, self._recipe, self._course, self._device = folder, recipe, course, device
        for name in (_SAMPLES, "checkpoints"):
            (folder / name).mkdir(exist_ok=True)
        self._sets = [
            Samples(DataSet(data), course, folder / _SAMPLES / str(number))
            for number, data in enumerate(recipe.data)
        ]
        shares = np.array(recipe.shares or [len(each.trained) for each in self._sets], float)
        self._shares = shares / shares.sum()
        self._network = course.network.to(device)
        self._average = deepcopy(self._network).eval().requires_grad_(False)
        small = isinstance(course, MiniCourse)
        self._network.train(small)  # The published one has no dropout but T5's, which is frozen.
        self._rate = recipe.rate or _RATES[small] / (4 if small and recipe.start else 1)
        self._optimisers = optimisers(self._network, self._rate, small)
        self._step, self._curve, self._losses = 0, list[Point](), list[float]()

    def run(self) -> Trained:
        steps, count = self._recipe.steps, sum(len(each.trained) for each in self._sets)
        if (self._folder / _STATE).exists():
            self._restore()
        print(f"Training on {count} samples, on the {self._device}", file=sys.stderr)
        began, first = (saved := time.monotonic()), self._step
        while self._step < steps:
            self._losses.append(self._learn())
            self._step += 1
            left = (steps - self._step) * (time.monotonic() - began) / (self._step - first)
            if reporting := self._passed(_REPORTS):
                self._mark()
            if self._passed(_CHECKPOINTS):
                self._course.save(self._average, self._folder, self._weights)
            if saving := time.monotonic() > saved + _SAVING or self._passed(_CHECKPOINTS):
                self._keep()
                saved = time.monotonic()
            if reporting or saving:
                losses = f"{self._curve[-1]}, " if reporting else ""
                print(f"[{self._step}/{steps}] {losses}{left / 60:.0f} min left", file=sys.stderr)
        names = {"out": str(self._folder), "weights": str(self._weights), "device": self._device}
        return Trained(**names, samples=count, curve=self._curve)

    @property
    def _weights(self) -> Path:
        return self._folder / f"checkpoints/steps_{self._step}_model.safetensors"

    def _passed(self, parts: int) -> bool:
        """Whether the last step ended one of that many parts of the run."""
        return self._step * parts % self._recipe.steps < parts

    def _learn(self) -> float:
        recipe, rng = self._recipe, np.random.default_rng([self._recipe.seed, self._step])
        counts = rng.multinomial(recipe.batch, self._shares)
        drawn = [s[rng.choice(s.trained, n)] for s, n in zip(self._sets, counts, strict=True)]
        self._network.zero_grad()
        loss = self._loss(self._network, joined(drawn), rng, varied=True)
        if not np.isfinite(loss):
            raise InputError("the loss is no longer finite. Train anew with a lower --rate.")
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
        share = (self._step + 1) / (recipe.steps + 1)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = self._rate * min(
                share / _WARMING, 1, (1 - share) / _COOLING
            )
            optimiser.step()
        pairs = zip(
            self._average.state_dict().values(), self._network.state_dict().values(), strict=True
        )
        for mean, now in pairs:
            if mean.is_floating_point():
                mean.lerp_(now, max(8 / (self._step + 8), 0.005))
        return loss

    def _loss(
        self, network: Network, samples: Fields, rng: np.random.Generator, varied: bool = False
    ) -> float:
        """This also adds its gradient, for a network that takes one."""
        course, total = self._course, 0.0
        emphasis = (course.emphasis / course.emphasis.mean())[:, None].to(self._device)
        for group in course.examples(samples, rng if varied else None):
            batch = Examples(*(each.to(self._device) for each in group))
            errors = course.errors(differences(network, self._average, batch, rng)) * emphasis
            loss = errors.mean((1, 2)).sum() / len(samples["skill"])
            if loss.requires_grad:
                loss.backward()
            total += loss.item()
        return total

    def _mark(self) -> None:
        """Add a point to the curve."""
        recipe, rng = self._recipe, np.random.default_rng(self._recipe.seed)
        aside = [
            self._loss(self._average, each[rng.choice(each.held_out, recipe.batch)], rng)
            for each in self._sets * _HELD_OUT_BATCHES
            if len(each.held_out)
        ]
        held_out = float(np.mean(aside)) if aside else None
        self._curve.append(
            Point(step=self._step, loss=float(np.mean(self._losses)), held_out=held_out)
        )
        self._losses = []

    def _keep(self) -> None:
        parts = {"network": self._network.state_dict(), "average": self._average.state_dict()}
        for number, optimiser in enumerate(self._optimisers):
            for index, state in optimiser.state_dict()["state"].items():
                parts[f"{number}/{index}"] = state
        tensors = {
            f"{part}:{name}": tensor.cpu().contiguous().clone()
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        curve = [point.model_dump() for point in self._curve]
        progress = json.dumps({"step": self._step, "curve": curve, "losses": self._losses})
        outputs.put(self._folder / _STATE, save(tensors, {"progress": progress}))

    def _restore(self) -> None:
        parts: dict[str, dict[str, torch.Tensor]] = {}
        with safe_open(self._folder / _STATE, "pt") as file:
            progress = json.loads(file.metadata()["progress"])
            for key in file.keys():  # noqa: SIM118
                part, name = key.split(":")
                parts.setdefault(part, {})[name] = file.get_tensor(key)
        self._step, self._losses = progress["step"], progress["losses"]
        self._curve = [Point(**point) for point in progress["curve"]]
        self._network.load_state_dict(parts["network"])
        self._average.load_state_dict(parts["average"])
        for number, optimiser in enumerate(self._optimisers):
            for index, weight in enumerate(optimiser.param_groups[0]["params"]):
                optimiser.state[weight] = {  # Laid out in memory as the weight is, as AdamW needs.
                    name: torch.empty_like(weight).copy_(kept)
                    if kept.ndim
                    else kept.to(weight.device)
                    for name, kept in parts.get(f"{number}/{index}", {}).items()
                }
