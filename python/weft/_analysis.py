"""Pictures, the steps of an operation, atoms, and what an access to memory costs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from . import _native
from ._layout import IntTuple, Layout, Swizzle, Tiler, ask, notation


@dataclass(frozen=True, repr=False)
class Picture:
    """Prints as text, and draws itself in a notebook."""

    text: str
    svg: str

    def __repr__(self) -> str:
        return self.text

    def _repr_svg_(self) -> str:
        return self.svg


def show(layout: Layout, tiler: Tiler = None) -> Picture:
    """A grid of the layout's values, with the tiles of `tiler` outlined."""
    if tiler is None:
        return Picture(*_native.show(notation(layout)))
    return Picture(*ask(_native.show, "zipped_divide", layout, tiler))


def explain(operation: Callable[..., Layout], *arguments: Tiler | Swizzle) -> str:
    """The steps of a composition, complement, divide or product, ending in its result or its refusal."""
    return ask(_native.explain, operation.__name__, *arguments)


class AtomOperand(NamedTuple):
    """`thread_values` maps (thread, value) to a column-major index into `shape`."""

    shape: tuple[int, int]
    thread_values: Layout


@dataclass(frozen=True)
class Atom:
    """An instruction. The operands are A, B and C of an MMA, or S and D of a copy."""

    name: str
    cpp_type: str
    operands: dict[str, AtomOperand]
    picture: Picture = field(repr=False)

    def _repr_svg_(self) -> str:
        return self.picture.svg


def _optional(layout: Layout | IntTuple | None) -> str | None:
    return None if layout is None else notation(layout)


def atoms() -> list[str]:
    """The names of the atoms."""
    return _native.atoms()


def atom(
    name: str,
    *,
    operand: str = "",
    arrangement: Layout | IntTuple | None = None,
    threads: Layout | IntTuple | None = None,
    values: Layout | IntTuple | None = None,
    mma: str | None = None,
) -> Atom:
    """An atom, by its name or enough parts of that, such as "mma.m16n8k16.bf16".

    An MMA is tiled by `arrangement`. A copy is tiled by `threads` and `values`, or to match the `operand` of an `mma`.
    """
    if (threads is None) != (values is None) or (threads is not None and mma is not None):
        raise _native.Error("a copy is tiled by both threads and values, or by mma")
    try:
        found = _native.atom(name, _optional(arrangement), _optional(threads), _optional(values), mma, operand)
    except _native.Error as error:  # it names weft-layout's options
        raise _native.Error(str(error).replace("atom --list", "weft.atoms()").replace("--", "")) from None
    full_name, cpp_type, operands, picture = found
    by_name = {side: AtomOperand(shape, Layout(text)) for side, shape, text in operands}
    return Atom(full_name, cpp_type, by_name, Picture(*picture))


class Access(NamedTuple):
    """How threads touch a layout."""

    element_bytes: int = 4
    vector: int = 1  # elements that a thread moves at once
    along: int = 0  # the mode that consecutive threads walk down
    origin: int = 0  # elements from a 128-byte boundary to offset 0


_FLOATS = Access()


def matrix_access(element_bytes: int = 2) -> Access:
    """That of ldmatrix and stmatrix."""
    return Access(*_native.matrix_access(element_bytes))


@dataclass(frozen=True)
class BankConflicts:
    """`smallest_swizzle` removes the conflicts in place of the layout's own. It is None if no swizzle does."""

    ways: int
    wavefronts: int
    phases: int
    smallest_swizzle: Swizzle | None
    report: str = field(repr=False)

    @property
    def conflict_free(self) -> bool:
        return self.ways == 1

    def __str__(self) -> str:
        return self.report


def bank_conflicts(layout: Layout, access: Access = _FLOATS, thread_values: Layout | None = None) -> BankConflicts:
    """Counts the conflicts in shared memory. `thread_values` maps (thread, value) to an index of the layout."""
    ways, wavefronts, phases, swizzle, report = _native.bank_conflicts(
        notation(layout), access, _optional(thread_values)
    )
    return BankConflicts(ways, wavefronts, phases, Swizzle(*swizzle) if swizzle else None, report)


@dataclass(frozen=True)
class Coalescing:
    """Sectors are of 32 bytes."""

    requests: int
    sectors: int
    fewest_sectors: int
    coalesced: bool
    report: str = field(repr=False)

    def __str__(self) -> str:
        return self.report


def coalescing(layout: Layout, access: Access = _FLOATS, thread_values: Layout | None = None) -> Coalescing:
    """Counts the sectors of global memory that a warp touches."""
    return Coalescing(*_native.coalescing(notation(layout), access, _optional(thread_values)))
