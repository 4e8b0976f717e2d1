"""Stacks of small products, and block-sparse matrices."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._arguments import Access, borrow, read, read_write
from ._blas import Family
from ._buffer import Buffer, Part, View
from ._errors import check
from ._graph import Graph
from ._handle import Handle
from ._interrupt import interruptible
from ._layout import dense_strides
from ._library import enumerator, ffi, lib, sized
from ._matrix import precision_of
from ._runtime import Runtime


def _indices(given: ArrayLike, name: str, dtype: type[np.unsignedinteger[Any]]) -> NDArray[Any]:
    array = np.asarray(given)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name} must be integers, not {array.dtype}")
    if array.size and not 0 <= int(array.min()) <= int(array.max()) <= np.iinfo(dtype).max:
        raise ValueError(f"{name} must be from 0 to {np.iinfo(dtype).max}")
    return np.ascontiguousarray(array, dtype)


def _pointer(kind: str, array: NDArray[Any]) -> Any:
    return ffi.cast(f"{kind} *", array.ctypes.data)


def _copy(pointer: Any, count: int) -> NDArray[np.intp]:
    array = np.array(ffi.unpack(pointer, count) if count else [], np.intp)
    array.flags.writeable = False
    return array


class Values(Buffer):
    def __init__(self, runtime: Runtime, matrix: Any, count: int, dtype: DTypeLike) -> None:
        def share(out: Any) -> int:
            out[0] = lib.yoke_sparse_matrix_buffer(matrix)
            lib.yoke_buffer_retain(out[0])
            return int(lib.YOKE_OK)

        self._describe(runtime, (count,), dtype, "C")
        super().__init__(runtime, share)


class SparseMatrix(Handle):
    """A fixed set of blocks, as blocked compressed sparse rows. `values` is their buffer.

    The other fields are NumPy arrays. `offsets` has each block's place in `values` and then the
    end, in elements. The rest are those of `yoke_sparse_pattern`.
    """

    _kind = "sparse_matrix"

    def __init__(self, runtime: Runtime, dtype: DTypeLike, create: Callable[[Any], int]) -> None:
        super().__init__(runtime, create)
        matrix = self._pointer
        pattern = sized("yoke_sparse_pattern")
        check(lib.yoke_sparse_matrix_pattern(matrix, pattern))
        self.row_sizes = _copy(pattern.row_sizes, pattern.block_rows)
        self.column_sizes = _copy(pattern.column_sizes, pattern.block_columns)
        self.row_starts = _copy(pattern.row_starts, pattern.block_rows + 1)
        self.columns = _copy(pattern.columns, int(self.row_starts[-1]))
        self.offsets = _copy(lib.yoke_sparse_matrix_offsets(matrix), len(self.columns) + 1)
        self.values: Buffer = Values(runtime, matrix, int(self.offsets[-1]), dtype)

    def close(self) -> None:
        self.values.close()
        super().close()

    def block(self, row: int, column: int) -> View:
        """The block in a block row and a block column. KeyError if the matrix has none there."""
        start, end = self.row_starts[row : row + 2] if 0 <= row < len(self.row_sizes) else (0, 0)
        number = start + np.searchsorted(self.columns[start:end], column)
        if number == end or self.columns[number] != column:
            raise KeyError((row, column))
        shape, dtype = (int(self.row_sizes[row]), int(self.column_sizes[column])), self.values.dtype
        strides = dense_strides(shape, dtype.itemsize, "F")
        offset = int(self.offsets[number]) * dtype.itemsize
        return Part(self.values, dtype, shape, strides, offset, _is_column_major=True)


def _block_offsets(blocks: View, numbers: NDArray[np.uintp], name: str) -> NDArray[np.uintp]:
    item = blocks.dtype.itemsize
    dense = dense_strides(blocks.shape, item, "C")
    if any(blocks.shape[axis] > 1 and blocks.strides[axis] != dense[axis] for axis in (1, 2)):
        raise ValueError(f"the blocks of {name} are not contiguous and row-major")
    if numbers.size and numbers.max() >= blocks.shape[0]:
        raise IndexError(f"{name} has {blocks.shape[0]} blocks, and a triple names {numbers.max()}")
    return numbers * np.uintp(blocks.strides[0] // item) + np.uintp(blocks.offset // item)


@contextmanager
def _product(a: SparseMatrix, b: SparseMatrix, threshold: float) -> Iterator[Any]:
    """A yoke_sparse_product. Its pointers are plain, so this keeps the counted ones meanwhile."""
    factors = a._pointer, b._pointer
    left, right = (ffi.cast("yoke_sparse_matrix *", each) for each in factors)
    yield sized("yoke_sparse_product", a=left, b=right, threshold=threshold)


class Sparse(Handle):
    """The kernels of yoke_sparse.h."""

    _kind = "sparse"

    def __init__(self, runtime: Runtime, family: Family = "auto") -> None:
        self._runtime = runtime
        chosen = enumerator("yoke_blas_family", "YOKE_BLAS_", family)
        options = sized("yoke_sparse_options", family=chosen)
        super().__init__(
            runtime, lambda out: lib.yoke_sparse_create(runtime._pointer, options, out)
        )

    def stack(self, graph: Graph, a: View, b: View, c: View, triples: ArrayLike) -> None:
        """c[k] += a[i] @ b[j] for each row (i, j, k) of `triples`."""
        accesses = read(a), read(b), read_write(c)
        numbers = _indices(triples, "triples", np.uintp)
        if numbers.size and numbers.shape[1:] != (3,):
            raise ValueError(f"triples has the shape {numbers.shape}, not (count, 3)")
        if (
            len(a.shape) != 3
            or len(b.shape) != 3
            or c.shape[1:] != (a.shape[1], b.shape[2])
            or a.shape[2] != b.shape[1]
        ):
            raise ValueError(f"the blocks of {a.shape} times {b.shape} are not those of {c.shape}")
        i, j, k = numbers.reshape(-1, 3).T
        # A row-major block is its transpose in C's order, and c' += b' a'.
        offsets = np.stack(
            [_block_offsets(b, j, "b"), _block_offsets(a, i, "a"), _block_offsets(c, k, "c")], 1
        )
        with graph._change() as kept:
            stack = sized(
                "yoke_stack",
                precision=precision_of(a.dtype, b.dtype, c.dtype),
                m=b.shape[2],
                n=a.shape[1],
                k=a.shape[2],
                a=borrow(b, kept),
                b=borrow(a, kept),
                c=borrow(c, kept),
                triples=_pointer("yoke_triple", offsets),
                count=len(offsets),
            )
            check(lib.yoke_sparse_stack(self._pointer, graph._pointer, stack))
            # Its nodes take the gaps between blocks too.
            graph._bindings.keep(Access(each.view.buffer, each.mode) for each in accesses)

    def zeros(
        self,
        row_sizes: ArrayLike,
        column_sizes: ArrayLike,
        row_starts: ArrayLike,
        columns: ArrayLike,
        dtype: DTypeLike = np.float64,
    ) -> SparseMatrix:
        """A matrix with these blocks. The last two arrays are SciPy's `indptr` and `indices`."""
        heights = _indices(row_sizes, "row_sizes", np.uint32).ravel()
        widths = _indices(column_sizes, "column_sizes", np.uint32).ravel()
        starts = _indices(row_starts, "row_starts", np.uintp).ravel()
        places = _indices(columns, "columns", np.uint32).ravel()
        if len(starts) != len(heights) + 1 or starts.max() != len(places):
            raise ValueError(
                f"row_starts must have {len(heights) + 1} entries that rise to {len(places)}, "
                "the length of columns"
            )
        pattern = sized(
            "yoke_sparse_pattern",
            precision=precision_of(np.dtype(dtype)),
            block_rows=len(heights),
            block_columns=len(widths),
            row_sizes=_pointer("uint32_t", heights),
            column_sizes=_pointer("uint32_t", widths),
            row_starts=_pointer("size_t", starts),
            columns=_pointer("uint32_t", places),
        )
        return SparseMatrix(
            self._runtime,
            dtype,
            lambda out: lib.yoke_sparse_matrix_create(self._pointer, pattern, out),
        )

    def zeros_for_product(
        self, a: SparseMatrix, b: SparseMatrix, *, threshold: float = 0
    ) -> SparseMatrix:
        """A matrix with the blocks that a @ b has under the threshold of `multiply`."""

        def create(out: Any) -> int:
            with _product(a, b, threshold) as product:
                return int(lib.yoke_sparse_matrix_create_product(self._pointer, product, out))

        return interruptible(lambda: SparseMatrix(self._runtime, a.values.dtype, create))

    def multiply(
        self,
        graph: Graph,
        a: SparseMatrix,
        b: SparseMatrix,
        c: SparseMatrix,
        *,
        alpha: float = 1,
        beta: float = 0,
        threshold: float = 0,
    ) -> None:
        """c = alpha a @ b + beta c, in the blocks that c has.

        Two blocks are not multiplied if the product of their norms is below `threshold`. For that,
        this call waits for the submitted runs that write a and b.
        """

        def add() -> None:
            with graph._change(), _product(a, b, threshold) as product:
                operands = alpha, product, beta, c._pointer
                check(lib.yoke_sparse_multiply(self._pointer, graph._pointer, *operands))
                graph._bindings.keep([read(a.values), read(b.values), read_write(c.values)])

        interruptible(add)
