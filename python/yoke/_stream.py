"""Operations that start as they are called."""

from __future__ import annotations

import contextlib
import functools
import itertools
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from . import _completion
from ._arguments import Access, Argument, borrow, check_view, discard, keeping, to_access
from ._buffer import Allocated, Part, Shape, View, bytes_of, packed_array
from ._completion import Completion
from ._context import Context
from ._errors import InvalidError, MismatchError, check
from ._events import Event
from ._exchange import is_foreign_tensor, shared_array
from ._function import Function
from ._graph import Graph
from ._handle import Handle, counted
from ._interrupt import interruptible, is_interruption
from ._kernel import Kernel
from ._library import ffi, lib, sized
from ._marker import MAX_STRETCH, Marker, StreamState
from ._numbers import is_plain, typed_numbers
from ._operations import copy_fields, fill_fields, host_accesses, host_fields
from ._packed import MAX_FORMS, Extent, PackedLaunch, form_of
from ._run import Run

_launch = lib.yoke_stream_launch
_ATTEMPTS = 16
_FORM = itertools.repeat("_form")


def _mark_when_dropped(pointer: Any, end: Completion) -> Any:
    """The pointer, which adds a marker when nothing refers to the result. That runs no Python."""
    options = sized("yoke_run_options", callback=_completion.callback, user=end.user, relayed=True)
    marking = map(lib.yoke_stream_mark, [pointer], [options], [ffi.NULL])
    return counted(pointer, functools.partial(next, marking))


def _record_launch(
    kernel: Kernel, args: Sequence[Argument], split: int | None, extent: Extent, graph: Graph
) -> None:
    size, local, offset, work = extent
    graph.launch(kernel, size, *args, local=local, offset=offset, work=work, split=split)


def _accesses_of(args: Sequence[Argument]) -> list[Access]:
    return [to_access(each) for each in args if isinstance(each, View | Access)]


def _takes_directly(out: NDArray[Any], source: View) -> bool:
    """Whether C can copy to `out`. It raises if nothing could."""
    if out.dtype != source.dtype:
        raise MismatchError(f"out has the dtype {out.dtype}, but the buffer has {source.dtype}")
    if out.shape != source.shape:
        raise ValueError(f"out has the shape {out.shape}, but {source!r} is read")
    if not (flags := out.flags).writeable:
        raise ValueError("out is read-only")
    return flags.forc and (out.ndim < 2 or out.strides == source.strides)


class Stream(Handle):
    """Operations in program order. Each starts when the earlier work on its data allows."""

    _kind = "stream"
    _is_timed = False

    def __init__(self, runtime: Context) -> None:
        super().__init__(runtime, lambda out: lib.yoke_stream_create(runtime._pointer, out))
        self._runtime, self._uses = runtime, runtime._coherence.uses
        self._state = state = StreamState(runtime)
        self._recording: Graph | None = None
        self._latest_marker: Callable[[], Marker | None] = lambda: None  # Of the program's.
        self._recording_lock = threading.RLock()
        self._error_lock = threading.RLock()
        # In a cycle of garbage, the pointer could otherwise be released before the marker is added.
        self._dropped = dropped = Completion((state, self._counted))
        self._counted = _mark_when_dropped(self._counted, dropped)
        runtime._streams[dropped.outcome] = weakref.ref(self)
        dropped.outcome.add_done_callback(state.end)
        dropped.outcome.add_done_callback(runtime._streams.pop)

    def _try_again(self, function: Any, pointer: Any, *fields: Any) -> int:
        """For a call that failed. In C that spoils the stream, so the error may be another's.

        Each other thread can spoil one more attempt at most, and then waits for the lock.
        """
        with self._error_lock:
            try:
                for _ in range(_ATTEMPTS):
                    lib.yoke_stream_clear_error(pointer)
                    status = int(function(pointer, *fields))
                    if status in (lib.YOKE_OK, lib.YOKE_ERROR_DATA_LOST):
                        break
                return status
            finally:
                lib.yoke_stream_clear_error(pointer)

    def _call(self, function: Any, pointer: Any, *fields: Any) -> int:
        status = int(function(pointer, *fields))
        if status in (lib.YOKE_OK, lib.YOKE_ERROR_DATA_LOST):  # A loss is told only once.
            return status
        return self._try_again(function, pointer, *fields)

    def _add(
        self,
        operation: Any,
        fields: Sequence[Any],
        accesses: Sequence[Access],
        record: Callable[[Graph], object],
        function: Function | None = None,
        key: object = None,
    ) -> None:
        """The whole way, for any operation. No lock is held while C waits, unless it records."""
        state, pointer = self._state, self._pointer
        is_on_device = operation is not lib.yoke_stream_host
        if len(state.stretch) >= MAX_STRETCH:
            self._shorten_stretch(pointer)
        with self._recording_lock if self._recording is not None else contextlib.nullcontext():
            stretch = state.note(accesses, is_on_device, function, key)
            if (status := self._call(operation, pointer, *fields)) != lib.YOKE_OK:
                if function and not is_on_device:
                    stretch.functions.discard(function)
                check(status)
            if state.stretch is not stretch:
                state.note(accesses, is_on_device, function)
            if self.closed:  # By another thread.
                self._mark(pointer)
            elif (graph := self._recording) is not None:
                try:
                    record(graph)
                except BaseException:
                    graph.close()  # A recording that lacks an operation must not be run.
                    raise

    def launch(
        self,
        kernel: Kernel,
        size: Shape,
        *args: Any,
        local: Shape | None = None,
        offset: Shape | None = None,
        work: float = 0,
        split: int | None = None,
    ) -> None:
        """As `Graph.launch`. A kernel's first launch waits for it to be built."""
        form = (split, *map(getattr, args, _FORM, map(type, args)))
        forms = kernel._packed
        # It is out of the table while in use, since other threads run during the C call.
        if (packed := forms.pop(form, None)) is None:
            if any(map(is_plain, args)):
                kernel._check_process()
                args = typed_numbers(kernel._signature, args)
            form = (split, *map(form_of, args))
            packed = forms.pop(form, None) or PackedLaunch(kernel, args, split)
            if len(forms) >= MAX_FORMS:
                forms.clear()
        extent = size, local, offset, work
        kept = [kernel._counted or kernel._refuse_use(), self._counted or self._refuse_use()]
        try:
            if packed.fill(extent, args, kept) or self._uses or self._recording is not None:
                key = self._recording is None and packed.key(args)
                if not (key and self._launch_again(key, packed, args, kernel._function)):
                    record = functools.partial(_record_launch, kernel, args, split, extent)
                    accesses = _accesses_of(args)
                    self._add(_launch, [packed.struct], accesses, record, kernel._function, key)
            elif _launch(kept[1], packed.struct):
                check(self._try_again(_launch, kept[1], packed.struct))
        finally:
            kept.clear()  # A traceback must not keep a buffer from closing.
        if packed.is_reusable:
            forms[form] = packed

    def _launch_again(
        self, key: object, packed: PackedLaunch, args: Sequence[Argument], function: Function | None
    ) -> bool:
        """`_add` for a launch that the state has seen. For any other it returns False."""
        state, pointer = self._state, self._pointer
        if (stretch := state.has_noted(key)) is None:
            return False
        if _launch(pointer, packed.struct):
            check(self._try_again(_launch, pointer, packed.struct))
        if state.stretch is not stretch:  # Another thread has added a marker.
            state.note(_accesses_of(args), True, function)
        if self._counted is None:  # Or has closed the stream.
            self._mark(pointer)
        return True

    def copy(self, target: View, source: View) -> None:
        """As `Graph.copy`."""
        with keeping() as kept:
            fields, accesses = copy_fields(target, source, kept)
            self._add(lib.yoke_stream_copy, fields, accesses, lambda own: own.copy(target, source))

    def fill(self, target: View, value: object) -> None:
        """Sets every element to `value`."""
        with keeping() as kept:
            fields, accesses = fill_fields(target, value, kept)
            self._add(lib.yoke_stream_fill, fields, accesses, lambda own: own.fill(target, value))

    def host(self, function: Callable[..., object] | None, *args: View | Access) -> None:
        """As `Graph.host`."""
        accesses, own = host_accesses(function, args), None
        if function is not None:
            own = self._state.called_once(function, accesses)
        with keeping() as kept:
            fields = host_fields(own, accesses, kept)
            self._add(
                lib.yoke_stream_host, fields, accesses, lambda it: it.host(function, *args), own
            )

    def write(self, target: View, values: ArrayLike) -> None:
        """Assigns a copy of `values` to all of `target`, as NumPy would.

        Beyond 32 KiB it waits for the earlier work on the target. After Ctrl-C it goes on.
        """
        accesses, region = [discard(target)], target._region()
        source = packed_array(target)
        source[...] = shared_array(values) if is_foreign_tensor(values) else values

        def record(graph: Graph) -> None:
            copy = Allocated(self._runtime, source.size, source.dtype, "C", None, False)
            part = Part(copy, source.dtype, source.shape, source.strides, 0)
            part.set(source)
            graph.copy(target, part)

        def add() -> None:
            with keeping() as kept:
                fields = borrow(target, kept), region, bytes_of(source)
                self._add(lib.yoke_stream_write, fields, accesses, record)

        if source.nbytes <= lib.YOKE_MAX_QUEUED_WRITE:
            return add()
        self._check_process()
        target.buffer._refuse_to_wait(region, "discard")
        return interruptible(add)

    def read(self, source: View, out: Any = None) -> NDArray[Any]:
        """Waits for the work that writes `source`, and gives a copy of it, in `out` if given.

        `out` may be anything that `Runtime.wrap` takes, and the result is a NumPy array over it.
        Ctrl-C cancels the read alone, and leaves the elements of `out` undefined.
        """
        check_view(source)
        own = None if out is None else shared_array(out, "out")
        result = own if own is not None and _takes_directly(own, source) else packed_array(source)
        source.buffer._read(source._region(), result, self, self._call)
        if own is None or own is result:
            return result
        own[...] = result
        return own

    def _mark(self, pointer: Any, signal: Event | None = None) -> Marker:
        mark = functools.partial(self._call, lib.yoke_stream_mark, pointer)
        return Marker(self._state, mark, signal)

    def _shorten_stretch(self, pointer: Any) -> None:
        """Adds a marker that the program does not see, unless that could change what it is told.

        The marker would take over an untold failure of the program's last one, and pass it on to
        the next in place of any later failure, even if the program had been told meanwhile. It
        would also end the timing.
        """
        with self._state.marking:
            latest = self._latest_marker()
            if not self._is_timed and (latest is None or not latest._may_yet_raise):
                self._mark(pointer)

    def mark(self, *, signal: Event | None = None) -> Run:
        """A run that ends when the earlier operations have, with their first failure.

        Cancelling it cancels them. Its end sets the user event `signal`.
        """
        self._check_process()
        with self._state.marking:
            marker = self._mark(self._pointer, signal)
            self._latest_marker, self._is_timed = weakref.ref(marker), False
        return marker

    def follow(self, run: Run) -> None:
        """Has the next marker also wait for a run or another marker, and fail if that fails."""
        if not isinstance(run, Run):
            raise TypeError(f"expected a run, not a {type(run).__name__}")
        with self._state.marking:
            check(self._call(lib.yoke_stream_follow, self._pointer, run._pointer))
            self._state.follow(run)

    def time(self) -> None:
        """Has the operations timed until the next marker, whose `times` has the result."""
        with self._state.marking:
            check(self._call(lib.yoke_stream_time, self._pointer))
            self._is_timed = True

    def finish(self) -> None:
        """Adds a marker and waits for it. After Ctrl-C, the work goes on."""
        with self.mark() as marker:
            marker.wait()

    @contextlib.contextmanager
    def record(self) -> Iterator[Graph]:
        """Gives a new graph, to which each operation in the block, but for reads, adds one node.

        The operations still run.
        """
        with self._recording_lock:
            if self.closed:
                self._refuse_use()
            if self._recording is not None:
                raise InvalidError("the stream is already recording")
            self._recording = graph = Graph(self._runtime)
        try:
            yield graph
        finally:
            with self._recording_lock:
                self._recording = None

    def _let_go(self) -> Run | None:
        """Closes it without waiting. Gives its last marker, unless it was closed already."""
        if self._is_inherited:
            self._counted = None
            return None
        with self._state.marking:
            pointer, self._counted = self._counted, None
            if pointer is None:
                return None
            marker = self._mark(pointer)
            ffi.gc(pointer, None)  # It need not add a marker when it goes.
            self._dropped.withdraw()
            return marker

    def close(self) -> None:
        """Waits for the operations, as `finish` does. Ctrl-C cancels them."""
        if marker := self._let_go():
            with marker:
                marker._wait_or_cancel()

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        if is_interruption(kind) and (marker := self._let_go()):
            marker._give_up()
        super().__exit__(kind, *rest)
