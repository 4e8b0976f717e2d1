import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_array_equal

import yoke


def test_a_run_waits_for_one_event_and_signals_another(runtime):
    platform = next(each for each in cl.get_platforms() if "Portable" in each.name)
    context = cl.Context(platform.get_devices())
    start, end = cl.UserEvent(context), cl.UserEvent(context)
    ran, graph = [], runtime.graph()
    graph.host(lambda: ran.append(True))
    run = graph.submit(wait_for=[start], signal=end)
    with pytest.raises(TimeoutError):
        run.wait(0.05)
    start.set_status(cl.command_execution_status.COMPLETE)
    end.wait()
    assert ran


def test_a_kernel_may_be_pyopencl_calls(runtime):
    devices = set()

    def fill(call):
        target, pattern = call.args
        queue = cl.CommandQueue.from_int_ptr(call.queue)
        memory = cl.Buffer.from_int_ptr(target.memory)
        cl.enqueue_fill_buffer(queue, memory, pattern, target.offset, 4 * call.global_size[0])
        devices.add(call.device)

    xs, graph = runtime.zeros((2, 3), np.int32), runtime.graph()
    for row in range(2):
        kernel = runtime.opencl_kernel(fill, "fill")
        graph.launch(kernel, 3, yoke.discard(xs[row]), np.int32(row + 1))
    graph.run()
    assert_array_equal(xs.get(), [[1] * 3, [2] * 3])
    assert devices == {0, 1}


def test_the_signal_comes_after_a_wrapped_array_is_written(runtime):
    platform = next(each for each in cl.get_platforms() if "Portable" in each.name)
    end, x, graph = (
        cl.UserEvent(cl.Context(platform.get_devices())),
        np.zeros(1 << 22),
        runtime.graph(),
    )
    graph.fill(runtime.wrap(x), 1)
    run = graph.submit(signal=end)
    end.wait()
    assert x[-1] == 1
    run.wait()
    with pytest.raises(yoke.InvalidError, match="signal"):
        graph.submit(signal=end).wait()
