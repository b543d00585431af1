"""Making a loaded network fast on its device, without changing what it computes."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from toyblocks_ros.policies.maniflow.network import Mlp
from toyblocks_ros.policies.weights import has_bfloat16


class _PackedLinear(nn.Module):
    """Weights kept in oneDNN's own order. Otherwise each product reorders them first, which for
    the few rows of a chunk takes about as long as the product."""

    def __init__(self, linear: nn.Linear, then_gelu: bool) -> None:
        super().__init__()
        self._then: tuple[str, list[float], str] = (
            ("gelu", [], "tanh") if then_gelu else ("none", [], "")
        )
        self._dtype, self._bias = linear.weight.dtype, linear.bias
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight, 50)

    def forward(self, rows: Tensor) -> Tensor:
        rows = rows.to(self._dtype).contiguous()
        return torch.ops.mkldnn._linear_pointwise(rows, self._weight, self._bias, *self._then)


def prepare_linears(module: nn.Module, device: str, dtype: torch.dtype) -> None:
    """Cast the linear layers once, as autocast would on every call, and pack them for a CPU."""
    packable = device == "cpu" and torch.backends.mkldnn.is_available()
    for name, child in list(module.named_children()):
        if isinstance(child, nn.Linear):
            child.to(dtype)
            if packable and (dtype == torch.float32 or has_bfloat16(device)):
                fused = isinstance(module, Mlp) and name == "fc1"
                setattr(module, name, _PackedLinear(child, then_gelu=fused))
                if fused:
                    module.gelu = nn.Identity()
        else:
            prepare_linears(child, device, dtype)


class Replayed:
    """A function of CUDA tensors, recorded as one graph for each set of shapes.

    Denoising is some thousands of tiny kernels, so launching them singly takes most of its time.
    """

    def __init__(self, function: Callable[..., Tensor]) -> None:
        self._function = function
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
            self._function(*slots)
        torch.cuda.current_stream().wait_stream(side)
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            output = self._function(*slots)
        return graph, slots, output
