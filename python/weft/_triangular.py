"""Products with a symmetric result, or a symmetric or triangular factor. See docs/triangular.md."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from . import _native
from ._gemm import Array, Precision
from ._libraries import dtype_name

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Options(TypedDict, total=False):
    """As for matmul."""

    out: Array | None
    dtype: object
    alpha: complex | Array
    beta: complex | Array | None
    c: Array | None
    precision: Precision
    max_sms: int


def _run(
    routine: str,
    a: Array,
    b: Array | None,
    form: tuple[bool, bool, bool],
    /,
    *,
    out: Array | None = None,
    dtype: object = None,
    alpha: complex | Array = 1.0,
    beta: complex | Array | None = None,
    c: Array | None = None,
    precision: Precision = "standard",
    max_sms: int = 0,
) -> Array:
    name = None if dtype is None else dtype_name(dtype)
    return _native.triangular(routine, a, b, out, name, c, form, (alpha, beta, precision, max_sms, None, 0))


def syrk(a: Array, *, upper: bool = False, **options: Unpack[Options]) -> Array:
    """The lower or upper triangle of alpha * a @ a.mT + beta * c. The other is zero, or as it was in `out`."""
    return _run("syrk", a, None, (upper, False, False), **options)


def herk(a: Array, *, upper: bool = False, **options: Unpack[Options]) -> Array:
    """As syrk, with a.mH and real alpha and beta."""
    return _run("herk", a, None, (upper, False, False), **options)


def syr2k(a: Array, b: Array, *, upper: bool = False, **options: Unpack[Options]) -> Array:
    """As syrk, of alpha * (a @ b.mT + b @ a.mT) + beta * c."""
    return _run("syr2k", a, b, (upper, False, False), **options)


def her2k(a: Array, b: Array, *, upper: bool = False, **options: Unpack[Options]) -> Array:
    """As syrk, of alpha * a @ b.mH + conj(alpha) * b @ a.mH + beta * c, with a real beta."""
    return _run("her2k", a, b, (upper, False, False), **options)


def symm(a: Array, b: Array, *, upper: bool = False, right: bool = False, **options: Unpack[Options]) -> Array:
    """alpha * a @ b + beta * c, or with b @ a if `right`. a is symmetric, and only one triangle of it is read."""
    return _run("symm", a, b, (upper, right, False), **options)


def hemm(a: Array, b: Array, *, upper: bool = False, right: bool = False, **options: Unpack[Options]) -> Array:
    """As symm, with a Hermitian a."""
    return _run("hemm", a, b, (upper, right, False), **options)


def trmm(
    a: Array, b: Array, *, upper: bool = False, right: bool = False, unit: bool = False, **options: Unpack[Options]
) -> Array:
    """alpha * a @ b, or with b @ a if `right`. a is triangular, with ones on its diagonal if `unit`. `out` may be b."""
    return _run("trmm", a, b, (upper, right, unit), **options)
