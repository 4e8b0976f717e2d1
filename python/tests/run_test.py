import asyncio
import os
import signal
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import yoke


@pytest.fixture
def gated(runtime):
    """A graph that waits for an event and then sets a buffer to 1."""
    gate, buffer, graph = threading.Event(), runtime.zeros(1), runtime.graph()
    graph.host(lambda _: gate.wait(), buffer)
    graph.host(lambda array: array.fill(1), buffer)
    yield gate, buffer, graph
    gate.set()


def press_ctrl_c_soon():
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()


def test_a_wait_can_time_out(gated):
    gate, buffer, graph = gated
    run = graph.submit()
    with pytest.raises(TimeoutError):
        run.wait(0.01)
    assert not run.done
    gate.set()
    run.wait()
    assert run.done
    assert buffer.get() == 1


def test_await_leaves_the_loop_running(gated):
    gate, buffer, graph = gated

    async def main():
        asyncio.get_running_loop().call_later(0.01, gate.set)
        await asyncio.gather(graph.submit(), graph.submit())

    asyncio.run(main())
    assert buffer.get() == 1


def test_cancelling_the_task_cancels_the_run(gated):
    gate, _, graph = gated
    run = graph.submit()

    async def main(timeout):
        await asyncio.wait_for(run, timeout)

    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(main(0.2))
    threading.Timer(0.2, gate.set).start()
    with pytest.raises(yoke.CancelledError):
        asyncio.run(main(None))


@pytest.mark.parametrize("waiting", ["wait", "acquire"])
def test_ctrl_c_ends_a_wait_and_not_the_run(gated, waiting):
    gate, buffer, graph = gated
    run = graph.submit()
    press_ctrl_c_soon()
    with pytest.raises(KeyboardInterrupt):
        run.wait() if waiting == "wait" else buffer.get()
    gate.set()
    run.wait()
    graph.submit().wait(60)  # The interrupted acquire holds nothing.
    assert buffer.get() == 1


def test_ctrl_c_does_not_leave_a_set_half_done(runtime, gated):
    gate, buffer, graph = gated
    other, values = runtime.zeros(1), np.array([9.0])
    graph.fill(other, 5)
    graph.copy(buffer, other)
    graph.submit()
    press_ctrl_c_soon()
    with pytest.raises(KeyboardInterrupt):
        other.set(values)
    values[:] = -1
    gate.set()
    assert (buffer.get(), other.get()) == (5, 9)


@pytest.mark.parametrize(
    ("block", "wait"), [("with runtime", "run.wait()"), ("if True", "xs.get()")]
)
def test_ctrl_c_cancels_a_script(start_script, block, wait):
    script = start_script(f"""
        import signal, sys, threading, time
        pressed = threading.Event()
        def on_interrupt(*_):
            pressed.set()
            raise KeyboardInterrupt
        signal.signal(signal.SIGINT, on_interrupt)
        {block}:
            xs, graph = runtime.wrap(np.zeros(1)), runtime.graph()
            graph.host(lambda _: time.sleep(0.2), xs)
            graph.host(lambda _: (print("started"), pressed.wait(), time.sleep(0.5)), xs)
            graph.host(lambda _: print("not cancelled"), xs)
            run = graph.submit()
            {wait}
    """)
    assert script.stdout.readline() == "started\n"
    script.send_signal(signal.SIGINT)
    output, errors = script.communicate(timeout=60)
    assert (output, script.returncode) == ("", -signal.SIGINT)
    assert errors.endswith("KeyboardInterrupt\n")


def test_exit_waits_for_an_interrupted_call(start_script):
    script = start_script("""
        import os, signal, time
        from yoke._interrupt import interruptible
        interruptible(lambda: (time.sleep(0.1), os.kill(os.getpid(), signal.SIGINT),
                               time.sleep(0.5), print("ended")))
    """)
    assert script.communicate(timeout=60)[0] == "ended\n"


def test_exit_waits_for_runs_and_writes_the_profile(start_script, tmp_path):
    script = start_script(
        """
        import os, sys, time
        xs, graph = runtime.zeros(1), runtime.graph()
        with xs.acquire() as kept:
            pass
        graph.host(lambda _: (time.sleep(0.2), print("ran")), xs)
        graph.submit()
        """,
        YOKE_PROFILE=str(tmp_path / "profile.csv"),
    )
    assert script.communicate(timeout=60) == ("ran\n", "")
    assert script.returncode == 0
    assert len((tmp_path / "profile.csv").read_text().splitlines()) == 2


def test_a_child_of_fork_leaves_the_handles_alone(start_script):
    script = start_script("""
        import os, sys
        xs = runtime.wrap(np.ones(1))
        if os.fork() == 0:
            del xs, runtime
            sys.exit(3)
        print(os.waitstatus_to_exitcode(os.wait()[1]), xs.get())
    """)
    assert script.communicate(timeout=60)[0] == "3 [1.]\n"


def test_closing_the_runtime_writes_the_profile(tmp_path):
    with yoke.Runtime("portable", profile_path=tmp_path / "profile.csv") as runtime:
        xs, graph = runtime.wrap(np.zeros(1)), runtime.graph()
        graph.host(lambda array: array.fill(1), xs)
        graph.run()
    assert len((tmp_path / "profile.csv").read_text().splitlines()) == 2


def test_threads_share_a_graph(runtime):
    count, graph = runtime.zeros(1), runtime.graph()
    graph.host(lambda array: np.add(array, 1, out=array), count)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: graph.run(), range(200)))
    assert count.get() == 200


def test_finalizers_run_no_python_that_could_swallow_ctrl_c(runtime):
    graph = runtime.graph()
    graph.host(print, runtime.wrap(np.zeros(1)), runtime.zeros(1))
    calls, watched = [], weakref.ref(graph)
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    del graph
    sys.setprofile(None)
    assert (watched(), calls) == (None, [])


def test_a_child_of_fork_waits_for_nothing(start_script):
    script = start_script("""
        import os, signal, threading
        xs, graph, gate = runtime.wrap(np.ones(1)), runtime.graph(), threading.Event()
        graph.host(lambda _: gate.wait(), xs)
        run = graph.submit()
        if os.fork() == 0:
            signal.alarm(30)
            for call in run.wait, graph.run, xs.get, xs.close, runtime.close:
                try:
                    print(call())
                except yoke.SystemCallError as error:
                    print("fork" in str(error))
            os._exit(0)
        os.wait()
        gate.set()
    """)
    assert script.communicate(timeout=60)[0].split() == ["True"] * 3 + ["None"] * 2
