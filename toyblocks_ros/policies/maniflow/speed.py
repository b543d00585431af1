"""Making a network's linear layers fast on their device, without changing what they compute."""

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
