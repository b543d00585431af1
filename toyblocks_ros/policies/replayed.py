"""Running a network's step on a GPU as one recorded graph.

A step is some thousands of tiny kernels, so launching them singly takes most of its time.
"""

from collections.abc import Callable

import torch
from torch import Tensor

Step = Callable[..., Tensor]


def replayed(step: Step, device: str) -> Step:
    """The same function of tensors. A GPU runs it twice on first meeting a set of shapes."""
    return _Graphs(step) if device == "cuda" else step


class _Graphs:
    def __init__(self, step: Step) -> None:
        self._step = step
        self._graphs: dict[object, tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]] = {}

    def __call__(self, *inputs: Tensor) -> Tensor:
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in self._graphs:
            self._graphs[shapes] = self._record([tensor.clone() for tensor in inputs])
        graph, slots, output = self._graphs[shapes]
        for slot, tensor in zip(slots, inputs, strict=True):
            slot.copy_(tensor)
        graph.replay()
        return output.clone()

    def _record(self, slots: list[Tensor]) -> tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]:
        side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):  # Libraries set themselves up on first use, unrecordably.
            self._step(*slots)
        torch.cuda.current_stream().wait_stream(side)
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            output = self._step(*slots)
        return graph, slots, output
