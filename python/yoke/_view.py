"""Parts of buffers, described as NumPy describes arrays."""

from __future__ import annotations

import functools
import math
import operator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from ._buffer import Buffer

Mode = Literal["read-write", "read", "discard"]
Index = SupportsIndex | slice | tuple[SupportsIndex | slice, ...]
Region = tuple[int, int, int, int]  # The fields of yoke_region.


def dense_strides(shape: tuple[int, ...], itemsize: int, order: str) -> tuple[int, ...]:
    return tuple(
        itemsize * math.prod(shape[:axis] if order == "F" else shape[axis + 1 :])
        for axis in range(len(shape))
    )


@functools.lru_cache(256)
def _rows_of(shape: tuple[int, ...], strides: tuple[int, ...], item: int) -> tuple[int, int, int]:
    # Axes that follow each other in memory merge. The first run is the bytes of a row.
    runs = [[1, item]]
    for stride, length in sorted(zip(strides, shape, strict=True)):
        if stride == runs[-1][0] * runs[-1][1]:
            runs[-1][1] *= length
        elif length > 1:
            runs.append([stride, length])
    if len(runs) > 2:
        raise ValueError(
            f"a part must be evenly spaced rows of adjacent elements, and the shape "
            f"{shape} with the strides {strides} is not"
        )
    pitch, rows = runs[1] if len(runs) == 2 else (0, 1)
    return runs[0][1], rows, pitch


def axis_order(view: View) -> list[int]:
    """The axes that have several elements, from the innermost in memory to the outermost."""
    axes = [axis for axis, length in enumerate(view.shape) if length > 1]
    return [] if 0 in view.shape else sorted(axes, key=view.strides.__getitem__)


def is_dense(view: View) -> bool:
    return view._region()[2] == 1


class Shaped(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class Memory:
    """Host memory that NumPy can take as an array, which then keeps `owner` alive."""

    def __init__(self, address: int, view: View | Shaped, writable: bool, owner: object) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, not writable),
            "typestr": f"V{view.dtype.itemsize}",
            "shape": view.shape,
            "strides": view.strides,
        }
        self._dtype = view.dtype

    def array(self) -> NDArray[Any]:
        return np.asarray(self).view(self._dtype)


class View:
    """A buffer, or what indexing one gives. It touches no data, and keeps its buffer alive."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int  # In bytes from the buffer's start.
    _is_typed = True  # False if kernels may take its bytes for any type.
    _is_column_major = False  # Whether the script knows its first axis to be the innermost.

    @property
    def buffer(self) -> Buffer:
        raise NotImplementedError

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def T(self) -> View:
        part = self._part(self.shape[::-1], self.strides[::-1], self.offset)
        part._is_column_major = False
        return part

    def _part(self, shape: tuple[int, ...], strides: tuple[int, ...], offset: int) -> Part:
        flags = self._is_typed, self._is_column_major
        return Part(self.buffer, self.dtype, shape, strides, offset, *flags)

    def _is_transposed(self) -> bool:
        order = axis_order(self) if len(self.shape) > 1 else []
        return order != sorted(order, reverse=not self._is_column_major)

    def __getitem__(self, index: Index) -> View:
        """Takes integers and slices, as NumPy does."""
        indices = index if isinstance(index, tuple) else (index,)
        if len(indices) > len(self.shape):
            raise IndexError(f"{len(indices)} indices for the shape {self.shape}")
        indices += (slice(None),) * (len(self.shape) - len(indices))
        offset, shape, strides = self.offset, [], []
        for each, length, stride in zip(indices, self.shape, self.strides, strict=True):
            if isinstance(each, slice):
                chosen = range(length)[each]
                if chosen.step < 0:
                    raise IndexError("a part of a buffer cannot run backwards")
                offset += chosen.start * stride
                shape.append(len(chosen))
                strides.append(chosen.step * stride)
            elif -length <= operator.index(each) < length:
                offset += operator.index(each) % length * stride
            else:
                raise IndexError(f"the index {each} is outside an axis of length {length}")
        offset = 0 if 0 in shape else offset
        return self._part(tuple(shape), tuple(strides), offset)

    def acquire(self, mode: Mode | None = None) -> AbstractContextManager[NDArray[Any]]:
        """Waits for the earlier runs and gives the data as an array, with no copy on the host.

        Later runs that conflict wait for the end of the `with` block. The mode is "read-write"
        unless the buffer is read-only.
        """
        return self.buffer._hold(self, self._mode(mode))

    def get(self) -> NDArray[Any]:
        """A copy of the data, after the earlier runs."""
        with self.buffer._hold(self, "read", is_brief=True) as array:
            return array.copy(order="K")

    def set(self, values: ArrayLike) -> None:
        """Assigns to all of it as NumPy would, after the earlier runs."""
        source = np.broadcast_to(np.asarray(values, self.dtype), self.shape)
        with self.acquire("discard") as array:
            array[...] = source

    def _mode(self, mode: Mode | None) -> Mode:
        if mode not in (None, "read"):
            self.buffer._check_writable()
        return mode or ("read-write" if self.buffer.writable else "read")

    def _region(self) -> Region:
        if 0 in self.shape:
            return (0, 0, 1, 0)
        return (self.offset, *_rows_of(self.shape, self.strides, self.dtype.itemsize))

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a buffer's data may be on a device: use get() or acquire()")

    def __repr__(self) -> str:
        return f"<yoke.{type(self).__name__} {self.dtype} {self.shape}>"


@dataclass(eq=False, repr=False)
class Part(View):
    _buffer: Buffer
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    _is_typed: bool = True
    _is_column_major: bool = False

    @property
    def buffer(self) -> Buffer:
        return self._buffer
