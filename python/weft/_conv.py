"""Convolutions of CUDA arrays whose channels are last. See docs/convolution.md."""

from collections.abc import Sequence
from typing import TypeAlias

from . import _native
from ._gemm import Activation, Array
from ._libraries import dtype_name

Spatial: TypeAlias = int | Sequence[int]  # one number for every axis, (h, w) or (d, h, w)

FORWARD, BACKWARD_DATA, BACKWARD_WEIGHTS = range(3)


def _convolve(
    kind: int,
    operands: tuple[Array, Array],
    geometry: tuple[Spatial | None, Spatial, Spatial, Spatial],
    out: Array | None,
    dtype: object,
    scalars: tuple[float | Array, float | Array],
    fusion: tuple[Array | None, Array | None, Activation | None] = (None, None, None),
) -> Array:
    name = None if dtype is None else dtype_name(dtype)
    return _native.conv(kind, *operands, geometry, out, name, *fusion, (*scalars, "standard", 0, None, 0))


def conv(
    x: Array,
    w: Array,
    *,
    stride: Spatial = 1,
    padding: Spatial = 0,
    dilation: Spatial = 1,
    bias: Array | None = None,
    residual: Array | None = None,
    activation: Activation | None = None,
    out: Array | None = None,
    dtype: object = None,
    alpha: float | Array = 1.0,
    beta: float | Array = 0.0,
) -> Array:
    """x (n, h, w, c) with the filters w (k, r, s, c) gives (n, p, q, k). With one more axis each, it is 3-D.

    The result is alpha * convolution + beta * out, or activation(alpha * convolution + bias + residual).
    """
    geometry = (None, stride, padding, dilation)
    return _convolve(FORWARD, (x, w), geometry, out, dtype, (alpha, beta), (bias, residual, activation))


def conv_backward_data(
    dy: Array,
    w: Array,
    input_size: Spatial,
    *,
    stride: Spatial = 1,
    padding: Spatial = 0,
    dilation: Spatial = 1,
    out: Array | None = None,
    dtype: object = None,
    alpha: float | Array = 1.0,
    beta: float | Array = 0.0,
) -> Array:
    """The gradient of conv's x, whose images have `input_size`, from that of its result: a transposed convolution."""
    return _convolve(BACKWARD_DATA, (dy, w), (input_size, stride, padding, dilation), out, dtype, (alpha, beta))


def conv_backward_weights(
    x: Array,
    dy: Array,
    filter_size: Spatial,
    *,
    stride: Spatial = 1,
    padding: Spatial = 0,
    dilation: Spatial = 1,
    out: Array | None = None,
    dtype: object = None,
    alpha: float | Array = 1.0,
    beta: float | Array = 0.0,
) -> Array:
    """The gradient of conv's w, whose filters have `filter_size`, from that of its result."""
    return _convolve(BACKWARD_WEIGHTS, (x, dy), (filter_size, stride, padding, dilation), out, dtype, (alpha, beta))
