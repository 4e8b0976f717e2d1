"""A run that changes nothing loses nothing, and does not pass unnoticed."""

import asyncio
import contextlib
import os
import signal
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import yoke

SOURCE = "kernel void add(global int *x, int n) { x[get_global_id(0)] += n; }"


@pytest.fixture(scope="module")
def add(runtime):
    kernel = runtime.kernel(SOURCE, "add")
    kernel.build()
    return kernel


@pytest.fixture(params=["wrap", "array"])
def xs(request, runtime, add):
    """Two ones, of which a device has a copy."""
    with getattr(runtime, request.param)(np.zeros(2, np.int32)) as buffer:
        graph_of(runtime, add, buffer, np.int32(1)).run()
        yield buffer


def graph_of(runtime, kernel, *args):
    graph = runtime.graph()
    graph.launch(kernel, 2, *args)
    return graph


def expect_intact(runtime, add, xs):
    graph_of(runtime, add, xs, np.int32(2)).submit().wait(60)
    assert_array_equal(xs.get(), 3)


@pytest.mark.parametrize("asking", ["get", "run"])
def test_an_unasked_refusal_reaches_what_reads_its_outputs(runtime, add, xs, asking):
    graph_of(runtime, add, xs).submit()
    with pytest.raises(yoke.DataLostError, match="add"):
        xs.get() if asking == "get" else graph_of(runtime, add, xs, np.int32(5)).run()
    expect_intact(runtime, add, xs)


def test_a_refusal_that_was_raised_is_not_raised_again(runtime, add, xs):
    with pytest.raises(yoke.InvalidError):
        graph_of(runtime, add, xs).run()
    expect_intact(runtime, add, xs)


def test_an_unasked_mismatch_names_the_parameter(runtime, add, xs):
    graph_of(runtime, runtime.kernel(SOURCE, "add", "-DANEW"), xs, np.float32(1)).submit()
    with pytest.raises(yoke.DataLostError, match="int n"):
        xs.get()
    expect_intact(runtime, add, xs)


def test_a_mismatch_that_was_raised_is_not_blamed_for_a_later_loss(runtime, add, xs):
    kernel = runtime.kernel(SOURCE, "add", "-DAGAIN")
    with pytest.raises(yoke.MismatchError):
        graph_of(runtime, kernel, xs, np.float32(1)).submit().wait()
    graph_of(runtime, add, xs).submit()
    with pytest.raises(yoke.DataLostError) as loss:
        xs.get()
    assert "int n" not in str(loss.value)
    expect_intact(runtime, add, xs)


@pytest.mark.parametrize("closing", ["buffer", "runtime", "runtime, after dropping the buffer"])
def test_an_unasked_refusal_reaches_the_close(closing):
    with yoke.Runtime("portable") as runtime:
        xs = runtime.wrap(np.zeros(2, np.int32))
        graph_of(runtime, runtime.kernel("oops", "add"), xs).submit()
        close = xs.close if closing == "buffer" else runtime.close
        if "dropping" in closing:
            del xs
        with pytest.raises(yoke.DataLostError, match="oops"):
            close()


@contextlib.contextmanager
def held_up(runtime, xs):
    """Runs that write the buffer cannot start meanwhile."""
    gate, graph = threading.Event(), runtime.graph()
    graph.host(lambda _: gate.wait(), yoke.read(xs))
    graph.submit()
    try:
        yield
    finally:
        gate.set()


def test_ctrl_c_before_the_start_loses_nothing(runtime, add, xs):
    with held_up(runtime, xs):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            graph_of(runtime, add, xs, np.int32(5)).run()
    expect_intact(runtime, add, xs)


def test_cancelling_the_task_before_the_start_loses_nothing(runtime, add, xs):
    async def main():
        await asyncio.wait_for(graph_of(runtime, add, xs, np.int32(5)).submit(), 0.1)

    with held_up(runtime, xs), pytest.raises(asyncio.TimeoutError):
        asyncio.run(main())
    expect_intact(runtime, add, xs)


def test_a_timeout_says_what_the_run_waits_for(runtime, add, xs):
    with xs.acquire():
        run = graph_of(runtime, add, xs, np.int32(0)).submit()
        with pytest.raises(TimeoutError, match="waits for"):
            run.wait(0.05)
    run.wait()
