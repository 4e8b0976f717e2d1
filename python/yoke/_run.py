"""One submission of a graph."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
from collections.abc import Generator, Sequence
from typing import Any, Protocol

from . import _completion, _events
from ._bindings import Bindings
from ._buffer import refuse_to_wait
from ._checks import Checks
from ._coherence import Array, Footprint, HostGraph
from ._completion import Completion, Outcome
from ._context import Context
from ._errors import HostError, MismatchError, error_of
from ._events import Event, UserEvent
from ._function import Function
from ._handle import Handle
from ._library import ffi, lib, sized, to_text
from ._signature import Claim, request_signatures

# A cancelled run ends at once unless a node is running. Its write-back may be behind other runs.
_SECONDS_TO_CANCEL = 0.5
_SECONDS_TO_WRITE_BACK = 2


def _submit(graph: Any, end: Completion, out: Any, **fields: object) -> int:
    callback = _completion.callback
    options = sized("yoke_run_options", callback=callback, user=end.user, relayed=True, **fields)
    return end.started(lib.yoke_graph_submit(graph, options, out))


class Runnable(Protocol):
    """What a run takes from its graph."""

    _runtime: Context
    _bindings: Bindings
    _checks: Checks
    _functions: set[Function]

    @property
    def _pointer(self) -> Any: ...

    def _write_back(self, arrays: dict[Array, Footprint]) -> HostGraph | None: ...


class Gate:
    """Holds a run back until its kernels are built, and refuses it unless its arguments suit."""

    def __init__(self, graph: Runnable, claims: list[Claim], event: Event) -> None:
        self._events = [event]
        self.error: MismatchError | None = None
        self.untold: list[str] = []  # The outputs share it.
        self._claims = claims
        self._outputs = [buffer for buffer, slot in graph._bindings.slots.items() if slot.writes]
        self._builds = request_signatures(claims)
        self._go_on()

    def _go_on(self, *_: object) -> None:
        while self._builds:
            if not (build := self._builds.pop()).done():
                build.add_done_callback(self._go_on)
                return
        status = _events.INVALID_KERNEL_ARGS
        try:
            for claim in self._claims:
                claim.check()
            status = _events.COMPLETE
        except MismatchError as error:
            self.error = error.with_traceback(None)
            self.untold.append(str(error))
            for buffer in self._outputs:
                buffer._mismatches = self.untold
        finally:
            self._claims, self._outputs = [], []
            _events.set_status(self._events.pop(), status)


class Run(Handle):
    """Wait for it, `await` it, or drop it: it goes on."""

    _kind = "run"
    _is_cancelled = False

    def __init__(
        self, graph: Runnable, recoverable: bool, wait_for: Sequence[Event], signal: Event | None
    ) -> None:
        runtime, claims = graph._runtime, graph._checks.check_known()
        self._functions, self._coherence = graph._functions, runtime._coherence
        events = [*wait_for, UserEvent(runtime)] if claims else list(wait_for)
        self._gate = Gate(graph, claims, events[-1]) if claims else None
        self._outcome = _completion.new_outcome()
        self._refreshes: list[Handle] = []
        self._write_back: Completion | None = None
        self._use, arrays = graph._bindings.use()
        self._holds_in_the_way = graph._bindings.holds_in_the_way()
        write_back = graph._write_back(arrays)
        self._signal = signal if write_back else None  # The library would set it too soon.
        event_list = ffi.new("struct _cl_event *[]", [_events.to_pointer(each) for each in events])
        options = {
            "recoverable": recoverable,
            "wait_events": event_list,
            "wait_event_count": len(events),
            "signal_event": _events.to_pointer(None if write_back else signal),
        }

        def submit(out: Any) -> int:
            pointer = graph._pointer
            self._nodes = Completion((self, events, signal))
            return _submit(pointer, self._nodes, out, **options)

        try:
            self._refreshes = self._coherence.begin(runtime, self._use, arrays)
            super().__init__(runtime, submit)
        except BaseException:
            self._coherence.uses.pop(self._use, None)
            raise
        try:
            self._nodes.join(runtime._unfinished)
            if write_back:
                self._start_write_back(runtime, write_back)
        finally:
            self._nodes.outcome.add_done_callback(self._after_nodes)

    def _start_write_back(self, runtime: Context, graph: HostGraph) -> None:
        pointer, end = graph._pointer, Completion(self)
        if (status := _submit(pointer, end, ffi.NULL)) != lib.YOKE_OK:
            end.outcome.set_result((status, "the wrapped arrays could not be written back"))
        self._write_back = end
        end.join(runtime._unfinished)

    def _after_nodes(self, nodes: Outcome) -> None:
        if not self._write_back:
            self._end()
        elif nodes.result()[0] == lib.YOKE_ERROR_CANCELLED:
            concurrent.futures.wait([self._write_back.outcome], _SECONDS_TO_WRITE_BACK)
            self._end()
        else:
            self._write_back.outcome.add_done_callback(self._end)

    def _end(self, *_: object) -> None:
        status, message = self._nodes.outcome.result()
        if status == lib.YOKE_OK and self._write_back:
            status, message = self._write_back.outcome.result()
        self._coherence.end(self._use, has_failed=status != lib.YOKE_OK)
        signalled = _events.COMPLETE if status == lib.YOKE_OK else _events.FAILED
        if self._signal and not _events.set_status(self._signal, signalled) and not status:
            status, message = lib.YOKE_ERROR_INVALID, "the signal is no user event that was unset"
        self._outcome.set_result((status, message))

    @property
    def done(self) -> bool:
        return self._outcome.done()

    def _tell(self, *pointers: Any) -> None:
        """The program has the result, so later runs need not fail to report it."""
        for pointer in filter(None, pointers):
            lib.yoke_run_wait(pointer, float("inf"))
        for refresh in filter(None, (each._counted for each in self._refreshes)):
            lib.yoke_run_poll(refresh)
        for state in self._use.arrays:
            state.has_untold_failure = False
        if self._gate:
            self._gate.untold.clear()

    def _await_outcome(self, timeout: float | None) -> tuple[int, str]:
        with contextlib.suppress(concurrent.futures.TimeoutError):
            return self._outcome.result(timeout)
        pointer = None if self._nodes.outcome.done() else self._counted
        status = lib.yoke_run_poll(pointer) if pointer else lib.YOKE_OK
        if status not in (lib.YOKE_OK, lib.YOKE_PENDING):
            return self._outcome.result()  # It has just failed, and the poll counts as telling.
        reason = f" ({to_text(lib.yoke_last_error())})" if status == lib.YOKE_PENDING else ""
        raise TimeoutError(f"the run has not ended after {timeout} seconds{reason}")

    def wait(self, timeout: float | None = None) -> None:
        """Raises the run's first error, or TimeoutError. After that or Ctrl-C, the run goes on."""
        self._check_process()
        if timeout is None and not self._is_cancelled and not self.done:
            refuse_to_wait(self._holds_in_the_way)
        status, message = self._await_outcome(timeout)
        # For the C library, the run ends when its callback has returned.
        if status == lib.YOKE_OK:
            lib.yoke_run_wait(self._counted or ffi.NULL, float("inf"))
            return
        self._tell(self._counted)
        if self._gate and self._gate.error:
            raise MismatchError(*self._gate.error.args)
        error = error_of(status, message)
        if not isinstance(error, HostError):
            raise error
        failures = filter(None, (function.failure for function in self._functions.copy()))
        raise error from next((cause for text, cause in failures if text in message), None)

    def cancel(self) -> None:
        """Skips the nodes that have not started, as if they had failed. It does not wait."""
        self._is_cancelled = True
        lib.yoke_run_cancel(self._counted or ffi.NULL)

    def _abandon(self) -> Outcome:
        """Cancels for a program that has stopped waiting. Gives what ends once that is recorded."""
        pointer, told = self._counted, _completion.new_outcome()

        def tell(outcome: Outcome) -> None:
            self._tell(pointer)
            told.set_result(outcome.result())

        self.cancel()
        self._nodes.outcome.add_done_callback(tell)
        return told

    def _wait_or_cancel(self) -> None:
        try:
            self.wait()
        except BaseException:
            concurrent.futures.wait([self._abandon()], _SECONDS_TO_CANCEL)
            raise

    def __await__(self) -> Generator[Any, None, None]:
        """Waits without blocking asyncio's loop. Cancelling the task cancels the run."""
        self._check_process()
        try:
            yield from asyncio.wrap_future(self._outcome)
        except asyncio.CancelledError:
            told = asyncio.wrap_future(self._abandon())
            with contextlib.suppress(asyncio.CancelledError):
                yield from asyncio.wait([told], timeout=_SECONDS_TO_CANCEL).__await__()
            raise
        self.wait()
