"""Buffers over NumPy arrays. Two over one byte would silently disagree, so each claims its own."""

import bisect
import mmap
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _completion
from ._buffer import Buffer
from ._coherence import ArrayState, Footprint, Use
from ._completion import Completion
from ._context import Context
from ._errors import DataLostError, Error
from ._handle import Handle
from ._layout import Region
from ._library import ffi, from_text, lib, sized


class Claim(NamedTuple):
    start: int
    end: int
    buffer: weakref.ref[Handle]
    released: Completion


_lock = threading.Lock()
_claims: list[Claim] = []  # Disjoint, and in the order of their addresses.
_sweep_at = 64


def _overlapping(start: int, end: int) -> slice:
    first = bisect.bisect_right(_claims, start, key=lambda claim: claim.end)
    return slice(first, bisect.bisect_left(_claims, end, lo=first, key=lambda claim: claim.start))


def _sweep() -> None:
    # A finalizer or a callback may run while the lock is held, so they cannot remove a claim.
    global _sweep_at
    if len(_claims) >= _sweep_at:
        _claims[:] = [claim for claim in _claims if not claim.released.outcome.done()]
        _sweep_at = 64 + 2 * len(_claims)


def _is_open(claim: Claim) -> bool:
    buffer = claim.buffer()
    return buffer is not None and not buffer.closed


@contextmanager
def claim(start: int, size: int) -> Iterator[Callable[[Handle, Completion], None]]:
    """Waits until earlier buffers have left the bytes, and gives a way to record the new one."""

    def record(buffer: Handle, released: Completion) -> None:
        if size:
            _claims[place] = [Claim(start, start + size, weakref.ref(buffer), released)]
            _sweep()

    while True:
        with _lock:
            place = _overlapping(start, start + size) if size else slice(0)
            earlier = [each for each in _claims[place] if not each.released.outcome.done()]
            if not earlier:
                yield record
                return
        if any(map(_is_open, earlier)):
            raise ValueError("the array's memory is already wrapped: use that buffer, or close it")
        earlier[0].released.outcome.result()


def _can_change(array: NDArray[Any]) -> bool:
    """A read-only array may be a view of one that is not."""
    owner: Any = array
    while isinstance(owner, np.ndarray) and owner.base is not None:
        owner = owner.base
    owner = owner.obj if isinstance(owner, memoryview) else owner
    return not (isinstance(owner, bytes | mmap.mmap) and memoryview(owner).readonly)


class Wrapped(Buffer):
    _lends_copies = False  # The memory is the program's own, and runs keep it in step.

    def __init__(self, runtime: Context, array: NDArray[Any], name: str | None) -> None:
        if not array.flags.forc:
            raise ValueError(
                f"the array is not contiguous: its shape is {array.shape} and its strides are "
                f"{array.strides}. runtime.array(array) makes a buffer of a copy of it"
            )
        self._describe(runtime, array.shape, array.dtype, "C" if array.flags.c_contiguous else "F")
        base = array.base
        if isinstance(base, np.ndarray) and not base.flags.f_contiguous:
            self._is_column_major = False  # It is the transpose of a row-major array.
        self._state = ArrayState(_can_change(array))
        self.writable = array.flags.writeable
        self._array: NDArray[Any] | None = array
        label, address = from_text(name), array.ctypes.data

        def create(out: Any) -> int:
            pointer = runtime._pointer
            # Keeping the runtime too makes the exit wait for the write-back.
            self._released = Completion((array, runtime))
            options = sized(
                "yoke_buffer_options",
                name=label,
                released=_completion.callback,
                user=self._released.user,
            )
            memory = ffi.cast("void *", address)
            status = lib.yoke_buffer_wrap(pointer, memory, self.nbytes, options, out)
            return self._released.started(status)

        with claim(address, self.nbytes) as record:
            super().__init__(runtime, create)
            record(self, self._released)
        state, failures = self._state, runtime._failed_releases

        def note_failure(outcome: _completion.Outcome) -> None:
            if outcome.result()[0] != lib.YOKE_OK:
                failures.append((state, outcome.result()))

        self._released.outcome.add_done_callback(note_failure)
        self._released.join(runtime._unfinished)

    @contextmanager
    def _reporting_loss(self) -> Iterator[None]:
        try:
            with super()._reporting_loss():
                yield
        except DataLostError:
            self._state.has_untold_failure = False
            raise

    def _lose(self, region: Region) -> None:
        super()._lose(region)
        self._state.doubtful.add(region)

    def _acquire(self, access: tuple[Region, int], hold: Use) -> int:
        address = super()._acquire(access, hold)
        region, mode = access
        if not region[1]:
            return address
        coherence, regions = self._runtime._coherence, frozenset([region])
        if mode != lib.YOKE_READ:
            coherence.begin(self._runtime, hold, {self: Footprint(frozenset(), regions)})
            return address
        # Runs may read these bytes during the hold, which a refresh would wait for. So that comes
        # first, now that the bytes are known not to be lost.
        self._end_hold(hold)
        try:
            coherence.begin(self._runtime, hold, {self: Footprint(regions)})
            return super()._acquire(access, hold)
        except BaseException:
            self._end_hold(hold)
            raise

    @property
    def _memory(self) -> object:
        return self._array

    def close(self) -> None:
        """Waits for the buffer's runs. It raises if they lost some of the array."""
        if not self.closed:
            self._let_go()
            if not self._is_inherited:
                self._await_release()

    def _await_release(self) -> None:
        try:
            with self._reporting_loss():
                self._released.wait()
        except Error:
            self._state.is_release_told = True
            raise

    def _let_go(self) -> None:
        super().close()
        self._array = None
