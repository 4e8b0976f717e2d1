"""Ctrl-C during the C calls that block and have no timeout."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")
SECONDS_TO_CANCEL = 0.5  # A cancelled run ends at once unless a node is running.
_THREAD_NAME = "yoke-wait"


def is_main_thread() -> bool:
    """Python handles signals on that thread alone."""
    return threading.current_thread() is threading.main_thread()


def _start(call: Callable[[], Result], future: Future[Result]) -> None:
    def work() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    # Python would join any other kind of thread before the exit could cancel its runs.
    threading.Thread(target=work, name=_THREAD_NAME, daemon=True).start()


def in_background(call: Callable[[], Result]) -> Future[Result]:
    future: Future[Result] = Future()
    _start(call, future)
    return future


def interruptible(
    call: Callable[[], Result], undo: Callable[[Result], object] = lambda _: None
) -> Result:
    """Returns `call()`. When a signal handler raises first, the call goes on and is then undone."""
    if not is_main_thread():
        return call()
    future: Future[Result] = Future()
    try:
        _start(call, future)
        return future.result()
    except BaseException:
        future.add_done_callback(lambda done: done.exception() or undo(done.result()))
        raise


def is_interruption(kind: type[BaseException] | None) -> bool:
    """Whether a block is being left for Ctrl-C, or because its task was cancelled."""
    return kind is not None and not issubclass(kind, Exception | SystemExit | GeneratorExit)


def join_interrupted() -> None:
    """Waits for the calls that went on."""
    for thread in threading.enumerate():
        if thread.name == _THREAD_NAME and thread.is_alive():
            thread.join()
