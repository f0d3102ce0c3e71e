"""Products of CUDA arrays. See docs/python.md."""

import copy
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from . import _native
from ._libraries import dtype_name

Array: TypeAlias = Any  # anything with __dlpack__, or a View
Activation: TypeAlias = Literal["relu", "gelu", "gelu_tanh", "silu"]
Precision: TypeAlias = Literal["standard", "strict", "fast", "tf32"]


class View(NamedTuple):
    """An array read as a type that its library lacks, by Weft's name: "bf16", "e4m3", "tf32", "s4" and so on.

    For "s4" and "u4" each byte holds two neighbours along `axis`, the first in its low half.
    """

    array: Array
    dtype: str
    axis: int = -1


class WeightFormat(NamedTuple):
    """Down each column of k x n integers, every `group_size` share a scale and perhaps a zero point."""

    k: int
    n: int
    bits: int
    group_size: int
    dtype: str
    zero_points: bool


class QuantisedWeights:
    """Packed int4 or int8 weights, to pass to matmul as b.

    `data` is a uint8 array on the GPU. It is all that needs storing, and is checked here.
    """

    def __init__(self, data: Array) -> None:
        self.format = WeightFormat(*_native.check(data))
        self.data = data

    def dequantise(self) -> Array:
        """The k x n weights that matmul multiplies by, as float32."""
        return _native.dequantise(self.data)

    def __repr__(self) -> str:
        return f"QuantisedWeights({self.format})"


def quantise(
    weights: Array, *, bits: int = 4, group_size: int = 128, dtype: object = None, zero_points: bool = False
) -> QuantisedWeights:
    """Rounds k x n weights to the nearest level. `dtype` is that of the activations: float16 or bfloat16."""
    name = None if dtype is None else dtype_name(dtype)
    return QuantisedWeights(_native.quantise(weights, bits, group_size, name, zero_points))


def pack_weights(
    values: Array,
    scales: Array,
    zeros: Array | None = None,
    *,
    bits: int = 4,
    group_size: int = 128,
    dtype: object = "float16",
) -> QuantisedWeights:
    """Packs weights that are (values - zeros) * scales: uint8 k x n, and uint8 and float32 groups x n."""
    return QuantisedWeights(_native.pack(values, scales, zeros, bits, group_size, dtype_name(dtype)))


class SparseFormat(NamedTuple):
    """An m x k matrix in which at most two of each four neighbours along a row are not zero."""

    m: int
    k: int
    dtype: str


class SparseMatrix:
    """A compressed 2:4 matrix `w`, for matmul(w, x) or matmul(x, w.T).

    `data` is a uint8 array on the GPU. It is all that needs storing, and is checked here.
    """

    def __init__(self, data: Array) -> None:
        self.format = SparseFormat(*_native.check_sparse(data))
        self.data = data
        self.transposed = False

    @property
    def T(self) -> "SparseMatrix":
        """The transpose, which shares the data."""
        result = copy.copy(self)
        result.transposed = not self.transposed
        return result

    def decompress(self) -> Array:
        """The matrix with its zeros."""
        dense = _native.decompress(self.data)
        return dense.T if self.transposed else dense

    def __repr__(self) -> str:
        return f"SparseMatrix({self.format}){'.T' if self.transposed else ''}"


def compress(a: Array) -> SparseMatrix:
    """Keeps half of a float16, bfloat16 or int8 matrix. Of each four numbers along a row, two must be zero."""
    return SparseMatrix(_native.compress(a))


def _with_stored_factor(a: Array, b: Array) -> tuple[Array, Array, tuple[str, tuple[Any, ...]]]:
    if isinstance(a, _STORED) and isinstance(b, _STORED):
        raise TypeError("only one of a and b can be quantised or sparse")
    if isinstance(b, QuantisedWeights):
        return a, b.data, ("quantised", b.format)
    if isinstance(b, SparseMatrix) and b.transposed:
        return a, b.data, ("sparse b", b.format)
    if isinstance(a, SparseMatrix) and not a.transposed:
        return a.data, b, ("sparse a", a.format)
    raise TypeError("weights are stored along k: use matmul(x, quantised), matmul(sparse, x) or matmul(x, sparse.T)")


_STORED = (QuantisedWeights, SparseMatrix)


def matmul(
    a: Array | SparseMatrix,
    b: Array | QuantisedWeights | SparseMatrix,
    *,
    out: Array | None = None,
    dtype: object = None,
    alpha: complex | Array = 1.0,
    beta: complex | Array | None = None,
    c: Array | None = None,
    bias: Array | None = None,
    activation: Activation | None = None,
    gated: bool = False,
    residual: Array | None = None,
    scale_a: Array | None = None,
    scale_b: Array | None = None,
    precision: Precision = "standard",
    max_sms: int = 0,
    kernel: str | None = None,
    split_k: int = 0,
) -> Array:
    """alpha * a @ b + beta * c, or activation(alpha * a @ b + bias) + residual, with NumPy's rules of shape.

    Runs on the current stream of a's library, and returns `out` or a new array of that library. `c` defaults to `out`;
    `beta` to 1 if `c` is given, and otherwise 0. With `gated`, b's columns alternate between gate and up, and the
    result has activation(gate) * up for each pair. `scale_a` and `scale_b` multiply fp8 inputs.
    """
    stored = None
    if isinstance(a, _STORED) or isinstance(b, _STORED):
        a, b, stored = _with_stored_factor(a, b)
    name = None if dtype is None else dtype_name(dtype)
    settings = (alpha, beta, precision, max_sms, kernel, split_k)
    return _native.matmul(a, b, stored, out, name, c, bias, activation, gated, residual, scale_a, scale_b, settings)


def grouped_matmul(
    a: Array | Sequence[Array],
    b: Array | Sequence[Array],
    ends: Array | None = None,
    *,
    out: Any = None,
    dtype: object = None,
    alpha: complex | Array = 1.0,
    beta: complex | Array | None = None,
    c: Any = None,
    scale_a: Any = None,
    scale_b: Any = None,
    precision: Precision = "standard",
    max_sms: int = 0,
) -> Any:
    """Many products of different sizes in one launch. `ends` holds the int32 running totals of the groups' sizes.

    a (total, k) and b (groups, k, n) give (total, n). a (m, total) and b (total, n) give (groups, m, n).
    Without `ends`, a and b are lists of matrices, and so are the result, `out`, `c` and the scales.
    """
    name = None if dtype is None else dtype_name(dtype)
    settings = (alpha, beta, precision, max_sms, None, 0)
    if ends is not None:
        return _native.ragged_matmul(a, b, ends, out, name, c, scale_a, scale_b, settings)
    lists = {"a": a, "b": b, "out": out, "c": c, "scale_a": scale_a, "scale_b": scale_b}
    for label, each in lists.items():
        if each is None and label not in ("a", "b"):
            lists[label] = [None] * len(a)
        elif not isinstance(each, list | tuple) or any(array is None for array in each):
            raise TypeError(f"without ends, {label} must be a list of arrays")
        elif len(each) != len(a):
            raise _native.Error(f"a has {len(a)} matrices, but {label} has {len(each)}")
    return _native.list_matmul(list(zip(*lists.values(), strict=True)), name, settings) if a else []
