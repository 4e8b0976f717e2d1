import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import yoke

PAIRS = list(itertools.product("CF", repeat=2))
random = np.random.default_rng(1)


@pytest.fixture(scope="module")
def runtime(one_device):
    return one_device


@pytest.fixture(scope="module")
def blas(runtime):
    return yoke.Blas(runtime)


def matrix(rows, columns, order):
    return random.random((rows, columns)).copy(order)


def positive_definite(order):
    a = matrix(5, 5, order)
    return (a @ a.T + 5 * np.eye(5)).copy(order)


def run(runtime, operation, *arrays, **options):
    buffers, graph = [runtime.wrap(array) for array in arrays], runtime.graph()
    operation(graph, *buffers, **options)
    graph.run()
    return buffers[-1].get()


@pytest.mark.parametrize("orders", list(itertools.product("CF", repeat=3)))
@pytest.mark.parametrize("shape", [(5, 3, 4), (1, 3, 4), (5, 1, 1)])
def test_gemm(runtime, blas, orders, shape):
    (m, k, n) = shape
    a, b, c = map(matrix, (m, k, m), (k, n, n), orders)
    expected = 2 * a @ b + 3 * c
    for operation, options in (blas.gemm, {}), (blas.tiled_gemm, {"tile": 2}):
        result = run(runtime, operation, a, b, c.copy("K"), alpha=2, beta=3, **options)
        assert_allclose(result, expected)


def test_gemm_on_transposed_parts(runtime, blas):
    a = matrix(6, 8, "C")
    expected = a.copy()
    expected[4:, 5:] = a[:3, 1:3].T @ a[1:4, 4:7]
    with runtime.wrap(a) as whole, runtime.graph() as graph:
        blas.gemm(graph, whole[:3, 1:3].T, whole[1:4, 4:7], whole[4:, 5:])
        graph.run()
    assert_allclose(a, expected)


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("orders", PAIRS)
def test_gemmt(runtime, blas, orders, upper):
    a, b, c = map(matrix, (5, 3, 5), (3, 4, 4), (orders[0], *orders))
    expected = c + (np.triu if upper else np.tril)(2 * a @ b)
    assert_allclose(run(runtime, blas.gemmt, a, b, c, alpha=2, beta=1, upper=upper), expected)


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("orders", PAIRS)
def test_syrk(runtime, blas, orders, upper):
    a, c = map(matrix, (5, 5), (3, 5), orders)
    expected = c + (np.triu if upper else np.tril)(2 * a @ a.T)
    assert_allclose(run(runtime, blas.syrk, a, c, alpha=2, beta=1, upper=upper), expected)


@pytest.mark.parametrize(("upper", "right"), list(itertools.product([False, True], repeat=2)))
@pytest.mark.parametrize("orders", PAIRS)
def test_trsm(runtime, blas, orders, upper, right):
    a, b = matrix(5, 5, orders[0]), matrix(*((3, 5) if right else (5, 3)), orders[1])
    x = run(runtime, blas.trsm, a, b.copy("K"), alpha=2, upper=upper, right=right, unit=True)
    triangular = (np.triu(a, 1) if upper else np.tril(a, -1)) + np.eye(5)
    assert_allclose(x @ triangular if right else triangular @ x, 2 * b)


@pytest.mark.parametrize("order", "CF")
def test_cholesky(runtime, blas, order):
    a = positive_definite(order)
    expected = np.linalg.cholesky(a)
    assert_allclose(np.tril(run(runtime, blas.potrf, a.copy("K"))), expected)
    assert_allclose(np.triu(run(runtime, blas.potrf, a.copy("K"), upper=True)), expected.T)
    assert_allclose(np.tril(run(runtime, blas.tiled_cholesky, a.copy("K"), tile=2)), expected)
    upper = run(runtime, blas.tiled_cholesky, a.copy("K"), upper=True, tile=2)
    assert_allclose(np.triu(upper), expected.T)
    with pytest.raises(yoke.HostError, match="not positive definite"):
        run(runtime, blas.potrf, -a)


@pytest.mark.parametrize("orders", list(itertools.product("CF", repeat=3)))
def test_array_gemm(blas, orders):
    a, b, c = map(matrix, (7, 3, 5), (3, 4, 6), orders)
    a, expected = a[2:], c.copy()
    expected[:, 1:5] = 2 * a @ b + 3 * c[:, 1:5]
    blas.array_gemm(a, b, c[:, 1:5], alpha=2, beta=3)
    assert_allclose(c, expected)


def test_half_precision(blas):
    a = np.arange(6, dtype=np.float16).reshape(2, 3)
    assert_array_equal(blas.array_gemm(a, a.T), a @ a.T, strict=True)


@pytest.mark.parametrize("order", "CF")
def test_array_cholesky(blas, order):
    a = positive_definite(order)
    expected = np.linalg.cholesky(a) + np.triu(a, 1)
    blas.array_cholesky(a)
    assert_allclose(a, expected)


def test_bad_arrays(runtime, blas):
    a = np.eye(3)
    for error, message, given in [
        (ValueError, "not square", a[:2]),
        (ValueError, "in order", a[::-1]),
        (ValueError, "read-only", np.broadcast_to(a, (3, 3))),
        (TypeError, "not a list", a.tolist()),
    ]:
        with pytest.raises(error, match=message):
            blas.array_cholesky(given)
    with runtime.wrap(a), pytest.raises(ValueError, match="already wrapped"):
        blas.array_gemm(a, a)


def test_bad_matrices(runtime, blas):
    a, graph = runtime.zeros((4, 4)), runtime.graph()
    for error, message, attempt in [
        (ValueError, r"\(4, 4\) and \(2, 4\)", lambda: blas.gemm(graph, a, a[:2], a)),
        (ValueError, "two dimensions", lambda: blas.potrf(graph, a[0])),
        (ValueError, "contiguous", lambda: blas.potrf(graph, a[::2, ::2])),
        (TypeError, "int32", lambda: blas.potrf(graph, runtime.zeros((4, 4), np.int32))),
        (TypeError, "dtypes differ", lambda: blas.syrk(graph, runtime.zeros((4, 4), "f4"), a)),
        (yoke.InvalidError, "share|overlap", lambda: blas.gemm(graph, a, a, a)),
    ]:
        with pytest.raises(error, match=message):
            attempt()
    graph.run()
    assert_array_equal(a.get(), 0)
