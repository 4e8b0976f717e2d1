"""One submission of a graph, or a marker in a stream."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import functools
from collections.abc import Callable, Generator, Sequence
from typing import Any, Protocol

from . import _completion, _events
from ._bindings import Bindings
from ._buffer import Buffer, refuse_to_wait
from ._checks import Checks
from ._coherence import Array, Footprint, HostGraph, Use
from ._completion import Completion, Outcome, after_all
from ._context import Context
from ._errors import HostError, MismatchError, check, error_of
from ._events import Event, UserEvent
from ._function import Function
from ._handle import Handle
from ._interrupt import SECONDS_TO_CANCEL
from ._library import ffi, lib, sized, to_text
from ._signature import Claim, request_signatures

# A cancelled run's write-back may be behind other runs.
SECONDS_TO_WRITE_BACK = 2


Submit = Callable[[Any, Any], int]  # It takes a yoke_run_options and the place for the run.


def _submit(submit: Submit, end: Completion, out: Any, **fields: object) -> int:
    callback = _completion.callback
    options = sized("yoke_run_options", callback=callback, user=end.user, relayed=True, **fields)
    return end.started(submit(options, out))


def _call_back(function: Callable[[Run], object], runs: list[Run], _: Outcome) -> None:
    function(runs.pop())  # An outcome keeps its callbacks, which must not keep the run.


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
        after_all(request_signatures(claims), self._open)

    def _open(self) -> None:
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
    _is_started = False
    _is_cancelled = False
    _gate: Gate | None = None

    def _prepare(self, runtime: Context) -> None:
        self._runtime, self._coherence = runtime, runtime._coherence
        self._outcome = _completion.new_outcome()
        self._functions: set[Function] = set()
        self._uses: list[Use] = []
        self._refreshes: list[Handle] = []
        self._holds_in_the_way: list[tuple[Buffer, Use]] = []
        self._write_back: Completion | None = None
        self._earlier: list[Outcome] = []  # It does not end before these.

    def __init__(
        self, graph: Runnable, recoverable: bool, wait_for: Sequence[Event], signal: Event | None
    ) -> None:
        runtime, claims = graph._runtime, graph._checks.check_known()
        self._prepare(runtime)
        self._functions = graph._functions
        events = [*wait_for, UserEvent(runtime)] if claims else list(wait_for)
        self._gate = Gate(graph, claims, events[-1]) if claims else None
        use, arrays = graph._bindings.use()
        self._uses = [use]
        self._holds_in_the_way = graph._bindings.holds_in_the_way()
        write_back = graph._write_back(arrays)
        try:
            self._refreshes = self._coherence.begin(runtime, use, arrays)
            submit = functools.partial(lib.yoke_graph_submit, graph._pointer)
            self._start(submit, write_back, events, signal, recoverable)
        except BaseException:
            if not self._is_started:
                self._coherence.uses.pop(use, None)
            raise

    def _start(
        self,
        submit: Submit,
        write_back: HostGraph | None,
        events: list[Event],
        signal: Event | None,
        recoverable: bool = False,
    ) -> None:
        # The library would set it too soon.
        self._signal = signal if write_back or self._earlier else None
        event_list = ffi.new("struct _cl_event *[]", [_events.to_pointer(each) for each in events])
        options = {
            "recoverable": recoverable,
            "wait_events": event_list,
            "wait_event_count": len(events),
            "signal_event": _events.to_pointer(None if self._signal else signal),
        }
        self._nodes = Completion((self, events, signal))
        super().__init__(self._runtime, lambda out: _submit(submit, self._nodes, out, **options))
        self._is_started = True
        try:
            self._nodes.join(self._runtime._unfinished)
            if write_back:
                self._write_back = self._submit_write_back(write_back)
        finally:
            self._nodes.outcome.add_done_callback(self._after_nodes)

    def _submit_write_back(self, graph: HostGraph) -> Completion:
        submit, end = functools.partial(lib.yoke_graph_submit, graph._pointer), Completion(self)
        if (status := _submit(submit, end, ffi.NULL)) != lib.YOKE_OK:
            end.outcome.set_result((status, "the wrapped arrays could not be written back"))
        end.join(self._runtime._unfinished)
        return end

    def _after_nodes(self, nodes: Outcome) -> None:
        awaited, self._earlier = self._earlier, []
        if self._write_back:
            awaited.append(self._write_back.outcome)
        if nodes.result()[0] == lib.YOKE_ERROR_CANCELLED:
            concurrent.futures.wait(awaited, SECONDS_TO_WRITE_BACK)
            self._end()
        else:
            after_all(awaited, self._end)

    def _end(self) -> None:
        status, message = self._nodes.outcome.result()
        if status == lib.YOKE_OK and self._write_back:
            status, message = self._write_back.outcome.result()
        for use in self._uses:
            self._coherence.end(use, has_failed=status != lib.YOKE_OK)
        signalled = _events.COMPLETE if status == lib.YOKE_OK else _events.FAILED
        if self._signal and not _events.set_status(self._signal, signalled) and not status:
            status, message = lib.YOKE_ERROR_INVALID, "the signal is no user event that was unset"
        self._outcome.set_result((status, message))

    @property
    def done(self) -> bool:
        """Whether the run has ended, with or without an error."""
        return self._outcome.done()

    def add_done_callback(self, function: Callable[[Run], object]) -> None:
        """Calls `function` with the run once it has ended: on one of yoke's threads, or at once.

        There `wait` gives the result without waiting. What the function raises is logged.
        """
        self._outcome.add_done_callback(functools.partial(_call_back, function, [self]))

    def _tell(self, *pointers: Any) -> None:
        """The program has the result, so later runs need not fail to report it."""
        for pointer in filter(None, pointers):
            lib.yoke_run_wait(pointer, float("inf"))
        for refresh in filter(None, (each._counted for each in self._refreshes)):
            lib.yoke_run_poll(refresh)
        for state in (state for use in self._uses for state in use.arrays):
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

    def times(self) -> tuple[int, int]:
        """For a marker after `Stream.time`: when the first operation started and the last ended.

        It waits as `wait` does. The times are those of `time.monotonic_ns`.
        """
        self.wait()
        start, end = ffi.new("uint64_t *"), ffi.new("uint64_t *")
        check(lib.yoke_run_times(self._pointer, start, end))
        return start[0], end[0]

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

    def _give_up(self) -> None:
        concurrent.futures.wait([self._abandon()], SECONDS_TO_CANCEL)

    def _wait_or_cancel(self) -> None:
        try:
            self.wait()
        except BaseException:
            self._give_up()
            raise

    def __await__(self) -> Generator[Any, None, None]:
        """Waits without blocking asyncio's loop. Cancelling the task cancels the run."""
        self._check_process()
        try:
            yield from asyncio.wrap_future(self._outcome)
        except asyncio.CancelledError:
            told = asyncio.wrap_future(self._abandon())
            with contextlib.suppress(asyncio.CancelledError):
                yield from asyncio.wait([told], timeout=SECONDS_TO_CANCEL).__await__()
            raise
        self.wait()
