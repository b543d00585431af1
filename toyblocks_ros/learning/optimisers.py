"""Muon for a new network's matrices, and AdamW for all else."""

from typing import Any

import torch
from torch import Tensor, nn

_SMALLEST = 32  # A matrix with a shorter side takes inputs or gives outputs, and is left to AdamW.


def optimisers(network: nn.Module, rate: float, fresh: bool) -> list[torch.optim.Optimizer]:
    """Published weights were trained with AdamW, and go on with it alone."""
    trained = [each for each in network.parameters() if each.requires_grad]
    wide = {p for p in trained if fresh and p.ndim > 1 and min(len(p), p[0].numel()) >= _SMALLEST}
    rest = [each for each in trained if each not in wide]
    adam = torch.optim.AdamW(rest, rate, betas=(0.9, 0.97), weight_decay=0, fused=True)
    return [adam, *([Muon([each for each in trained if each in wide], rate)] if wide else [])]


class Muon(torch.optim.Optimizer):
    """Momentum, made orthogonal. Torch's own takes no convolution, and works in bfloat16, which
    most processors only emulate."""

    def __init__(self, parameters: list[nn.Parameter], rate: float) -> None:
        super().__init__(parameters, {"lr": rate})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if not self.state[weight]:
                    self.state[weight]["mean"] = torch.zeros_like(weight)
                mean = self.state[weight]["mean"]
                update = weight.grad.lerp(mean.lerp_(weight.grad, 0.07), 0.93).flatten(1)
                size = 0.2 * max(update.shape) ** 0.5  # As large as AdamW's steps.
                weight.mul_(1 - 0.05 * group["lr"])
                weight.sub_(_orthogonal(update).view(weight.shape), alpha=size * group["lr"])


def _orthogonal(matrix: Tensor) -> Tensor:
    """Near enough, by the quintic Newton-Schulz iteration of Jordan and others (2024)."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(
            gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix
