import json
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import yoke


def test_a_graph_runs_on_two_devices(runtime, kernels, tmp_path):
    before = runtime.profile().devices
    xs, ys = runtime.wrap(np.arange(8, dtype=np.float32)), runtime.zeros(8, np.float32)
    graph = runtime.graph()
    for device, half in enumerate([np.s_[:4], np.s_[4:]]):
        node = graph.launch(kernels["saxpy"], 4, np.float32(2), yoke.read(xs[half]), ys[half])
        graph.pin(node, 1 - device)
    graph.set_name(graph.host(None, yoke.read(ys)), "fetch")
    graph.after(1, 0)
    with graph.plan() as plan:
        assert [plan.node(node).device for node in range(len(graph))] == [1, 0, "host"]
        assert plan.node(1).start >= plan.node(0).end > 0
        plan.write_dot(tmp_path / "plan.dot")
    graph.run()
    assert_array_equal(ys.get(), 2 * np.arange(8))
    assert "fetch" in (tmp_path / "plan.dot").read_text()
    profile = runtime.profile()
    assert [new.nodes - old.nodes for old, new in zip(before, profile.devices, strict=True)] == [
        1,
        1,
    ]
    assert {each.device for each in profile.kernels if each.name == "saxpy"} == {0, 1}
    profile.write(tmp_path / "trace.json")
    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"]


@pytest.mark.parametrize(
    ("layout", "pitch", "offset", "first"),
    [("region", 5, None, 0), ("packed", 3, None, 0), ("buffer", 5, (2, 1), 12)],
)
def test_layouts(runtime, kernels, layout, pitch, offset, first):
    grid, expected = runtime.zeros((4, 5), np.float32), np.zeros((4, 5))
    expected[1:3, 2:] = first + np.array([[0, 1, 2], [10, 11, 12]])
    graph = runtime.graph()
    tile = yoke.discard(grid[1:3, 2:], layout=layout)
    graph.pin(graph.launch(kernels["number"], (3, 2), tile, np.int32(pitch), offset=offset), 0)
    graph.run()
    assert_array_equal(grid.get(), expected)


def test_local_memory(runtime, kernels):
    xs, graph = runtime.wrap(np.arange(4, dtype=np.float32)), runtime.graph()
    graph.launch(kernels["reverse"], 4, xs, yoke.Local(8), local=2)
    graph.run()
    assert_array_equal(xs.get(), [1, 0, 3, 2])


def test_replay(runtime, kernels):
    first, second = (runtime.array(np.ones(8, np.float32)) for _ in range(2))
    graph = runtime.graph()
    node = graph.launch(kernels["saxpy"], 0, np.float32(0), yoke.read(first), second)
    graph.set_range(node, 4)
    for a in (2, 3):
        graph.set_arg(node, 0, np.float32(a))
        graph.submit()
        graph.swap(first, second)
    assert_array_equal(first.get(), [10] * 4 + [1] * 4)


def test_a_graph_keeps_only_the_buffers_that_it_names(runtime):
    buffers = [runtime.zeros(4) for _ in range(5)]
    graph = runtime.graph()
    graph.fill(buffers[0], 0)
    graph.fill(buffers[1], 0)
    graph.rebind(buffers[0], buffers[1])
    graph.swap(buffers[1], buffers[2])
    graph.set_arg(0, 0, buffers[3])
    graph.set_arg(1, 0, buffers[4])
    watched = [weakref.ref(buffer) for buffer in buffers]
    del buffers
    assert [each() is not None for each in watched] == [False, False, False, True, True]


def test_devices_and_variants(runtime):
    device = runtime.devices[1]
    assert "Portable" in device.platform
    assert yoke.Capability.CPU in device.capabilities
    assert not device.shares_memory
    assert len(device.work_item_sizes) == 3
    source = "kernel void set(global int *x) { *x = VALUE; }"
    variants = [yoke.Variant(source, options=["-D", "VALUE=1"], capabilities=yoke.Capability.GPU)]
    variants.append(yoke.Variant(source, options=["-D", "VALUE=2"], devices=[1]))
    kernel = runtime.kernel(variants, "set")
    assert kernel.info(1).variant == 1
    with pytest.raises(yoke.Error, match="set"):
        kernel.info(0)


def test_errors_carry_the_c_message(runtime, kernels, tmp_path):
    with pytest.raises(yoke.NoDeviceError, match="no-such-card"):
        yoke.Runtime("no-such-card")
    with pytest.raises(yoke.BuildError, match="undeclared identifier 'oops'"):
        runtime.kernel("kernel void bad(global int *x) { *x = oops; }", "bad").build()
    with pytest.raises(yoke.SystemCallError, match="missing"):
        runtime.profile().write(tmp_path / "missing" / "profile.txt")
    graph = runtime.graph()
    graph.launch(kernels["saxpy"], 4, np.float32(1))
    with pytest.raises(yoke.InvalidError, match="saxpy"):
        graph.run()


def test_bad_arguments_leave_the_graph_usable(runtime, kernels):
    xs, graph, saxpy = runtime.zeros(4, np.float32), runtime.graph(), kernels["saxpy"]
    node = graph.host(lambda x: x.fill(1), xs)

    async def coroutine():
        pass

    for error, message, attempt in [
        (TypeError, "np.float32", lambda: graph.launch(saxpy, 4, "2", xs, xs)),
        (TypeError, "runtime.wrap", lambda: graph.launch(saxpy, 4, np.zeros(4))),
        (TypeError, "runtime.wrap", lambda: yoke.read(np.zeros(4))),
        (TypeError, "plain function", lambda: graph.host(coroutine)),
        (TypeError, "only buffers", lambda: graph.host(print, np.int32(1))),
        (ValueError, "negative", lambda: graph.launch(saxpy, -4)),
        (ValueError, "global size", lambda: graph.launch(saxpy, (4, 4), local=2)),
        (ValueError, "keep its form", lambda: graph.set_arg(node, 0, xs[:1])),
        (ValueError, "NUL", lambda: graph.set_name(node, "a\0b")),
        (ValueError, "round-robin", lambda: yoke.Runtime(policy="fastest")),
        (yoke.InvalidError, "bytes", lambda: graph.copy(xs[:1], xs[1:])),
    ]:
        with pytest.raises(error, match=message):
            attempt()
    graph.run()
    assert_array_equal(xs.get(), [1] * 4)


def test_a_host_function_fails_its_node(runtime):
    xs, graph = runtime.wrap(np.zeros(4)), runtime.graph()
    graph.host(lambda _: {}["100%s"], xs)
    with pytest.raises(yoke.HostError, match=r"KeyError\('100%s'\)") as caught:
        graph.run()
    assert isinstance(caught.value.__cause__, KeyError)
    with pytest.raises(yoke.DataLostError):
        xs.get()
    with pytest.raises(yoke.DataLostError):
        xs.close()
