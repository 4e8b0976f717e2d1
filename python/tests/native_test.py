"""Python's own numbers, other libraries' arrays, and notebooks."""

import array
import enum
import sys
import types
from xml.etree import ElementTree

import numpy as np
import pytest

import yoke

SOURCE = """kernel void take(global double *out, char a, ulong b, float c, double d) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d;
}
kernel void pair(global float2 *out, float2 a) { *out = a; }"""


@pytest.fixture(scope="module")
def take(runtime):
    return runtime.kernel(SOURCE, "take")


def test_plain_numbers_take_the_parameters_types(runtime, take):
    out = runtime.zeros(4)
    for a in (-128, 127, True):
        take(1, None, out, a, 2**64 - 1, 0.1, 3)
        assert out.get().tolist() == [a, 2.0**64, np.float32(0.1), 3]
    graph = runtime.graph()
    node = graph.launch(take, 1, out, 1, 2, -np.inf, 0.1)
    graph.set_arg(node, 1, 7)
    graph.run()
    assert out.get().tolist() == [7, 2, -np.inf, 0.1]


def test_enumerators_and_the_largest_float_as_it_is_printed_fit(runtime, take):
    out, mode = runtime.zeros(4), enum.IntEnum("Mode", "A B").B
    take(1, None, out, np.int8(0), mode, np.float32(0), np.float64(0))
    assert out.get()[1] == 2
    take(1, None, out, 0, 0, 3.4028235e38, np.nan)
    np.testing.assert_equal(out.get()[2:], [np.finfo(np.float32).max, np.nan])


def test_a_number_does_not_hide_why_the_build_failed(runtime):
    with pytest.raises(yoke.BuildError, match="misspelt"):
        runtime.kernel("kernel void broken(int a) { misspelt; }", "broken")(1, None, 1)


@pytest.mark.parametrize(
    ("numbers", "message"),
    [
        ((128, 0, 0, 0), r"1 \(char a\) was given 128, but that does not fit int8"),
        ((0, -1, 0, 0), "does not fit uint64"),
        ((1.0, 0, 0, 0), "it takes an integer"),
        ((0, 0, 1e39, 0), "does not fit float32"),
        ((0, 0, -3.4028236e38, 0), "does not fit float32"),
        ((0, 0, 0, 10**400), "does not fit float64"),
        ((0, 0, 0), "takes 5 arguments, not 4"),
    ],
)
def test_a_number_that_does_not_fit_is_refused(runtime, take, numbers, message):
    for place in runtime.stream(), runtime.graph():
        with pytest.raises(TypeError, match=message):
            place.launch(take, 1, runtime.zeros(4), *numbers)


def test_a_number_is_neither_a_buffer_nor_a_vector(runtime, take):
    with pytest.raises(TypeError, match="takes no number"):
        take(1, None, 0, 0, 0, 0, 0)
    with pytest.raises((yoke.Error, TypeError), match=r"\b8\b|takes no number"):
        runtime.kernel(SOURCE, "pair")(1, None, runtime.zeros(2, np.float32), 1.0).finish()


class Tensor:
    """It has DLPack and nothing else."""

    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


def test_other_arrays_are_wrapped_in_place_and_copied(runtime, kernels):
    x, y = array.array("f", [1, 2]), np.array([10, 20], np.float32)
    with runtime.wrap(x) as xs, runtime.wrap(Tensor(y)) as ys:
        kernels["saxpy"](2, None, 2, xs, ys).finish()
        kernels["saxpy"](2, None, 1, ys, xs).finish()
    assert (x.tolist(), y.tolist()) == ([13, 26], [12, 24])
    copy = runtime.array(Tensor(y))
    copy[:1].set(Tensor(y[1:]))
    assert np.from_dlpack(copy).tolist() == [24, 24]
    with pytest.raises(BufferError, match="only a copy"):
        np.from_dlpack(copy, copy=False)
    with pytest.raises(TypeError, match="or have DLPack"):
        runtime.wrap(copy)


def test_a_stream_writes_from_other_arrays_and_reads_into_them(runtime, kernels):
    stream, buffer = runtime.stream(), runtime.zeros(2, np.float32)
    stream.write(buffer, Tensor(np.array([1.0, 2.0])))
    stream.read(buffer, plain := array.array("f", [0, 0]))
    stream.read(buffer, Tensor((spaced := np.zeros(4, np.float32))[::2]))
    assert (plain.tolist(), spaced.tolist()) == ([1, 2], [1, 0, 2, 0])
    with pytest.raises(TypeError, match=r"not a Tensor: runtime\.array and runtime\.wrap"):
        stream.launch(kernels["saxpy"], 2, 1, Tensor(spaced), buffer)


def test_other_arrays_are_multiplied_and_factored(one_device):
    blas, a, c = yoke.Blas(one_device), np.diag([2.0, 3.0]), np.zeros((2, 2))
    blas.array_gemm(Tensor(a), memoryview(a), Tensor(c))
    assert c.tolist() == [[4, 0], [0, 9]]
    blas.array_cholesky(Tensor(c))
    assert c.tolist() == a.tolist()


def test_pytorch_may_refuse_a_tensor_that_dlpack_would_get_wrong(runtime, monkeypatch):
    class Negated(Tensor):
        def numpy(self):
            raise RuntimeError("it has the negative bit set")

    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(Tensor=Negated))
    with pytest.raises(RuntimeError, match="negative bit"):
        runtime.array(Negated(np.ones(2)))


def test_plans_and_profiles_draw_themselves(runtime, kernels):
    graph, x = runtime.graph(), runtime.zeros(64, np.float32)
    for _ in range(2):
        graph.launch(kernels["saxpy"], 64, 1, yoke.read(x), runtime.zeros(64, np.float32))
    drawn = ElementTree.fromstring(graph.plan()._repr_svg_())
    assert {"node 0", "node 1", "device 0", "device 1"} <= set(drawn.itertext())
    assert "yoke profile" in runtime.profile()._repr_mimebundle_()["text/plain"]
    with yoke.Runtime("portable", timing="full") as timed:
        (stream := timed.stream()).fill(timed.zeros(4), 1)
        stream.finish()
        assert "fill" in timed.profile()._repr_mimebundle_(include=None)["image/svg+xml"]


def test_a_buffer_shows_its_public_type(runtime):
    buffer = runtime.zeros((2, 3))
    assert repr([buffer, buffer[0]]) == "[<yoke.Buffer float64 (2, 3)>, <yoke.View float64 (3,)>]"
