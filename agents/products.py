"""Float32 matrix products at the processor's full rate.

torch sends them to MKL, which leaves AVX-512 unused on AMD processors. oneDNN, also inside torch,
uses it everywhere, and is about twice as fast there.
"""

from typing import Any

import torch
from torch import Tensor

_ONEDNN = torch.backends.mkldnn.is_available() and (
    torch.backends.cpu.get_cpu_capability() == "AVX512"
)
_SMALL = 1 << 20  # multiplications; below this, oneDNN's set-up costs more than it saves


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right` for matrices, outside autograd."""
    large = left.numel() * right.shape[1] > _SMALL
    if _ONEDNN and large and left.is_cpu and left.dtype == torch.float32:
        # The operator that torch.compile emits for linear layers on a CPU.
        result: Tensor = torch.ops.mkldnn._linear_pointwise.default(
            left, right.T, None, "none", [], ""
        )
        return result
    return left @ right


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(rows, weight)
        return product(rows, weight.T).add_(bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        rows, weight = ctx.saved_tensors
        return product(grad, weight), product(rows.T, grad).T, grad.sum(0)


def linear(layer: torch.nn.Linear, rows: Tensor) -> Tensor:
    """`layer(rows)`, with `product` in both passes."""
    result: Tensor = _Linear.apply(rows, layer.weight, layer.bias)  # type: ignore[no-untyped-call]
    return result
