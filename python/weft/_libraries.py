"""What DLPack leaves unsaid about each array library: its current stream, and how to make an array."""

import sys
from functools import cache
from typing import Any

from ._native import Error

NOTHING, CONJUGATION, OTHER = range(3)


class Library:
    """Any library that follows the array API standard."""

    lends_workspace = False
    out_of_memory: type[Exception] = MemoryError

    def stream(self, device: int) -> int | None:
        """The current stream. With None, a call runs on the default stream and waits for it."""
        return None

    def pending(self, name: str, array: Any, written: bool) -> int:
        """What the library has yet to apply to the numbers in memory. Raises if the array cannot be used."""
        return NOTHING

    def export(self, name: str, array: Any, stream: int | None) -> Any:
        try:
            return array.__dlpack__(stream=stream, max_version=(1, 1))
        except BufferError as error:
            raise TypeError(f"{name}, of dtype {array.dtype}, cannot be read through DLPack: {error}") from None

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        space = like.__array_namespace__() if hasattr(like, "__array_namespace__") else None
        if space is None or not hasattr(space, dtype):
            raise TypeError(f"cannot make a {type(like).__name__} of dtype {dtype}: pass out")
        return space.empty(shape, dtype=getattr(space, dtype), device=like.device)

    def copy(self, array: Any, shape: tuple[int, ...]) -> Any:
        """A row-major copy, broadcast to `shape`."""
        result = self.empty(array, shape, dtype_name(array.dtype))
        result[...] = array
        return result


class Torch(Library):
    lends_workspace = True

    def __init__(self) -> None:
        import torch

        self.torch = torch
        self.out_of_memory = torch.OutOfMemoryError

    def stream(self, device: int) -> int:
        return self.torch.cuda.current_stream(device).cuda_stream

    def pending(self, name: str, array: Any, written: bool) -> int:
        if array.requires_grad and self.torch.is_grad_enabled():
            raise Error(f"{name} requires a gradient, which this call would lose: use weft.torch, or detach it")
        if written:
            self.torch.autograd.graph.increment_version(array)
        return OTHER if array.is_neg() else CONJUGATION if array.is_conj() else NOTHING

    def export(self, name: str, array: Any, stream: int | None) -> Any:
        return super().export(name, array.detach(), stream)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        return like.new_empty(shape, dtype=getattr(self.torch, dtype))


class CuPy(Library):
    lends_workspace = True

    def __init__(self) -> None:
        import cupy

        self.cupy = cupy

    def stream(self, device: int) -> int:
        return int(self.cupy.cuda.get_current_stream(device).ptr)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        with like.device:
            return self.cupy.empty(shape, dtype)


class Jax(Library):
    def pending(self, name: str, array: Any, written: bool) -> int:
        if written:
            raise Error(f"{name} is a JAX array, and those are immutable")
        return NOTHING

    def copy(self, array: Any, shape: tuple[int, ...]) -> Any:
        return array.__array_namespace__().broadcast_to(array, shape).copy()


def dtype_name(dtype: object) -> str:
    """Of a library's dtype, or of a name."""
    return str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")


@cache
def _instance(kind: type[Library]) -> Library:
    return kind()


def library_of(array_type: type) -> Library:
    for module, name, kind in (("torch", "Tensor", Torch), ("cupy", "ndarray", CuPy), ("jax", "Array", Jax)):
        if module in sys.modules and issubclass(array_type, getattr(sys.modules[module], name)):
            return _instance(kind)
    return _instance(Library)
