"""A program may touch a wrapped array between runs, on any device."""

import itertools
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import yoke
from yoke._regions import select

PATIENCE = 60


@pytest.fixture
def adder(runtime, kernels):
    """Gives a graph for y += x."""

    def make(xs, ys):
        graph = runtime.graph()
        graph.launch(kernels["saxpy"], ys.size, np.float32(1), yoke.read(xs), ys)
        return graph

    return make


def arrays(runtime, size=4):
    x, y = np.ones(size, np.float32), np.zeros(size, np.float32)
    return x, y, runtime.wrap(x), runtime.wrap(y)


@pytest.mark.parametrize("ending", ["run", "wait", "get", "a later run"])
def test_the_script_reads_and_writes_between_runs(runtime, adder, ending):
    x, y, xs, ys = arrays(runtime)
    graph = adder(xs, ys)
    for step in range(50):
        x[:], y[:] = step, 100
        if ending == "a later run":
            graph.submit()
        if ending == "wait":
            graph.submit().wait()
        elif ending == "get":
            graph.submit()
            ys.get()
        else:
            graph.run()
        assert_array_equal(y, 100 + step * (1 + (ending == "a later run")))
    y[:] = -1
    ys.close()
    assert_array_equal(y, -1)


def test_swapped_arrays_come_home(runtime, adder):
    x, y, xs, ys = arrays(runtime)
    graph = adder(xs, ys)
    for _ in range(4):
        graph.run()
        graph.swap(xs, ys)
    assert (x[0], y[0]) == (5, 3)


def test_a_read_only_view_follows_its_base(runtime, adder):
    x, total = np.ones(4, np.float32), runtime.zeros(4, np.float32)
    graph = adder(runtime.wrap(np.broadcast_to(x, 4)), total)
    graph.pin(0, 0)
    graph.run()
    x[:] = 10
    graph.run()
    assert_array_equal(total.get(), 11)


def test_allocated_buffers_and_constant_bytes_stay_on_the_device(runtime, adder):
    ys = runtime.array([1, 2], np.float32)
    graph = adder(runtime.wrap(np.frombuffer(np.float32([3, 4]).tobytes(), np.float32)), ys)
    graph.pin(0, 0)
    graph.run()
    before = runtime.profile().devices[0]
    graph.run()
    after = runtime.profile().devices[0]
    assert (after.bytes_in, after.bytes_out) == (before.bytes_in, before.bytes_out)
    ys[1:].set(0)
    graph.run()
    assert_array_equal(ys.get(), [10, 4])


def test_a_run_may_read_what_the_script_holds(runtime, adder):
    x, y, xs, ys = arrays(runtime)
    graph = adder(xs, ys)
    graph.pin(0, 0)
    graph.run()
    x[:2] = 10
    with xs[:2].acquire("read"):
        for _ in range(2):
            x[2:] += 1
            graph.submit().wait(PATIENCE)
    assert_array_equal(y, [21, 21, 6, 6])


def test_readers_do_not_wait_for_each_other(runtime, adder):
    x, y, xs, ys = arrays(runtime)
    graph, slow, gate = adder(xs, ys), runtime.graph(), threading.Event()
    graph.pin(0, 0)
    graph.run()
    x[:] = 10
    slow.host(lambda _: gate.wait(), yoke.read(xs[:3]))
    slow.submit()
    try:
        for _ in range(2):
            x[3] += 1
            graph.submit().wait(PATIENCE)
    finally:
        gate.set()
    assert_array_equal(y, [21, 21, 21, 24])


def test_a_failure_spares_the_other_results(runtime, kernels):
    _, y, xs, ys = arrays(runtime)
    graph, mending = runtime.graph(), runtime.graph()
    graph.host(lambda _: 1 / 0, ys[:2])
    graph.fill(ys[:2], 9)
    graph.after(1, 0)
    graph.fill(ys[2:], 5)
    with pytest.raises(yoke.HostError):
        graph.run()
    assert_array_equal(y[2:], 5)
    y[3] = 7
    mending.fill(ys[:2], 1)
    mending.launch(kernels["saxpy"], 4, np.float32(1), yoke.read(xs), ys)
    mending.run()
    assert_array_equal(y, [2, 2, 6, 8])


def test_selected_regions_have_exactly_the_right_bytes():
    random = np.random.default_rng(3)

    def some_regions():
        fields = random.integers([0, 1, 1, 0], [30, 6, 5, 4], (random.integers(4), 4)).tolist()
        return [(offset, size, rows, size + gap) for offset, size, rows, gap in fields]

    def bytes_of(regions):
        return [
            offset + row * pitch + column
            for offset, size, rows, pitch in regions
            for row in range(rows)
            for column in range(size)
        ]

    for _ in range(500):
        wanted, unwanted, cuts = some_regions(), some_regions(), some_regions()
        chosen, cut = set(bytes_of(wanted)) - set(bytes_of(unwanted)), set(bytes_of(cuts))
        outside, inside = select(wanted, unwanted, cuts)
        assert bytes_of(outside) == sorted(chosen - cut)
        assert sorted(bytes_of(inside)) == sorted(chosen & cut)
        for piece, region in itertools.product(inside, cuts):
            assert len({place in bytes_of([region]) for place in bytes_of([piece])}) == 1
