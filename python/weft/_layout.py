"""Layouts and their algebra. Each function writes its call in weft-layout's notation, and the C++ library answers."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, cast

from . import _native
from ._native import Error

IntTuple: TypeAlias = "int | tuple[IntTuple, ...]"
Stride: TypeAlias = "int | str | tuple[Stride, ...]"  # a step along an axis of a coordinate is written "1@0"
Coordinate: TypeAlias = "int | tuple[Coordinate, ...] | None"  # None keeps a mode, as _ does in C++
Tiler: TypeAlias = "Layout | int | str | tuple[Tiler, ...] | None"
Shaped = TypeVar("Shaped", bound="Layout | IntTuple")
T = TypeVar("T")


def notation(value: object) -> str:
    if value is None:
        return "_"
    if isinstance(value, str | Layout | Swizzle):
        return str(value)
    if isinstance(value, tuple | list):
        return f"({','.join(map(notation, value))})"
    try:
        return str(operator.index(cast(int, value)))
    except TypeError:
        raise TypeError(f"{value!r} is a {type(value).__name__}, not an integer, a tuple or a layout") from None


def ask(function: Callable[[str], T], name: str, *arguments: object) -> T:
    try:
        return function(name + notation(arguments))
    except Error as error:  # its column is of a text that the caller never saw
        raise Error(re.sub(r"^column \d+: ", "", str(error))) from None


def _layout(name: str, *arguments: object) -> Layout:
    return Layout(ask(_native.layout, name, *arguments))


def _integer(name: str, *arguments: object) -> int:
    return cast(int, ask(_native.integers, name, *arguments))


def _regrouped(name: str, value: Shaped, *arguments: object) -> Shaped:
    if isinstance(value, Layout):
        return cast(Shaped, _layout(name, value, *arguments))
    return cast(Shaped, ask(_native.integers, name, value, *arguments))


def _given(*arguments: object) -> list[object]:
    return [argument for argument in arguments if argument is not None]


@dataclass(frozen=True)
class Swizzle:
    """XORs the `bits` bits that lie `shift` above bit `base` of an offset into those at `base`."""

    bits: int
    base: int
    shift: int

    def __post_init__(self) -> None:
        str(self)

    def __call__(self, offset: int) -> int:
        return _integer("eval", self, offset)

    def __str__(self) -> str:
        return ask(_native.swizzle, "Swizzle", self.bits, self.base, self.shift)


class Layout:
    """An immutable function from coordinates to offsets.

    Layout((4, 8), (8, 1)) and Layout("(4,8):(8,1)") are the same. A shape alone is column-major.
    """

    __slots__ = ("_text",)

    def __init__(self, shape: IntTuple | str | Layout, stride: Stride | None = None) -> None:
        if stride is None and isinstance(shape, str | Layout):
            self._text = _native.layout(str(shape))
        else:
            self._text = ask(_native.layout, "make_layout", shape, *_given(stride))

    @property
    def shape(self) -> IntTuple:
        return cast("IntTuple", ask(_native.integers, "shape", self))

    @property
    def stride(self) -> Stride:
        return cast("Stride", ask(_native.integers, "stride", self))

    @property
    def swizzle(self) -> Swizzle | None:
        bits, base, shift, _ = _native.swizzle_of(self._text)
        return Swizzle(bits, base, shift) if bits else None

    @property
    def offset(self) -> int:
        """What is added to each value before the swizzle."""
        return _native.swizzle_of(self._text)[3]

    def __call__(self, *coordinate: Coordinate) -> Any:
        """The value at a coordinate; or, if that has a None, the layout of the modes at each None."""
        where = notation(coordinate[0] if len(coordinate) == 1 else coordinate)
        return _layout("slice", self, where) if "_" in where else ask(_native.integers, "eval", self, where)

    def __len__(self) -> int:
        return rank(self)

    def __getitem__(self, mode: int) -> Layout:
        if not -len(self) <= mode < len(self):
            raise IndexError(f"{self} has no mode {mode}")
        return get(self, mode % len(self))

    def __iter__(self) -> Iterator[Layout]:
        return (self[mode] for mode in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return self._text == other._text if isinstance(other, Layout) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._text)

    def __reduce__(self) -> tuple[type[Layout], tuple[str]]:
        return Layout, (self._text,)

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"Layout({self._text!r})"

    def _repr_svg_(self) -> str | None:
        try:
            return _native.show(self._text)[1]
        except Error:  # too large to draw, so a notebook prints it
            return None


def make_layout(first: Layout | IntTuple, *others: Layout | Stride) -> Layout:
    """From a shape and perhaps a stride, or from layouts that become its modes."""
    return _layout("make_layout", first, *others)


def row_major(shape: IntTuple) -> Layout:
    """The compact layout whose last mode is fastest."""
    return _layout("row_major", shape)


def make_identity_layout(shape: IntTuple) -> Layout:
    """The layout whose value at each coordinate is that coordinate."""
    return _layout("make_identity_layout", shape)


def size(value: Layout | IntTuple, *modes: int) -> int:
    """The number of coordinates, of the whole or of the mode that `modes` leads to."""
    return _integer("size", value, *modes)


def rank(value: Layout | IntTuple, *modes: int) -> int:
    """The number of top-level modes."""
    return _integer("rank", value, *modes)


def depth(value: Layout | IntTuple, *modes: int) -> int:
    """How deeply the modes nest."""
    return _integer("depth", value, *modes)


def cosize(layout: Layout) -> int:
    """The largest value, plus one."""
    return _integer("cosize", layout)


def idx2crd(index: IntTuple, shape: IntTuple) -> IntTuple:
    """The fully nested coordinate that `index` stands for."""
    return cast("IntTuple", ask(_native.integers, "idx2crd", index, shape))


def get(value: Shaped, *modes: int) -> Shaped:
    """A mode, or a mode of a mode."""
    return _regrouped("get", value, *modes)


def select(value: Shaped, *modes: int) -> Shaped:
    """The given top-level modes, in that order."""
    return _regrouped("select", value, *modes)


def group_modes(value: Shaped, first: int, end: int) -> Shaped:
    """Brackets modes [first, end) into one."""
    return _regrouped("group_modes", value, first, end)


def flatten(value: Shaped) -> Shaped:
    """Removes the nesting."""
    return _regrouped("flatten", value)


def filter(layout: Layout) -> Layout:
    """Drops the modes of stride 0, and coalesces."""
    return _layout("filter", layout)


def coalesce(layout: Layout, profile: IntTuple | None = None) -> Layout:
    """The same function in the fewest modes; with a profile, within each of its modes."""
    return _layout("coalesce", layout, *_given(profile))


def composition(a: Layout | Swizzle, b: Tiler) -> Layout:
    """The layout that maps c to a(b(c))."""
    return _layout("composition", a, b)


def complement(layout: Layout, size: IntTuple | None = None) -> Layout:
    """The offsets at which copies of `layout` fill `size` without overlap."""
    return _layout("complement", layout, *_given(size))


def logical_divide(layout: Layout, tiler: Tiler) -> Layout:
    """Splits each mode into (place in a tile, which tile)."""
    return _layout("logical_divide", layout, tiler)


def zipped_divide(layout: Layout, tiler: Tiler) -> Layout:
    """Divides into ((tile...), (rest...))."""
    return _layout("zipped_divide", layout, tiler)


def tiled_divide(layout: Layout, tiler: Tiler) -> Layout:
    """Divides into ((tile...), rest...)."""
    return _layout("tiled_divide", layout, tiler)


def flat_divide(layout: Layout, tiler: Tiler) -> Layout:
    """Divides into (tile..., rest...)."""
    return _layout("flat_divide", layout, tiler)


def logical_product(block: Layout, tiler: Tiler) -> Layout:
    """Repeats `block` as `tiler` says: each mode becomes (place in a block, which block)."""
    return _layout("logical_product", block, tiler)


def zipped_product(block: Layout, tiler: Tiler) -> Layout:
    """Repeats into ((block...), (copies...))."""
    return _layout("zipped_product", block, tiler)


def tiled_product(block: Layout, tiler: Tiler) -> Layout:
    """Repeats into ((block...), copies...)."""
    return _layout("tiled_product", block, tiler)


def flat_product(block: Layout, tiler: Tiler) -> Layout:
    """Repeats into (block..., copies...)."""
    return _layout("flat_product", block, tiler)


def blocked_product(block: Layout, copies: Layout | IntTuple) -> Layout:
    """Lays whole blocks side by side."""
    return _layout("blocked_product", block, copies)


def raked_product(block: Layout, copies: Layout | IntTuple) -> Layout:
    """Interleaves the blocks' elements."""
    return _layout("raked_product", block, copies)


def tile_to_shape(block: Layout, shape: IntTuple, order: IntTuple | None = None) -> Layout:
    """Repeats `block` until it has `shape`."""
    return _layout("tile_to_shape", block, shape, *_given(order))


def right_inverse(layout: Layout) -> Layout:
    """The largest r for which layout(r(i)) == i."""
    return _layout("right_inverse", layout)


def left_inverse(layout: Layout) -> Layout:
    """An r for which r(layout(i)) == i."""
    return _layout("left_inverse", layout)


def upcast(layout: Layout, n: int) -> Layout:
    """The same memory in elements n times as wide."""
    return _layout("upcast", layout, n)


def downcast(layout: Layout, n: int) -> Layout:
    """The same memory in elements n times as narrow."""
    return _layout("downcast", layout, n)
