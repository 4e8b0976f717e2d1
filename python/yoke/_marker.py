"""What Python must remember of a stream's operations, and the markers that let it forget.

To the wrapped arrays, the stretch from one marker to the next is like a run: it takes their bytes
when it first reads them, and its marker writes the results back.
"""

from __future__ import annotations

import concurrent.futures
import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from ._arguments import Access
from ._bindings import Slot, Touch
from ._buffer import Buffer
from ._coherence import Array, Footprint, HostGraph, Use, write_back
from ._completion import Outcome
from ._context import Context
from ._errors import Error
from ._events import Event
from ._function import Function
from ._handle import Handle
from ._host import HostCall
from ._layout import Region
from ._library import lib
from ._run import SECONDS_TO_WRITE_BACK, Run
from ._wrapped import Wrapped

# A stretch that has this much to remember gets a marker, so that memory stays flat.
MAX_STRETCH = 256


class Stretch:
    """The operations between two markers."""

    def __init__(self) -> None:
        self.uses: list[Use] = []
        self.touches: set[tuple[object, Touch]] = set()  # Of wrapped arrays, in the latest use.
        self.launches: set[object] = set()  # Keys of those that the latest use has all of.
        self.written: dict[Wrapped, frozenset[Region]] = {}  # On devices.
        self.refreshes: list[Handle] = []
        self.functions: set[Function] = set()  # Those that C may yet call, or that have failed.
        self.touch_count = 0

    def __len__(self) -> int:
        return len(self.uses) + self.touch_count + len(self.functions)


def _forget(markers: dict[Outcome, None], outcome: Outcome) -> None:
    markers.pop(outcome, None)  # One that is followed may be listed, and so forgotten, twice.


class StreamState:
    """A stream's stretches. It outlives a stream that is dropped, until that one's work ends."""

    def __init__(self, runtime: Context) -> None:
        self.runtime = runtime
        self.stretch = Stretch()
        self.unmarked = [self.stretch]  # There are several if a marker could not be added.
        self.markers: dict[Outcome, None] = {}  # Unfinished: those with work, and followed runs.
        self.holds: set[tuple[Buffer, Use]] = set()  # That operations wait for.
        self.failed: set[Function] = set()  # The cause of the latest marker's failure.
        self.marking = threading.RLock()

    def called_once(self, function: Callable[..., object], accesses: Sequence[Access]) -> Function:
        """A host function that is let go of when it has returned."""
        call = HostCall(function, accesses, {None: [own.view.buffer._memory for own in accesses]})

        def call_and_forget(addresses: Any) -> None:
            call(addresses)
            for stretch in self.unmarked.copy():
                stretch.functions.discard(reference())

        reference = weakref.ref(result := Function(call_and_forget))
        return result

    def has_noted(self, key: object) -> Stretch | None:
        """The stretch, if `note` would do nothing for a launch that had this key before."""
        stretch = self.stretch
        latest = stretch.uses[-1:]  # First, since another thread may begin a use.
        if latest and key in stretch.launches and self.runtime._coherence.is_latest(latest[0]):
            return stretch
        return None

    def note(
        self,
        accesses: Sequence[Access],
        is_on_device: bool,
        function: Function | None,
        key: object = None,
    ) -> Stretch:
        """Prepares for an operation. If a marker comes before that is added, call it again."""
        coherence = self.runtime._coherence
        with coherence.lock:
            stretch = self.stretch
            if function:
                stretch.functions.add(function)
            buffers = [access.view.buffer for access in accesses]
            if self.holds or any(buffer._holds for buffer in buffers):
                self._note_holds(accesses)
            if coherence.has_arrays() or any(isinstance(own, Wrapped) for own in buffers):
                self._note_use(stretch, accesses, is_on_device)
                if key and len(stretch.launches) < MAX_STRETCH:
                    stretch.launches.add(key)
            return stretch

    def follow(self, run: Run) -> None:
        """To Python a run ends later than to C, once it has written back the wrapped arrays."""
        with self.runtime._coherence.lock:
            self.holds.update(run._holds_in_the_way)
            self.stretch.functions.update(run._functions.copy())
        self.markers[run._outcome] = None
        run._outcome.add_done_callback(functools.partial(_forget, self.markers))

    def _note_holds(self, accesses: Sequence[Access]) -> None:
        holds = {(buffer, hold) for buffer, hold in self.holds if hold in buffer._holds}
        for access in accesses:
            slot = Slot(access.view.buffer)
            slot.count(Touch(access.view._region(), access.mode, False), 1)
            holds.update(slot.buffer._holds_in_the_way(slot.footprint()))
        self.holds = holds

    def _note_use(self, stretch: Stretch, accesses: Sequence[Access], is_on_device: bool) -> None:
        coherence = self.runtime._coherence
        # Operations share a use unless the program has seen it end, or other work has come between.
        if is_new := not (stretch.uses and coherence.is_latest(stretch.uses[-1])):
            stretch.touches.clear()
            stretch.launches.clear()
            stretch.uses.append(Use(set(), set()))
        use, touches = stretch.uses[-1], []
        slots: dict[Wrapped, Slot] = {}
        for access in accesses:
            use.touched.add(id(buffer := access.view.buffer))
            if access.mode != "read":
                use.written.add(id(buffer))
            if isinstance(buffer, Wrapped):
                touch = Touch(access.view._region(), access.mode, is_on_device)
                if (buffer._state, touch) not in stretch.touches:
                    touches.append((buffer._state, touch))
                    slots.setdefault(buffer, Slot(buffer)).count(touch, 1)
        if not (is_new or slots):
            return
        arrays: dict[Array, Footprint] = {}
        for own, slot in slots.items():
            arrays[own] = footprint = slot.footprint()
            if written := footprint.written_on_devices:
                stretch.written[own] = written.union(stretch.written.get(own, ()))
        stretch.refreshes += coherence.begin(self.runtime, use, arrays)
        stretch.touches.update(touches)
        stretch.touch_count += len(touches)

    def cut(self) -> list[Stretch]:
        """Begins a new stretch, and gives the earlier ones that have no marker."""
        with self.runtime._coherence.lock:
            self._note_holds([])
            self.unmarked.append(Stretch())
            self.stretch = self.unmarked[-1]
            return self.unmarked[:-1]

    def end(self, outcome: Outcome) -> None:
        """For a stream that was dropped, once its work has ended, or one that was closed."""
        stretches, self.unmarked, self.stretch = self.unmarked, [], Stretch()
        for use in (use for stretch in stretches for use in stretch.uses):
            self.runtime._coherence.end(use, has_failed=outcome.result()[0] != lib.YOKE_OK)


class Marker(Run):
    """A run that ends when the stream's earlier operations have."""

    _is_told = False

    def __init__(
        self, state: StreamState, mark: Callable[[Any, Any], int], signal: Event | None
    ) -> None:
        """`mark` is yoke_stream_mark without its first parameter."""
        self._prepare(state.runtime)
        self._state = state
        with state.marking:
            stretches = state.cut()
            self._written: list[tuple[weakref.ref[Wrapped], frozenset[Region]]] = []
            for stretch in stretches:
                self._uses += stretch.uses
                self._refreshes += stretch.refreshes
                self._functions |= stretch.functions.copy()
                self._written += [(weakref.ref(own), it) for own, it in stretch.written.items()]
            self._holds_in_the_way = list(state.holds)
            self._earlier = list(state.markers)
            has_work = any(map(len, stretches))
            self._start(mark, self._write_back_graph(), [], signal)
            del state.unmarked[:-1]
            if has_work:
                state.markers[self._outcome] = None
                self._outcome.add_done_callback(functools.partial(_forget, state.markers))

    @property
    def _may_yet_raise(self) -> bool:
        """Whether the program may still learn of a failure from it for the first time."""
        outcome = self._nodes.outcome
        return not self._is_told and not (outcome.done() and outcome.result()[0] == lib.YOKE_OK)

    def _write_back_graph(self) -> HostGraph | None:
        written: dict[Array, frozenset[Region]] = {}
        for reference, regions in self._written:
            if (buffer := reference()) and not buffer.closed:
                written[buffer] = regions.union(written.get(buffer, ()))
        return write_back(self._state.runtime, written) if written else None

    def _end(self) -> None:
        """Lets go of the functions, but for one whose failure this marker or the next reports."""
        message, state = self._nodes.outcome.result()[1], self._state
        functions = [*state.failed, *self._functions]
        causes = [own for own in functions if own.failure and own.failure[0] in message]
        state.failed = self._functions = set(causes[:1])
        del functions, causes
        super()._end()

    def _tell(self, *pointers: Any) -> None:
        """An operation that was refused or cancelled has kept earlier results from their arrays."""
        super()._tell(*pointers)
        self._is_told = True
        with contextlib.suppress(Error, ValueError):  # The program is closing the buffers.
            if graph := self._write_back_graph():
                end = self._submit_write_back(graph)
                concurrent.futures.wait([end.outcome], SECONDS_TO_WRITE_BACK)
        self._written = []
