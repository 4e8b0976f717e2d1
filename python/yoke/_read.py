"""A stream's read, which Ctrl-C can cancel."""

import concurrent.futures
import functools
from collections.abc import Callable
from typing import Any

from ._errors import check
from ._interrupt import SECONDS_TO_CANCEL, in_background, is_main_thread
from ._layout import Region
from ._library import ffi, lib

_SECONDS_BETWEEN_SIGNALS = 0.1
_RUN_PLACE = ffi.typeof("yoke_run **")


def _cancel(run: Any, memory: Any) -> None:
    """A thread keeps the memory until the read has ended, which is soon unless it has begun."""

    def wait(_kept: Any) -> None:
        lib.yoke_run_wait(run, float("inf"))
        lib.yoke_run_release(run)

    lib.yoke_run_cancel(run)
    lib.yoke_run_retain(run)
    concurrent.futures.wait([in_background(functools.partial(wait, memory))], SECONDS_TO_CANCEL)


def read_into(
    memory: Any, stream: Any, buffer: Any, region: Region, call: Callable[..., int]
) -> None:
    """`call(function, *arguments)` makes the C call on the stream."""
    run = ffi.new(_RUN_PLACE)
    try:
        if not is_main_thread():
            status = call(lib.yoke_stream_read, stream, buffer, region, memory)
        elif not (status := call(lib.yoke_stream_start_read, stream, buffer, region, memory, run)):
            status = lib.YOKE_PENDING
            while status == lib.YOKE_PENDING:
                status = lib.yoke_run_wait(run[0], _SECONDS_BETWEEN_SIGNALS)
    except BaseException:
        if run[0]:
            _cancel(run[0], memory)
        raise
    finally:
        del stream, buffer  # A traceback must not keep them from closing.
        lib.yoke_run_release(run[0])
    check(status)
