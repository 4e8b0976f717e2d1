import os
import signal
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import yoke
from yoke._events import COMPLETE, UserEvent, set_status
from yoke._interrupt import join_interrupted

PATIENCE = 60


def eventually(condition):
    pause = threading.Event()
    return any(condition() or pause.wait(0.01) for _ in range(100 * PATIENCE))


def press_ctrl_c_soon():
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()


@pytest.mark.parametrize("waiting", ["finish", "read", "write"])
def test_ctrl_c_ends_a_wait_and_not_the_work(runtime, stream, gate, waiting):
    xs = runtime.zeros(10000)
    stream.host(lambda _: gate.wait(), xs)
    stream.fill(xs, 1)
    waits = {
        "finish": stream.finish,
        "read": lambda: stream.read(xs),
        "write": lambda: stream.write(xs, 2),
    }
    press_ctrl_c_soon()
    with pytest.raises(KeyboardInterrupt):
        waits[waiting]()
    gate.set()
    stream.finish()
    assert_array_equal(stream.read(xs), 2 if waiting == "write" else 1)


def test_ctrl_c_in_the_block_cancels_and_loses_nothing(runtime, stream, add, gate):
    y = np.zeros(1, "f")
    xs, ys, held = runtime.array([1], "f"), runtime.wrap(y), runtime.array([1], "f")
    blocker = runtime.graph()
    blocker.host(lambda _: gate.wait(), held)
    blocker.submit()
    add(xs, ys)
    stream.copy(xs, ys)
    assert stream.read(xs) == 1
    add(held, ys)
    threading.Timer(0.2, gate.set).start()
    with pytest.raises(KeyboardInterrupt), stream:
        raise KeyboardInterrupt
    assert eventually(lambda: y == 1)
    assert ys.get() == 1


def test_an_interrupted_read_writes_nothing_later(runtime, stream, gate):
    xs, out = runtime.zeros(4), np.zeros(4)
    stream.host(lambda x: (gate.wait(), x.fill(1)), xs)
    press_ctrl_c_soon()
    with pytest.raises(KeyboardInterrupt):
        stream.read(xs, out)
    out[:] = 7
    gate.set()
    stream.finish()
    assert (out.tolist(), stream.read(xs).tolist()) == ([7] * 4, [1] * 4)


@pytest.mark.parametrize("interruption", ["in the wait", "in the block"])
@pytest.mark.parametrize("is_wrapped", [False, True])
@pytest.mark.parametrize("is_lost", [False, True])
def test_an_interrupted_discard_keeps_the_value(runtime, gate, interruption, is_wrapped, is_lost):
    xs = runtime.wrap(np.zeros(4)) if is_wrapped else runtime.zeros(4)
    stream = runtime.stream()
    stream.host(lambda _: gate.wait(), xs)
    stream.fill(xs, 5)  # Only a device has that.
    if is_lost:
        stream.launch(runtime.opencl_kernel(lambda _: 1 / 0, "fail"), 1, xs)
    press_ctrl_c_soon() if interruption == "in the wait" else gate.set()
    with pytest.raises(KeyboardInterrupt), xs.acquire("discard"):
        raise KeyboardInterrupt
    gate.set()
    if is_lost:
        with pytest.raises(yoke.DataLostError):
            xs.get()
    else:
        assert_array_equal(xs.get(), 5)
    with xs.acquire("discard") as array:
        array[:] = 6
    assert_array_equal(xs.get(), 6)


@pytest.mark.parametrize("waiting", ["get", "acquire", "read"])
def test_an_interrupted_wait_hides_no_refusal(runtime, stream, kernels, waiting):
    xs, graph, gate = runtime.zeros(1, "f"), runtime.graph(), UserEvent(runtime)
    graph.launch(kernels["saxpy"], 1, xs)
    graph.submit(wait_for=[gate])
    waits = {"get": xs.get, "acquire": xs.acquire().__enter__, "read": lambda: stream.read(xs)}
    press_ctrl_c_soon()
    with pytest.raises(KeyboardInterrupt):
        waits[waiting]()
    set_status(gate, COMPLETE)
    join_interrupted()
    with pytest.raises(yoke.DataLostError):
        xs.get()
