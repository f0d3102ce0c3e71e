"""PyTorch's side of Weft: the operator weft::matmul, with gradients, a fake kernel and DTensor rules."""

from typing import Any

import torch
from torch import Tensor

from . import _gemm
from ._gemm import Precision
from ._native import Error

__all__ = ["Linear", "linear", "matmul"]


@torch.library.custom_op("weft::matmul", mutates_args=())
def _matmul(a: Tensor, b: Tensor, bias: Tensor | None, precision: str) -> Tensor:
    return _gemm.matmul(a, b, bias=bias, precision=precision)  # type: ignore[arg-type, no-any-return]


@_matmul.register_fake
def _fake(a: Tensor, b: Tensor, bias: Tensor | None, precision: str) -> Tensor:
    torch._check_value(
        a.shape[-1] == b.shape[-2],
        lambda: f"a has shape {tuple(a.shape)} and b has shape {tuple(b.shape)}, but k must agree",
    )
    return a.new_empty((*torch.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1]))


def _save(ctx: Any, inputs: tuple[Tensor, Tensor, Tensor | None, str], output: Tensor) -> None:
    a, b, bias, ctx.precision = inputs
    ctx.shapes = a.shape, b.shape, None if bias is None else bias.shape
    ctx.column_major = [x.stride(-2) == 1 and x.stride(-1) != 1 for x in (a, b)]
    ctx.save_for_backward(a if b.requires_grad else None, b if a.requires_grad else None)


def _rows_flatten(x: Any) -> bool:
    """A DTensor's leading dimensions flatten only if none is split, or the first is split evenly."""
    split = {placement.dim for placement in getattr(x, "placements", ()) if placement.is_shard()} - {x.ndim - 1}
    return not split or (split == {0} and x.shape[0] % x.device_mesh.size() == 0)


def _gradient(left: Tensor, right: Tensor, shape: torch.Size, column_major: bool, precision: str) -> Tensor:
    """left @ right, summed to `shape`, and in its operand's order so that accumulating it needs no transpose."""
    if len(shape) == 2 and left.ndim > 2 and _rows_flatten(left.mT) and _rows_flatten(right):
        left, right = left.mT.flatten(0, -2).mT, right.flatten(0, -2)  # the product does the sum over the batch
    product: Tensor = (
        _matmul(right.mT, left.mT, None, precision).mT if column_major else _matmul(left, right, None, precision)
    )
    return product.sum_to_size(shape)


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None, Tensor | None, None]:
    a, b = ctx.saved_tensors
    a_shape, b_shape, bias_shape = ctx.shapes
    return (
        _gradient(grad, b.mH, a_shape, ctx.column_major[0], ctx.precision) if ctx.needs_input_grad[0] else None,
        _gradient(a.mH, grad, b_shape, ctx.column_major[1], ctx.precision) if ctx.needs_input_grad[1] else None,
        grad.sum_to_size(bias_shape) if bias_shape is not None and ctx.needs_input_grad[2] else None,
        None,
    )


_matmul.register_autograd(_backward, setup_context=_save)

if torch.distributed.is_available():
    from . import _sharding  # noqa: F401


def _autocast(x: Tensor) -> Tensor:
    if not x.is_floating_point() or x.dtype == torch.float64:
        return x
    return x.to(torch.get_autocast_dtype(x.device.type))


def matmul(a: Tensor, b: Tensor, bias: Tensor | None = None, *, precision: Precision = "standard") -> Tensor:
    """torch.matmul(a, b) + bias, where bias has an element for each of b's columns. Follows autocast."""
    if not a.is_meta and torch.is_autocast_enabled(a.device.type):
        a, b, bias = _autocast(a), _autocast(b), None if bias is None else _autocast(bias)
        precision = precision if a.is_complex() else "standard"  # the others are for float32
    if not (a.is_floating_point() or a.is_complex()) or a.dtype.itemsize == 1:
        raise TypeError(f"a has dtype {a.dtype}, which has no gradient here: use weft.matmul")
    for name, x in (("b", b), ("bias", bias)):
        if x is not None and x.dtype != a.dtype:
            raise TypeError(f"a has dtype {a.dtype}, but {name} has dtype {x.dtype}")
    if a.ndim == 0 or b.ndim == 0:
        raise Error(f"a has shape {tuple(a.shape)} and b has shape {tuple(b.shape)}, but each needs a dimension")
    if b.ndim == 1:
        return matmul(a, b.unsqueeze(1), bias, precision=precision).squeeze(-1)
    if a.ndim == 1:
        return matmul(a.unsqueeze(0), b, bias, precision=precision).squeeze(-2)
    if bias is not None and bias.shape != b.shape[-1:]:
        raise Error(f"bias has shape {tuple(bias.shape)}, but b has {b.shape[-1]} columns")
    result: Tensor = _matmul(a, b, bias, precision)
    return result


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None, *, precision: Precision = "standard") -> Tensor:
    """As torch.nn.functional.linear."""
    return matmul(input, weight.t(), bias, precision=precision)


class Linear(torch.nn.Linear):
    """torch.nn.Linear, with the same parameters, initialisation and state_dict."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: torch.device | str | int | None = None,
        dtype: torch.dtype | None = None,
        *,
        precision: Precision = "standard",
    ) -> None:
        super().__init__(in_features, out_features, bias, device, dtype)
        self.precision: Precision = precision

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias, precision=self.precision)
