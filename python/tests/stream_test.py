import asyncio
import ctypes
import gc
import os
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import yoke
from yoke._marker import MAX_STRETCH

PATIENCE = 60
ONE = np.float32(1)
SOURCE = """
typedef struct { char tag; int value; } pair;
kernel void put(global int *out, uint number, pair given) { out[0] = number; out[1] = given.value; }
"""
PAIR = np.dtype([("tag", "i1"), ("value", "i4")], align=True)


def eventually(condition):
    pause = threading.Event()
    return any(condition() or pause.wait(0.01) for _ in range(100 * PATIENCE))


def test_each_operation_runs_once_and_in_order(runtime, stream, add):
    xs, ys, zs = (runtime.zeros(4, np.float32) for _ in range(3))
    stream.write(xs, [1, 2, 3, 4])
    stream.fill(ys, 10)
    for step in range(4):
        add(xs, ys, np.float32(step))
        assert stream.read(ys[0]) == 10 + sum(range(step + 1))
    stream.copy(zs, ys)
    stream.host(lambda z: np.negative(z, out=z), zs[2:])
    assert_array_equal(stream.read(zs), [16, 22, -28, -34])


def test_launches_of_one_form_take_their_own_buffers_and_ranges(runtime, stream, kernels):
    ones, grids = runtime.array(np.ones(4, "f")), [runtime.zeros((3, 4), "f") for _ in range(2)]
    expected, random, mutable = np.zeros((2, 3, 4)), np.random.default_rng(1), [0]
    for step in range(200):
        which, row, start, count = random.integers([0, 0, 0, 1], [2, 3, 2, 4]).tolist()
        mutable[0] = count
        size = [count, (count,), mutable, mutable, np.array([count])][random.integers(5)]
        args = np.float32(step), yoke.read(ones), grids[which][row]
        stream.launch(kernels["saxpy"], size, *args, offset=start)
        expected[which, row, start : start + count] += step
    assert_array_equal([stream.read(grid) for grid in grids], expected)


def test_arguments_are_checked_at_each_launch(runtime, stream):
    put, out, pair = runtime.kernel(SOURCE, "put"), runtime.zeros(2, "i4"), np.array((1, 7), PAIR)
    packed = np.array((1, 7), [("tag", "i1"), ("value", "i4")])
    for number in range(3):  # The first time, the kernel has not been built.
        for error, args in [
            (yoke.MismatchError, (runtime.zeros(2, "f"), np.int32(1), pair)),
            (yoke.MismatchError, (out, ONE, pair)),
            (yoke.MismatchError, (out, np.int32(-1), pair)),
            (yoke.MismatchError, (out, np.int32(1), packed)),
            (yoke.MismatchError, (out, 1.5, pair)),
            (TypeError, (out, np.ones(1, "i4"), pair)),
            (ValueError, (runtime.zeros(4, "i4")[::2], np.int32(1), pair)),
        ]:
            with pytest.raises(error):
                stream.launch(put, 1, *args)
        pair["value"] += 1
        for values in (np.int32(number), pair), (np.uint32(number).tobytes(), pair[()]):
            stream.fill(out, -1)
            stream.launch(put, 1, out, *values)
            assert_array_equal(stream.read(out), [number, 8 + number])


def test_local_memory_and_split_launches(runtime, stream, kernels):
    xs, ys = runtime.array(range(4), "f"), runtime.zeros(4, "f")
    for group in 2, 4, 2:
        stream.launch(kernels["reverse"], 4, xs, yoke.Local(4 * group), local=group)
        args = yoke.read(xs, yoke.Slices()), yoke.read_write(ys, yoke.Slices())
        stream.launch(kernels["saxpy"], 4, ONE, *args, split=0)
    assert_array_equal(stream.read(ys), np.sum([[1, 0, 3, 2], [2, 3, 0, 1], [3, 2, 1, 0]], 0))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("side", [6, 200])
def test_reads_and_writes_follow_numpy(runtime, stream, order, side):
    expected = np.arange(side * side, dtype="i4").reshape(side, side)
    grid = runtime.array(expected, order=order)
    parts = [np.s_[:], np.s_[1:, 2:], np.s_[2], np.s_[:, 3], np.s_[1, 1], np.s_[2:2]]
    for part, flip in ((part, flip) for part in parts for flip in (False, True)):
        view, array = (grid.T[part], expected.T) if flip else (grid[part], expected)
        values = np.array(array[part] * 3 % 1001)
        array[part] = values
        stream.write(view, values)
        values[...] = -1  # The stream has a copy.
        assert_array_equal(stream.read(view), array[part], strict=True)
        for out in values, values.copy("F"), np.zeros((*view.shape, 2), "i4")[..., 0]:
            assert stream.read(view, out=out) is out
            assert_array_equal(out, array[part])
    assert_array_equal(grid.get(), expected)


def test_a_call_that_raises_leaves_the_stream_usable(runtime, one_device, stream, add):
    xs, ys, closed = runtime.array([1], "f"), runtime.zeros(1, "f"), runtime.zeros(1, "f")
    temporary, constant = runtime.zeros(1, "f", temporary=True), np.broadcast_to(ONE, 1)
    closed.close()
    calls = [
        lambda: add(temporary, ys),
        lambda: add(one_device.zeros(1, "f"), ys),
        lambda: add(closed, ys),
        lambda: stream.copy(ys, ys),
        lambda: stream.fill(temporary, 1),
        lambda: stream.host(print, temporary),
        lambda: stream.write(ys, [1, 2]),
        lambda: stream.write(runtime.wrap(constant), 1),
        lambda: stream.read(temporary),
        lambda: stream.read(constant),
        lambda: stream.read(ys, out=constant),
        lambda: stream.read(ys, out=np.zeros(1)),
        lambda: stream.read(ys, out=np.zeros(2, "f")),
    ]
    for call in calls:
        with pytest.raises((ValueError, TypeError)):
            call()
        add(xs, ys)
    assert stream.read(ys) == len(calls)


def test_threads_share_a_stream_and_keep_their_errors(runtime, stream, add):
    xs, temporary = runtime.array([1], "f"), runtime.zeros(1, "f", temporary=True)

    def work(number):
        ys = runtime.zeros(1, "f")
        for _ in range(300):
            add(xs, ys, np.float32(number))
            if number % 2:
                with pytest.raises(yoke.InvalidError, match="temporary"):
                    add(temporary, ys)
            else:
                stream.host(lambda y: np.add(y, 1, out=y), ys)
        stream.finish()
        return stream.read(ys)[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [300, 300, 900, 900]


@pytest.mark.parametrize("later", [0, 600])
def test_a_host_functions_exception_comes_back_once(runtime, stream, later):
    xs, ys = runtime.zeros(1), runtime.zeros(1)
    stream.host(lambda _: 1 / 0, xs)
    for _ in range(later):
        stream.host(print, xs)
    stream.fill(ys, 2)
    with pytest.raises(yoke.DataLostError, match="ZeroDivisionError"):
        stream.read(xs)
    with pytest.raises(yoke.HostError) as caught:
        stream.finish()
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    stream.write(xs, 1)
    stream.finish()
    assert (stream.read(xs), stream.read(ys)) == (1, 2)


def test_a_build_error_comes_at_the_end_of_the_block(runtime):
    xs = runtime.array([5], "i4")
    with pytest.raises(yoke.BuildError), runtime.stream() as stream:
        stream.launch(runtime.kernel("kernel void k(global int *x) { oops }", "k"), 1, xs)
    assert (stream.closed, xs.get()) == (True, 5)


def test_a_marker_is_a_run(runtime, stream, gate):
    xs, ys, ended = runtime.zeros(1), runtime.zeros(1), threading.Event()
    stream.host(lambda x: (gate.wait(), x.fill(1)), xs)
    marker = stream.mark()
    marker.add_done_callback(lambda run: (run.wait(), ended.set()))
    stream.fill(ys, 2)
    assert stream.read(ys) == 2  # Neither waits for the function.
    with pytest.raises(TimeoutError):
        marker.wait(0.01)
    assert not ended.is_set()

    async def main():
        asyncio.get_running_loop().call_later(0.01, gate.set)
        await stream.mark()

    asyncio.run(main())
    assert (marker.done, ended.wait(PATIENCE), xs.get()) == (True, True, 1)


def test_waiting_for_ones_own_hold_is_an_error(runtime, stream, add):
    xs, ys = runtime.array([1], "f"), runtime.zeros(1, "f")
    add(xs, ys)
    with xs.acquire() as x:
        add(xs, ys)
        for wait in stream.finish, stream.finish, lambda: stream.read(xs):
            with pytest.raises(yoke.InvalidError, match="for ever"):
                wait()
        x[:] = 10
    assert stream.read(ys) == 11


@pytest.mark.parametrize("ending", ["finish", "an earlier marker", "read", "get", "a run"])
def test_wrapped_arrays_may_be_touched_between_waits(runtime, stream, add, ending):
    x, y = np.ones(4, "f"), np.zeros(4, "f")
    xs, ys, zs, graph = runtime.wrap(x), runtime.wrap(y), runtime.zeros(4, "f"), runtime.graph()
    total = runtime.zeros(4, "f")
    graph.host(None, yoke.read(total))
    for step in range(30):
        x[:] = step
        if ending in ("finish", "an earlier marker"):
            y[:] = 100
            add(xs, ys)
            add(xs, ys)
            if ending != "finish":
                stream.mark()
            stream.finish()
            assert_array_equal(y, 100 + 2 * step)
        else:
            stream.fill(zs, 0)
            add(xs, zs)
            add(zs, total)
            {"read": lambda: stream.read(total), "get": total.get, "a run": graph.run}[ending]()
    assert_array_equal(total.get(), sum(range(30)) * (ending in ("read", "get", "a run")))


def test_wrapped_arrays_stay_on_the_device_between_markers(one_device):
    y = np.zeros(1000, "f")
    ys, ones = one_device.wrap(y), one_device.array(np.ones(1000, "f"))
    with one_device.stream() as stream:
        before = one_device.profile().devices[0].bytes_out
        for _ in range(20):
            stream.copy(ys, ones)
    assert one_device.profile().devices[0].bytes_out - before == y.nbytes
    assert_array_equal(y, 1)


def test_many_parts_of_a_wrapped_array_come_home(runtime, stream):
    y = np.zeros(700)
    ys = runtime.wrap(y)
    for index in range(len(y)):
        stream.fill(ys[index], index)
    stream.finish()
    assert_array_equal(y, range(len(y)))


def test_a_refusal_keeps_no_earlier_result_from_its_array(runtime, stream, kernels, add):
    y = np.zeros(1, "f")
    xs, ys = runtime.array([1], "f"), runtime.wrap(y)
    add(xs, ys)
    stream.launch(kernels["saxpy"], 1, ys)
    with pytest.raises(yoke.InvalidError):
        stream.finish()
    assert y == 1
    y[:] = 10
    add(xs, ys)
    stream.finish()
    assert y == 11


def test_a_recording_runs_and_can_be_run_again(runtime, stream, add):
    y = np.zeros(2, "f")
    xs, ys, grid = runtime.zeros(2, "f"), runtime.wrap(y), runtime.zeros((2, 2), "f")
    stream.fill(ys, 1)
    with stream.record() as graph:
        stream.write(grid.T, [[1, 2], [3, 4]])
        stream.copy(xs, grid[0])
        add(xs, ys)
        with pytest.raises(yoke.InvalidError):
            stream.copy(xs, xs)
        with pytest.raises(yoke.InvalidError, match="already"), stream.record():
            pass
        stream.host(lambda own: np.add(own, 100, out=own), ys)
        assert_array_equal(stream.read(ys), [102, 104])
        stream.fill(grid, 0)
    stream.fill(xs, 0)
    stream.finish()
    assert len(graph) == 5
    graph.set_arg(2, 0, np.float32(2))
    graph.run()
    assert_array_equal(y, [204, 210])


def test_nothing_is_kept_longer_than_it_is_needed(runtime, stream, add, gate):
    def function(_):
        gate.wait()

    x, xs, ys = np.ones(1, "f"), runtime.zeros(1, "f"), runtime.zeros(1, "f")
    add(xs, ys)
    add(runtime.wrap(x), ys)
    stream.read(xs)
    stream.host(function, ys)
    watched = [weakref.ref(each) for each in (x, xs, xs._counted, ys._counted, function)]
    del x, xs, ys, function
    assert [each() is None for each in watched[1:]] == [True, True, False, False]
    gate.set()
    assert eventually(lambda: not any(each() is not None for each in watched))  # With no marker.


def test_a_dropped_stream_goes_on_and_lets_go(runtime, kernels, gate):
    def skipped(_):
        raise AssertionError

    x, total, lost = np.ones(1, "f"), runtime.zeros(1, "f"), runtime.zeros(1)
    xs, dropped, calls = runtime.wrap(x), runtime.stream(), []
    dropped.host(lambda _: (gate.wait(), 1 / 0), lost)
    dropped.host(skipped, lost)
    dropped.launch(kernels["saxpy"], 1, ONE, yoke.read(xs), total)
    watched = weakref.ref(dropped), weakref.ref(skipped)
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    del dropped, skipped
    sys.setprofile(None)
    assert (watched[0](), calls) == (None, [])  # A finalizer in Python could swallow Ctrl-C.
    gate.set()
    assert eventually(lambda: gc.collect() * 0 or watched[1]() is None)
    assert total.get() == 1


def test_a_host_function_may_use_a_stream_that_is_far_ahead(runtime, stream, add):
    xs, ys, zs = runtime.array([1], "f"), runtime.zeros(1, "f"), runtime.zeros(1, "f")
    stream.host(lambda _: (threading.Event().wait(0.1), add(xs, zs), stream.fill(zs, 7)), ys)
    for _ in range(3000):
        add(xs, ys)
    assert (stream.read(ys), stream.read(zs)) == (3000, 7)


@pytest.mark.parametrize("ending", ["", "del stream"])
def test_exit_waits_for_a_stream(start_script, ending):
    script = start_script(f"""
        import time
        xs, ys, stream = runtime.zeros(1), runtime.array([3]), runtime.stream()
        stream.host(lambda _: (time.sleep(0.2), print(ys.get())), xs)
        {ending}
    """)
    assert (script.communicate(timeout=PATIENCE), script.returncode) == (("[3]\n", ""), 0)


def test_a_child_of_fork_cannot_use_a_stream(start_script):
    script = start_script("""
        import os, signal
        xs, stream = runtime.zeros(1), runtime.stream()
        if os.fork() == 0:
            signal.alarm(30)
            calls = lambda: stream.fill(xs, 1), lambda: stream.read(xs), stream.finish, stream.close
            for call in calls:
                try:
                    print(call())
                except yoke.SystemCallError as error:
                    print("fork" in str(error))
            os._exit(0)
        os.wait()
    """)
    assert script.communicate(timeout=PATIENCE)[0].split() == ["True"] * 3 + ["None"]


def test_memory_stays_flat_with_no_waits(start_script):
    count = 2_000_000 if os.environ.get("YOKE_TEST_LONG") == "1" else 40_000
    script = start_script(f"""
        import resource, sys
        source = "kernel void k(global int *x, int a) {{ x[0] += a; }}"
        kernel, stream = runtime.kernel(source, "k"), runtime.stream()
        xs, ws = runtime.zeros(1, "i4"), runtime.wrap(np.zeros(1, "i4"))
        def measure():
            for step in range({count}):
                stream.launch(kernel, 1, xs if step < {count} / 2 else ws, np.int32(1))
                if step % 100 == 0:
                    stream.host(lambda _: None, xs)
            xs.get()
            return sys.getallocatedblocks(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(*np.subtract(measure(), measure()) * -1, xs.get()[0])
    """)
    blocks, kibibytes, total = map(int, script.communicate(timeout=10 * PATIENCE)[0].split())
    assert total == count
    assert blocks < 2000
    assert kibibytes < 8000


def test_the_comparison_runs(start_script):
    path = Path(__file__).parents[1] / "examples/compare_launches.py"
    script = start_script(f"""
        import subprocess, sys
        options = "--devices portable --rounds 1 --launches 20".split()
        subprocess.run([sys.executable, {str(path)!r}, *options], check=True)
    """)
    output, _ = script.communicate(timeout=5 * PATIENCE)
    assert (script.returncode, output.count("Yoke")) == (0, 2)


def test_a_kernel_of_opencl_calls_outlives_its_handle(runtime, stream, gate):
    xs = runtime.zeros(1)
    stream.host(lambda _: gate.wait(), xs)
    stream.launch(runtime.opencl_kernel(lambda _: {}["missing"], "own"), 1, xs)
    gc.collect()
    gate.set()
    with pytest.raises(yoke.HostError) as caught:
        stream.finish()
    assert isinstance(caught.value.__cause__, KeyError)


def test_a_marker_of_the_packages_own_hides_no_error(runtime, stream):
    xs, ys, zs = (runtime.zeros(1) for _ in range(3))
    stream.host(lambda _: 1 / 0, xs)
    marker, wrapped = stream.mark(), runtime.wrap(np.zeros(600))
    for index in range(600):
        stream.fill(wrapped[index], 1)
    with pytest.raises(yoke.HostError, match="ZeroDivisionError"):
        marker.wait()
    stream.host(lambda _: {}["later"], ys)
    for index in range(600):
        stream.copy(zs, wrapped[index : index + 1])
    with pytest.raises(yoke.HostError, match="later"):
        stream.finish()
    stream.finish()


def test_repeated_launches_tell_wrapped_arrays_and_their_parts_apart(runtime, stream, add):
    ones, grids = runtime.array([1], "f"), np.zeros((2, 3, 1), "f")
    buffers = [runtime.wrap(grid) for grid in grids]
    for start in 0, 10, 20:
        grids[...] = start
        for _ in range(3):
            for row in (buffer[index] for buffer in buffers for index in range(3)):
                add(ones, row)
        stream.finish()
        assert_array_equal(grids, start + 3)


def test_a_stream_in_a_cycle_of_garbage_is_marked_before_it_is_released(start_script):
    script = start_script(
        """
        import gc
        xs = runtime.zeros(1)
        for step in range(20):
            cycle = [runtime.stream()]
            cycle.append(cycle)
            cycle[0].fill(xs, step)
            del cycle
            gc.collect()
        print(xs.get())
        """,
        MALLOC_PERTURB_="165",
    )
    assert (script.communicate(timeout=PATIENCE), script.returncode) == (("[19.]\n", ""), 0)


def test_a_marker_waits_for_a_followed_run_and_its_write_back(runtime, stream, kernels):
    y, opened = np.zeros(4, np.float32), threading.Event()
    xs, ys = runtime.array([1, 2, 3, 4], np.float32), runtime.wrap(y)
    graph = runtime.graph()
    graph.host(lambda _: opened.wait(PATIENCE), xs)
    graph.launch(kernels["saxpy"], 4, ONE, yoke.read(xs), ys)
    stream.follow(graph.submit())
    marker = stream.mark()
    with pytest.raises(TimeoutError):
        marker.wait(0.02)
    opened.set()
    marker.wait(PATIENCE)
    assert_array_equal(y, [1, 2, 3, 4])


def test_a_marker_raises_the_failure_of_a_followed_run(runtime, stream):
    graph = runtime.graph()
    graph.host(lambda: 1 / 0)
    stream.follow(graph.submit())
    with pytest.raises(yoke.HostError) as raised:
        stream.finish()
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    with pytest.raises(TypeError, match="expected a run"):
        stream.follow(graph)


def test_a_marker_has_the_times_of_all_the_timed_operations(runtime, stream):
    moments, array = [], runtime.wrap(np.zeros(2 * MAX_STRETCH))
    before = time.monotonic_ns()
    stream.time()
    stream.host(lambda _: moments.append(time.monotonic_ns()), array)
    for index in range(array.size):  # Without timing, this many would add a marker.
        stream.write(array[index], 1)
    stream.host(lambda _: moments.append(time.monotonic_ns()), array)
    start, end = stream.mark().times()
    assert before <= start <= moments[0] < moments[1] <= end <= time.monotonic_ns()
    assert len(set(stream.mark().times())) == 1
    with pytest.raises(yoke.InvalidError, match="only a marker"):
        runtime.graph().submit().times()


def test_a_host_node_brings_a_pageable_buffer_to_its_address(runtime, stream, add):
    ys = runtime.array([10, 20], np.float32, pageable=True)
    add(runtime.array([1, 2], np.float32), ys)
    stream.host(None, yoke.read(ys))
    stream.finish()
    assert list((ctypes.c_float * 2).from_address(ys.address)) == [11, 22]
    assert runtime.zeros(1, temporary=True).address is None
