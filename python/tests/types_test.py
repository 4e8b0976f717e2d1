"""Kernels see the types and the elements that the program does."""

import asyncio

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import yoke

SOURCE = """
typedef struct { uchar tag; double x; } point;
typedef float real;
typedef real number;
kernel void named(global number *y, real a) { *y *= a; }
kernel void copy(global const float *x, global float *y) {
  y[get_global_id(0)] = x[get_global_id(0)];
}
kernel void scale(global float *y, float a) { y[get_global_id(0)] *= a; }
kernel void count(global uint *y, uint n) { *y += n; }
kernel void flags(global uchar *y, char flag) { *y = flag; }
kernel void pairs(global float2 *y, float2 a) { *y += a; }
kernel void triples(global float3 *y) { y[1].x = 1; }
kernel void points(global point *y) { y[1].x = 2; }
typedef struct { float x, y; } pair;
kernel void shift(global float *y, pair by) { *y += by.x + by.y; }
typedef enum { OFF, ON } state;
kernel void choose(global state *y, state next) { *y = next; }
kernel void anything(global void *y) { *(global uchar *)y = 1; }
kernel void add(global int *total, global const int *part) { *total += *part; }
"""
PAIR = np.dtype([("x", "f4"), ("y", "f4")])
POINT = [("tag", "u1"), ("x", "f8")]


@pytest.fixture(scope="module")
def runtime(one_device):
    return one_device


@pytest.fixture(scope="module")
def kernel(runtime):
    first = runtime.kernel(SOURCE, "copy")  # It keeps the build.
    yield lambda name: runtime.kernel(SOURCE, name)
    first.close()


def run(runtime, kernel, size, *args):
    with runtime.graph() as graph:
        graph.launch(kernel, size, *args)
        graph.run()


def test_parameters(kernel):
    assert kernel("pairs").parameters() == (
        yoke.Parameter("y", "float2*", "buffer", np.dtype("f4")),
        yoke.Parameter("a", "float2", "value", np.dtype("f4")),
    )
    assert kernel("points").parameters()[0].scalar is None


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "value", "message"),
    [
        ("scale", 4, "f8", np.float32(2), r"0 \(float\* y\) .* of float64: use np.float32"),
        ("scale", 4, "i4", np.float32(2), r"float\* y.* of int32"),
        ("scale", 16, "u1", np.float32(2), r"float\* y.* of uint8"),
        ("scale", 4, "c16", np.float32(2), r"float\* y.* of complex128"),
        ("scale", 4, "f4,i4", np.float32(2), r"float\* y"),
        ("scale", 4, "f4", np.int32(2), r"1 \(float a\) was given a value of int32"),
        ("scale", 4, "f4", np.float64(2), "float a"),
        ("scale", 4, "f4", np.True_, "float a"),
        ("named", 4, "f8", np.float32(2), "y. was given a buffer of float64: use np.float32"),
        ("named", 4, "f4", np.int32(2), "a. was given a value of int32"),
        ("count", 4, "i4", np.uint32(2), r"uint\* y.* of int32"),
        ("count", 4, "?", np.uint32(2), r"uint\* y.* of bool"),
        ("count", 4, "u4", np.int32(-2), "uint n.* of int32, -2"),
        ("count", 4, "u4", np.float32(2), "uint n"),
        ("pairs", 4, "f4", np.float64(2), "float2 a"),
        ("triples", (4, 3), "f4", None, "room of four"),
        ("triples", 4, "f4,f4,f4", None, "room of four"),
        ("points", 4, POINT, None, "align=True"),
        ("points", 4, "f8", None, r"point\* y.* of float64: use a structured dtype"),
        ("points", 32, "u1", None, "structured dtype"),
        ("shift", 4, "f4", np.float64(2), "pair by.* of float64: use a structured dtype"),
        ("choose", 4, "f4", np.int32(1), "y. was given a buffer of float32: use np.int32"),
    ],
)
def test_another_type_is_refused(runtime, kernel, name, shape, dtype, value, message):
    y, own = runtime.array(np.ones(shape, dtype)), kernel(name)
    args = (y,) if value is None else (y, value)
    with pytest.raises(TypeError, match=message):
        run(runtime, own, 1, *args)
    with pytest.raises(yoke.InvalidError, match=message):  # At once, now that it is built.
        runtime.graph().launch(own, 1, *args)
    assert_array_equal(y.get(), np.ones(shape, dtype))


@pytest.mark.parametrize(
    ("name", "before", "value", "after"),
    [
        ("scale", np.float32([3]), np.array(2, ">f4"), [6]),
        ("scale", np.float32([3]), np.float32(2).tobytes(), [6]),
        ("scale", np.array([3], ">f4"), yoke.reinterpret(np.int32(0x40000000)), [6]),
        ("named", np.float32([3]), np.float32(2), [6]),
        ("count", np.uint32([3]), np.int32(2), [5]),
        ("flags", np.array([False]), np.True_, [True]),
        ("pairs", np.complex64([1j]), np.complex64(2 + 3j), [2 + 4j]),
        ("pairs", np.float32([[1, 2]]), np.array((3, 4), PAIR), [[4, 6]]),
        ("triples", np.zeros((2, 4), "f4"), None, [[0, 0, 0, 0], [1, 0, 0, 0]]),
        ("points", np.zeros(2, np.dtype(POINT, align=True)), None, [(0, 0), (0, 2)]),
        ("shift", np.float32([1]), np.array((3, 4), PAIR), [8]),
        ("shift", np.float32([1]), np.complex64(3 + 4j), [8]),
        ("shift", np.float32([1]), np.float32([3, 4]).tobytes(), [8]),
        ("choose", np.int32([0]), np.int32(1), [1]),
        ("anything", np.int16([0]), None, [1]),
    ],
)
def test_what_means_the_same_is_taken(runtime, kernel, name, before, value, after):
    y = runtime.array(before)
    run(runtime, kernel(name), 1, *((y,) if value is None else (y, value)))
    assert y.get().tolist() == after


def test_reinterpreting_is_asked_for(runtime, kernel):
    raw, bits = runtime.array(np.float32([1, 2]).view(np.uint8)), runtime.zeros(2, np.int32)
    graph = runtime.graph()
    graph.launch(kernel("scale"), 1, yoke.reinterpret(raw)[4:], np.float32(3))
    with pytest.raises(TypeError, match="reinterpret"):
        graph.copy(bits, raw)
    graph.copy(bits, yoke.reinterpret(raw))
    graph.run()
    assert_array_equal(bits.get().view(np.float32), [1, 6])


def test_changes_are_checked(runtime, kernel):
    floats, ints, graph = runtime.array([1, 2], "f4"), runtime.zeros(2, "i4"), runtime.graph()
    fill = graph.fill(floats[:1], 3)
    launch = graph.launch(kernel("scale"), 2, floats, np.int32(2))
    with pytest.raises(TypeError, match="float a"):
        graph.plan()
    graph.set_arg(launch, 1, np.float32(2))
    for change in (
        lambda: graph.set_arg(launch, 0, ints),
        lambda: graph.set_arg(launch, 1, np.int32(2)),
        lambda: graph.set_arg(fill, 0, ints),
        lambda: graph.set_arg(fill, 1, np.int32(2)),
        lambda: graph.rebind(floats, ints),
        lambda: graph.swap(ints, floats),
    ):
        with pytest.raises(TypeError, match="int32"):
            change()
    graph.run()
    assert_array_equal(floats.get(), [6, 4])


def test_a_kernel_that_combines_is_checked(runtime, kernel):
    total, graph = yoke.reduce(runtime.zeros(1, "u4"), kernel("add")), runtime.graph()
    graph.launch(kernel("count"), 1, total, np.uint32(1), split=0)
    with pytest.raises(TypeError, match=r"'add'.*int\* total"):
        graph.run()


def test_a_submit_checks_without_waiting_for_the_build(runtime):
    y, graph = runtime.array([1, 2], "f4"), runtime.graph()
    scale = runtime.kernel(SOURCE, "scale", "-DBUILT_ANEW")
    graph.fill(y, 7)
    node = graph.launch(scale, 2, y, np.int32(2))

    async def main():
        submitted = graph.submit()
        assert not submitted.done
        with pytest.raises(TypeError, match="float a"):
            await submitted

    asyncio.run(main())
    assert_array_equal(y.get(), [1, 2])
    graph.set_arg(node, 1, np.float32(2))
    graph.launch(runtime.kernel(SOURCE, "scale"), 1, y, np.float32(3))
    graph.submit()
    assert_array_equal(y.get(), [42, 14])


GRID = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.mark.parametrize("index", [np.s_[1, ::2], np.s_[:, 1], np.s_[::2], np.s_[1:, 1:3]])
def test_gaps_are_refused_or_packed(runtime, kernel, index):
    x, y = runtime.wrap(GRID.copy())[index], runtime.zeros(GRID[index].shape, "f4")
    with pytest.raises(ValueError, match='layout="packed"'):
        run(runtime, kernel("copy"), y.size, x, y)
    run(runtime, kernel("copy"), y.size, yoke.read(x, layout="packed"), y)
    assert_array_equal(y.get(), GRID[index])
    assert_array_equal(runtime.array(GRID[index]).get(), GRID[index])


def test_transposes_are_refused_unless_the_kernel_expects_them(runtime, kernel):
    y, copy = runtime.zeros(12, "f4"), kernel("copy")
    for x in runtime.array(GRID).T, runtime.wrap(GRID.copy().T):
        for layout in None, "packed":
            with pytest.raises(ValueError, match="transposed"):
                run(runtime, copy, 12, yoke.read(x, layout=layout), y)
        with pytest.raises(ValueError, match="transpose"):
            runtime.graph().copy(y, x)
        run(runtime, copy, 12, yoke.read(x, layout="region"), y)
        assert_array_equal(y.get(), GRID.ravel())
    run(runtime, copy, 12, runtime.array(GRID.T), y)
    assert_array_equal(y.get(), GRID.T.ravel())


def test_column_major_arrays_are_not_mixed_with_others(runtime, kernel):
    x, graph = runtime.wrap(np.asfortranarray(GRID)), runtime.graph()
    alike, unlike = (runtime.zeros(GRID.shape, "f4", order) for order in "FC")
    with pytest.raises(ValueError, match="one order"):
        graph.launch(kernel("copy"), 12, x, unlike)
    graph.launch(kernel("copy"), 12, x, alike)
    with pytest.raises(ValueError, match="another order"):
        graph.rebind(alike, unlike)
    graph.run()
    assert_array_equal(alike.get(), GRID)
