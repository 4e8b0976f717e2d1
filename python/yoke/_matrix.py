"""NumPy's matrices, in either order, as the column-major ones of the C library."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._buffer import View
from ._library import lib

_PRECISIONS = {"float16": "YOKE_F16", "float32": "YOKE_F32", "float64": "YOKE_F64"}


class Form(NamedTuple):
    """A row-major matrix is its transpose in column-major order, and then `flipped`."""

    rows: int
    columns: int
    leading: int
    flipped: bool


def precision_of(dtype: np.dtype[Any], *others: np.dtype[Any]) -> int:
    if any(other != dtype for other in others):
        raise TypeError(f"the dtypes differ: {', '.join(map(str, (dtype, *others)))}")
    if dtype.name not in _PRECISIONS or not dtype.isnative:
        raise TypeError(f"the dtype is {dtype}, not one of {', '.join(_PRECISIONS)}")
    return int(getattr(lib, _PRECISIONS[dtype.name]))


def form_of(matrix: View | NDArray[Any]) -> Form:
    if len(matrix.shape) != 2:
        raise ValueError(f"a matrix has two dimensions, and the shape {matrix.shape} does not")
    item = matrix.dtype.itemsize
    for flipped in (False, True):
        order = -1 if flipped else 1
        (rows, columns), (down, across) = matrix.shape[::order], matrix.strides[::order]
        if not matrix.size or (columns == 1 and (rows == 1 or down == item)):
            return Form(rows, columns, max(rows, 1), flipped)
        if (rows == 1 or down == item) and across >= rows * item and across % item == 0:
            return Form(rows, columns, across // item, flipped)
    raise ValueError(
        f"neither the rows nor the columns of a matrix with the strides {matrix.strides} "
        "are contiguous and in order"
    )


def transpose(flipped: bool) -> int:
    return int(lib.YOKE_TRANSPOSE if flipped else lib.YOKE_NO_TRANSPOSE)


def triangle(upper: bool, matrix: View | NDArray[Any]) -> int:
    return int(lib.YOKE_UPPER if upper != form_of(matrix).flipped else lib.YOKE_LOWER)
