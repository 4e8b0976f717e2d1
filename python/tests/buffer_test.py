import copy
import gc
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import yoke


def test_a_wrapped_array_is_not_copied(runtime):
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    with runtime.wrap(x) as xs, xs[1, 1:].acquire() as part:
        assert part.ctypes.data == x[1, 1:].ctypes.data
        assert_array_equal(part, [4, 5])


def test_closing_writes_back(runtime, kernels):
    y = np.ones(4, np.float32)
    with runtime.wrap(y) as ys, runtime.graph() as graph:
        graph.launch(kernels["saxpy"], 4, np.float32(2), yoke.read(runtime.wrap(y + 1)), ys)
        graph.submit()
    assert_array_equal(y, [5] * 4)


def test_an_array_lives_until_its_run_ends_and_no_longer(runtime):
    gate, freed, total = threading.Event(), threading.Event(), []
    x = np.arange(1 << 20)
    weakref.finalize(x, freed.set)
    graph = runtime.graph()
    graph.host(lambda x: (gate.wait(), total.append(x.sum())), yoke.read(runtime.wrap(x)))
    graph.submit()
    del x, graph
    gc.collect()
    assert not freed.is_set()
    gate.set()
    assert freed.wait(60)
    assert total == [(1 << 20) * ((1 << 20) - 1) // 2]


def test_wrapping_again_waits_for_a_dropped_buffer(runtime):
    x = np.zeros(4, np.float32)
    graph = runtime.graph()
    graph.fill(runtime.wrap(x), 3)
    graph.submit()
    del graph
    assert_array_equal(runtime.wrap(x).get(), [3] * 4)


def test_arrays_outlive_a_closed_buffer(runtime):
    kept = []
    with runtime.zeros(1 << 24, np.uint8) as first, runtime.zeros(1 << 24, np.uint8) as second:
        with first.acquire() as data:
            data[-1] = 7
        with runtime.graph() as graph:
            graph.host(kept.append, second)
            graph.run()
    assert (data[-1], kept[0][-1]) == (7, 0)


def test_memory_is_wrapped_once_at_a_time(runtime):
    x = np.zeros(400)
    buffers = [runtime.wrap(x[start : start + 2]) for start in range(0, 400, 2)]
    with pytest.raises(ValueError, match="already wrapped"):
        runtime.wrap(x[7:8])
    buffers[3].close()
    assert runtime.wrap(x[7:8]).shape == (1,)
    with pytest.raises(ValueError, match="already wrapped"):
        runtime.wrap(x[7:9])


@pytest.mark.parametrize(
    ("array", "error", "message"),
    [
        (np.zeros((4, 4))[:, ::2], ValueError, "not contiguous"),
        (np.zeros(4)[::-1], ValueError, "not contiguous"),
        (np.broadcast_to(1.0, 4), ValueError, "not contiguous"),
        (np.array([None]), TypeError, "dtype object"),
        (np.zeros(4, ">f4"), TypeError, "dtype >f4"),
        ([1.0], TypeError, "not a list"),
    ],
)
def test_what_cannot_be_wrapped(runtime, array, error, message):
    with pytest.raises(error, match=message):
        runtime.wrap(array)


def test_a_read_only_array_is_never_written(runtime):
    fixed, other = runtime.wrap(np.frombuffer(bytes(16), np.float32)), runtime.zeros(4, np.float32)
    graph = runtime.graph()
    graph.copy(other, fixed)
    for attempt in (
        lambda: graph.fill(fixed, 1),
        lambda: yoke.read_write(fixed),
        lambda: fixed.acquire("discard"),
        lambda: graph.swap(fixed, other),
        lambda: graph.rebind(other, fixed),
    ):
        with pytest.raises(ValueError, match="read-only"):
            attempt()
    with fixed.acquire() as data:
        assert not data.flags.writeable


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    "index",
    [np.s_[1], np.s_[:, -1], np.s_[1:3, 2:5], np.s_[::2], np.s_[2, 1::3], np.s_[9:], (3, 4)],
)
def test_parts_are_those_of_numpy(runtime, order, index):
    x = np.arange(24, dtype=np.int16).reshape(4, 6).copy(order)
    expected = x.copy()
    with runtime.wrap(x) as xs, runtime.graph() as graph:
        assert_array_equal(xs[index].T.get(), expected[index].T)
        graph.fill(xs[index], -1)
        graph.run()
    expected[index] = -1
    assert_array_equal(x, expected)


def test_parts_that_are_no_region(runtime):
    cube = runtime.zeros((4, 4, 4))
    with pytest.raises(ValueError, match="evenly spaced"):
        cube[:2, :2, :2].get()
    for index in (4, np.s_[::-1], (0, 0, 0, 0)):
        with pytest.raises(IndexError):
            cube[index]


def test_a_buffer_is_not_taken_for_an_array(runtime):
    with pytest.raises(TypeError, match=r"get\(\)"):
        np.sum(runtime.zeros(4))


def test_structured_and_empty_arrays(runtime):
    points = np.array([(1, 2.5)], np.dtype([("tag", "u1"), ("x", "f8")], align=True))
    assert runtime.wrap(points).get().tolist() == [(1, 2.5)]
    assert runtime.wrap(np.zeros((0, 3))).get().shape == (0, 3)
    assert runtime.zeros(0).get().shape == (0,)


def test_closed_handles_refuse_use():
    with yoke.Runtime("portable") as runtime:
        buffer, graph = runtime.zeros(4), runtime.graph()
        with pytest.raises(TypeError, match="cannot be copied"):
            copy.copy(buffer)
    runtime.close()
    for use in (buffer.get, graph.run, runtime.graph):
        with pytest.raises(ValueError, match="is closed"):
            use()


def test_a_copy_that_would_scramble_elements_is_refused(runtime):
    x = np.arange(9.0).reshape(3, 3)
    source, target, graph = runtime.wrap(x.copy()), runtime.zeros((3, 3)), runtime.graph()
    for wrong in target.T, runtime.zeros((3, 3), order="F"), runtime.zeros((3, 3), np.int64):
        with pytest.raises(ValueError, match="cannot convert or transpose"):
            graph.copy(wrong, source)
    graph.copy(target.T, source.T)
    graph.copy(target[:1], source.T[:1])
    graph.run()
    assert_array_equal(target.get(), [x[:, 0], x[1], x[2]])


def test_waiting_for_one_s_own_hold_is_refused(runtime):
    xs, graph = runtime.zeros((2, 2)), runtime.graph()
    graph.fill(xs[:, 0], 1)
    with xs[:, 1].acquire():
        graph.run()
        for attempt in xs.get, lambda: xs[0].set(1):
            with pytest.raises(yoke.InvalidError, match="for ever"):
                attempt()
    with xs[0].acquire("read"):
        assert_array_equal(xs.get(), [[1, 0], [1, 0]])
        run = graph.submit()
        for attempt in graph.run, run.wait:
            with pytest.raises(yoke.InvalidError, match="for ever"):
                attempt()
    run.wait()


def test_an_acquired_array_cannot_be_written_afterwards(runtime):
    with runtime.zeros(2).acquire() as array:
        array[0] = 1
    with pytest.raises(ValueError, match="read-only"):
        array[1] = 1


@pytest.fixture(params=[False, True], ids=["shared", "discrete"])
def either(request):
    with yoke.Runtime("portable", discrete=request.param) as runtime:
        yield runtime


def test_a_view_that_outlives_its_block_is_apart_from_the_buffer(either):
    xs, ys, graph = either.array([1, 2, 3]), either.zeros(3, int), either.graph()
    with xs.acquire() as array:
        array[0], view = 4, array[1:]
    view[0] = 9
    graph.copy(ys, xs)
    graph.fill(xs, 7)
    graph.run()
    assert [own.tolist() for own in (ys.get(), array, view)] == [[4, 2, 3], [4, 9, 3], [9, 3]]


def test_an_acquired_array_can_be_wrapped(either):
    xs, graph = either.array([1, 2, 3]), either.graph()
    with xs.acquire() as array:
        inner = either.wrap(array)
        graph.fill(inner[1:], 5)
        graph.run()
    xs[:1].set(6)
    graph.fill(inner[2:], 8)
    graph.run()
    assert (xs.get().tolist(), inner.get().tolist()) == ([6, 5, 5], [1, 5, 8])
    with inner.acquire() as again, pytest.raises(ValueError, match="already wrapped"):
        either.wrap(again)


def test_closing_inside_the_block_keeps_what_was_written(runtime):
    xs, ys, graph = runtime.zeros(2), runtime.zeros(2), runtime.graph()
    graph.copy(ys, xs)
    with xs.acquire() as array:
        array[:] = 3
        graph.submit()
        xs.close()
    assert_array_equal(ys.get(), 3)


def test_views_that_a_host_function_keeps_are_apart_from_the_buffer(either):
    xs, graph, kept = either.zeros(3), either.graph(), []
    graph.host(lambda x: kept.append(np.add(x, 1, out=x)[1:]), xs)
    graph.fill(xs[1:2], 7)
    graph.run()
    kept[0][1] = 100
    graph.run()
    assert [own.tolist() for own in (*kept, xs.get())] == [[1, 100], [8, 2], [2, 7, 2]]


def test_a_host_function_that_works_in_place_may_keep_only_wrapped_arrays(runtime):
    for buffer in (wrapped := runtime.wrap(np.zeros(2))), runtime.zeros(2):
        graph, kept = runtime.graph(), []
        graph.host(lambda x, kept=kept: kept.append(x if kept else None), yoke.read(buffer))
        graph.run()
        if buffer is wrapped:
            graph.run()
        else:
            with pytest.raises(yoke.HostError, match="keep a copy"):
                graph.run()


def test_a_host_function_s_arguments_may_overlap(runtime):
    xs, graph = runtime.zeros(3), runtime.graph()
    graph.host(lambda a, b: (np.add(a, 1, out=a), np.add(b, 10, out=b)), xs[:2], xs[1:])
    graph.run()
    assert_array_equal(xs.get(), [1, 11, 10])
