"""How an array lies in memory, in NumPy's terms and in yoke's."""

from __future__ import annotations

import functools
import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Mode = Literal["read-write", "read", "discard"]
Region = tuple[int, int, int, int]  # The fields of yoke_region.


def dense_strides(shape: tuple[int, ...], itemsize: int, order: str) -> tuple[int, ...]:
    return tuple(
        itemsize * math.prod(shape[:axis] if order == "F" else shape[axis + 1 :])
        for axis in range(len(shape))
    )


def packed_strides(shape: tuple[int, ...], strides: tuple[int, ...], item: int) -> tuple[int, ...]:
    """For the same order in memory, without gaps."""
    axes = sorted(range(len(shape)), key=strides.__getitem__)
    dense = dense_strides(tuple(shape[axis] for axis in axes), item, "F")
    return tuple(dense[axes.index(axis)] for axis in range(len(axes)))


@functools.lru_cache(256)
def rows_of(shape: tuple[int, ...], strides: tuple[int, ...], item: int) -> tuple[int, int, int]:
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


class Shaped(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class Memory:
    """Host memory that NumPy can take as an array, which then keeps `owner` alive."""

    def __init__(self, address: int, view: Shaped, writable: bool, owner: object) -> None:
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


class Loan:
    """A copy of yoke's memory, which the program gets in its place.

    NumPy cannot revoke a view. One of yoke's memory that outlived its turn would go on following a
    device that shares the host's memory, and no other device.
    """

    def __init__(self, original: NDArray[Any], is_read: bool = True) -> None:
        self._original = original.view(f"V{original.itemsize}")  # With the padding of structs.
        self._copy = self._original.copy("K") if is_read else np.zeros_like(self._original)
        self._form = Shaped(original.dtype, original.shape, self._copy.strides)

    def memory(self) -> Memory:
        writable = self._original.flags.writeable
        return Memory(self._copy.ctypes.data, self._form, writable, self._copy)

    def give_back(self) -> None:
        if self._original.flags.writeable:
            self._original[...] = self._copy
