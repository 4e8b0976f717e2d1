"""Dense linear algebra. Matrices may have either order, and `a.T` transposes one."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _wrapped
from ._arguments import Access, borrow, read, read_write
from ._buffer import View
from ._errors import check
from ._exchange import shared_array
from ._graph import Graph
from ._handle import Handle
from ._interrupt import interruptible
from ._library import enumerator, ffi, lib, sized
from ._matrix import form_of, precision_of, transpose, triangle
from ._runtime import Runtime

Family = Literal["auto", "cpu", "gpu", "ptx"]
Array = NDArray[np.floating[Any]]


def _check_product(a: View | Array, b: View | Array, c: View | Array) -> None:
    for matrix in a, b, c:
        form_of(matrix)
    if a.shape[1] != b.shape[0] or c.shape != (a.shape[0], b.shape[1]):
        raise ValueError(f"the product of {a.shape} and {b.shape} cannot have the shape {c.shape}")


def _address(array: Array, *, written: bool = False) -> tuple[Any, int]:
    """An array and its leading dimension, as BLAS takes them."""
    form = form_of(array)
    if written and not array.flags.writeable:
        raise ValueError("the array is read-only")
    elements = (form.columns - 1) * form.leading + form.rows if array.size else 0
    with _wrapped.claim(array.ctypes.data, elements * array.itemsize):
        return ffi.cast("void *", array.ctypes.data), form.leading


class Blas(Handle):
    """The kernels of yoke_blas.h. The methods that take a graph add nodes to it."""

    _kind = "blas"

    def __init__(self, runtime: Runtime, family: Family = "auto") -> None:
        chosen = enumerator("yoke_blas_family", "YOKE_BLAS_", family)
        options = sized("yoke_blas_options", family=chosen)
        super().__init__(runtime, lambda out: lib.yoke_blas_create(runtime._pointer, options, out))

    def _add(self, function: Any, graph: Graph, *arguments: Access | float) -> None:
        accesses = [each for each in arguments if isinstance(each, Access)]
        precision = precision_of(*(access.view.dtype for access in accesses))

        def matrix(view: View, kept: list[Any]) -> tuple[Any, ...]:
            offset = view.offset // view.dtype.itemsize
            return borrow(view, kept), precision, offset, *form_of(view)[:3]

        with graph._change() as kept:
            given = [matrix(a.view, kept) if isinstance(a, Access) else a for a in arguments]
            check(function(self._pointer, graph._pointer, *given))
            graph._bindings.keep(accesses)

    def _gemm(
        self,
        function: Any,
        graph: Graph,
        a: View,
        b: View,
        c: View,
        *scalars: float,
        side: tuple[int, ...] = (),
    ) -> None:
        accesses = read(a), read(b), read_write(c)
        _check_product(a, b, c)
        flipped = form_of(c).flipped  # Then C' = B' A'.
        first, second = accesses[1::-1] if flipped else accesses[:2]
        transposes = [transpose(form_of(each.view).flipped != flipped) for each in (first, second)]
        alpha, beta, *tile = scalars
        operands = alpha, first, second, beta, accesses[2]
        self._add(function, graph, *side, *transposes, *operands, *tile)

    def gemm(
        self, graph: Graph, a: View, b: View, c: View, *, alpha: float = 1, beta: float = 0
    ) -> None:
        """c = alpha a @ b + beta c, as one tile."""
        self._gemm(lib.yoke_blas_gemm, graph, a, b, c, alpha, beta)

    def tiled_gemm(
        self,
        graph: Graph,
        a: View,
        b: View,
        c: View,
        *,
        alpha: float = 1,
        beta: float = 0,
        tile: int = 0,
    ) -> None:
        """As `gemm`, in tiles for all the devices. A `tile` of 0 lets yoke choose."""
        self._gemm(lib.yoke_blas_tiled_gemm, graph, a, b, c, alpha, beta, tile)

    def gemmt(
        self,
        graph: Graph,
        a: View,
        b: View,
        c: View,
        *,
        alpha: float = 1,
        beta: float = 0,
        upper: bool = False,
    ) -> None:
        """As `gemm`, on the diagonal of c and on one side of it."""
        side = (triangle(upper, read_write(c).view),)
        self._gemm(lib.yoke_blas_gemmt, graph, a, b, c, alpha, beta, side=side)

    def syrk(
        self,
        graph: Graph,
        a: View,
        c: View,
        *,
        alpha: float = 1,
        beta: float = 0,
        upper: bool = False,
    ) -> None:
        """c = alpha a @ a.T + beta c, in one triangle of c."""
        operands = alpha, read(a), beta, read_write(c)
        options = triangle(upper, c), transpose(form_of(a).flipped)
        self._add(lib.yoke_blas_syrk, graph, *options, *operands)

    def trsm(
        self,
        graph: Graph,
        a: View,
        b: View,
        *,
        alpha: float = 1,
        upper: bool = False,
        right: bool = False,
        unit: bool = False,
    ) -> None:
        """Overwrites b with the x of a @ x = alpha b, or x @ a = alpha b, for a triangular a."""
        operands = alpha, read(a), read_write(b)
        flipped = form_of(b).flipped
        options = (
            lib.YOKE_RIGHT if right != flipped else lib.YOKE_LEFT,
            triangle(upper, a),
            transpose(form_of(a).flipped != flipped),
            lib.YOKE_UNIT if unit else lib.YOKE_NON_UNIT,
        )
        self._add(lib.yoke_blas_trsm, graph, *options, *operands)

    def potrf(self, graph: Graph, a: View, *, upper: bool = False) -> None:
        """Overwrites one triangle of a with its Cholesky factor, as one tile."""
        access = read_write(a)
        self._add(lib.yoke_blas_potrf, graph, triangle(upper, a), access)

    def tiled_cholesky(self, graph: Graph, a: View, *, upper: bool = False, tile: int = 0) -> None:
        """As `potrf`, in tiles that the runtime spreads over its devices."""
        access = read_write(a)
        self._add(lib.yoke_blas_tiled_cholesky, graph, triangle(upper, a), access, tile)

    def _call(self, call: Callable[[], int]) -> None:
        interruptible(lambda: check(call()))

    def array_gemm(
        self, a: Any, b: Any, c: Any = None, *, alpha: float = 1, beta: float = 0
    ) -> Array:
        """Returns c = alpha a @ b + beta c, for arrays that no buffer wraps."""
        a, b = shared_array(a, "a"), shared_array(b, "b")
        result = np.zeros(a.shape[:1] + b.shape[1:], a.dtype) if c is None else shared_array(c, "c")
        _check_product(a, b, result)
        flipped = form_of(result).flipped
        first, second = (b, a) if flipped else (a, b)
        self._call(
            lambda: lib.yoke_blas_array_gemm(
                self._pointer,
                precision_of(a.dtype, b.dtype, result.dtype),
                *(transpose(form_of(each).flipped != flipped) for each in (first, second)),
                *form_of(result)[:2],
                a.shape[1],
                alpha,
                *_address(first),
                *_address(second),
                beta,
                *_address(result, written=True),
            )
        )
        return result

    def array_cholesky(self, a: Any, *, upper: bool = False) -> None:
        """Overwrites one triangle of a, which no buffer wraps, with its Cholesky factor."""
        a = shared_array(a, "a")
        if form_of(a).rows != form_of(a).columns:
            raise ValueError(f"the shape {a.shape} is not square")
        self._call(
            lambda: lib.yoke_blas_array_cholesky(
                self._pointer,
                precision_of(a.dtype),
                triangle(upper, a),
                len(a),
                *_address(a, written=True),
            )
        )
