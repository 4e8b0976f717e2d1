"""Buffers, and the host's access to them."""

from __future__ import annotations

import mmap
import operator
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _completion, _wrapped
from ._coherence import ArrayState, Footprint, Use
from ._errors import DataLostError, InvalidError, check
from ._handle import Handle
from ._interrupt import interruptible
from ._library import enumerator, ffi, from_text, lib, sized, to_address
from ._regions import overlap
from ._view import Memory, Mode, Region, View, dense_strides

if TYPE_CHECKING:
    from ._runtime import Runtime

Shape = SupportsIndex | Iterable[SupportsIndex]


def to_shape(shape: Shape) -> tuple[int, ...]:
    lengths = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    if any(length < 0 for length in lengths):
        raise ValueError(f"{lengths} has a negative size")
    return lengths


class Buffer(Handle, View):
    """An array with one logical value, wherever its copies are. See `Runtime.array` and `wrap`."""

    _kind = "buffer"
    offset = 0
    writable = True
    _mismatch: str | None = None  # Why a run that would have written it was refused.

    def _describe(
        self, runtime: Runtime, shape: tuple[int, ...], dtype: DTypeLike, order: str
    ) -> None:
        self._runtime = runtime
        self.dtype, self.shape = np.dtype(dtype), shape
        if self.dtype.hasobject or not self.dtype.isnative or not self.dtype.itemsize:
            remedy = "" if self.dtype.isnative else ": runtime.array converts the byte order"
            raise TypeError(f"a kernel cannot use the dtype {self.dtype}{remedy}")
        if self.dtype.subdtype:
            raise TypeError(f"make the dimensions of {self.dtype} part of the shape")
        if order not in ("C", "F"):
            raise ValueError(f"the order is {order!r}, not 'C' or 'F'")
        self.strides = dense_strides(shape, self.dtype.itemsize, order)
        self._is_column_major = order == "F"
        self._holds: dict[Use, tuple[Region, int]] = {}

    @property
    def buffer(self) -> Buffer:
        return self

    @property
    def _memory(self) -> object:
        """What keeps the host's copy allocated."""
        return self._pointer

    def _check_writable(self) -> None:
        if not self.writable:
            raise ValueError("the array is read-only, so its buffer cannot be written")

    @contextmanager
    def _reporting_loss(self) -> Iterator[None]:
        try:
            yield
        except DataLostError as error:
            cause, self._mismatch = self._mismatch, None
            if cause and "CL_INVALID_KERNEL_ARGS" in str(error):
                raise DataLostError(f"{error}: {cause}") from None
            raise

    def _acquire(self, access: tuple[Region, int], hold: Use, is_brief: bool) -> int:
        data = ffi.new("void **")
        with self._reporting_loss():
            check(lib.yoke_host_acquire(self._pointer, *access, data))
        self._holds[hold] = access
        self._runtime._coherence.observe(hold)
        return to_address(data[0])

    @contextmanager
    def _hold(self, view: View, mode: Mode, is_brief: bool = False) -> Iterator[NDArray[Any]]:
        """During a brief hold, the script submits nothing and waits for nothing."""
        access = view._region(), enumerator("yoke_mode", "YOKE_", mode)
        regions = frozenset([access[0]])
        wanted = Footprint(regions, frozenset() if mode == "read" else regions)
        refuse_to_wait(self._holds_in_the_way(wanted))
        hold = Use(
            {id(self)}, set() if mode == "read" else {id(self)}, holder=threading.get_ident()
        )
        try:
            address = interruptible(
                lambda: self._acquire(access, hold, is_brief), lambda _: self._end_hold(hold)
            )
            with self._lend(Memory(address, view, mode != "read", self._memory).array()) as array:
                yield array
        finally:
            self._end_hold(hold)

    @contextmanager
    def _lend(self, array: NDArray[Any]) -> Iterator[NDArray[Any]]:
        try:
            yield array
        finally:
            array.flags.writeable = False  # A device would not see what was written later.

    def _holds_in_the_way(self, wanted: Footprint) -> list[tuple[Buffer, Use]]:
        """This thread's holds that an access would wait for."""
        return [
            (self, hold)
            for hold, (region, mode) in self._holds.copy().items()
            if hold.holder == threading.get_ident()
            and overlap(
                [region], wanted.written if mode == lib.YOKE_READ else wanted.read | wanted.written
            )
        ]

    def _end_hold(self, hold: Use) -> None:
        self._runtime._coherence.end(hold)
        if (access := self._holds.pop(hold, None)) and not (self.closed or self._is_inherited):
            check(lib.yoke_host_release(self._pointer, *access))

    def _end_holds(self) -> None:
        for key in self._holds.copy():
            self._end_hold(key)

    def close(self) -> None:
        self._end_holds()  # An acquired array may keep the handle long after this.
        super().close()


def refuse_to_wait(holds: Iterable[tuple[Buffer, Use]]) -> None:
    for buffer, hold in holds:
        if hold in buffer._holds and hold.holder == threading.get_ident():
            raise InvalidError(
                f"this would wait for ever, since this thread has acquired {buffer!r}: "
                "leave that `with` block first"
            )


class Allocated(Buffer):
    def __init__(
        self,
        runtime: Runtime,
        shape: Shape,
        dtype: DTypeLike,
        order: str,
        name: str | None,
        temporary: bool,
    ) -> None:
        self._describe(runtime, to_shape(shape), dtype, order)
        label = from_text(name)
        options = sized("yoke_buffer_options", name=label, temporary=temporary)
        super().__init__(
            runtime, lambda out: lib.yoke_buffer_create(runtime._pointer, self.nbytes, options, out)
        )


def _can_change(array: NDArray[Any]) -> bool:
    """A read-only array may be a view of one that is not."""
    owner: Any = array
    while isinstance(owner, np.ndarray) and owner.base is not None:
        owner = owner.base
    owner = owner.obj if isinstance(owner, memoryview) else owner
    return not (isinstance(owner, bytes | mmap.mmap) and memoryview(owner).readonly)


class Wrapped(Buffer):
    def __init__(self, runtime: Runtime, array: NDArray[Any], name: str | None) -> None:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"only a NumPy array can be wrapped, not a {type(array).__name__}")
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
            self._released = _completion.Completion((array, runtime))
            options = sized(
                "yoke_buffer_options",
                name=label,
                released=_completion.callback,
                user=self._released.user,
            )
            memory = ffi.cast("void *", address)
            status = lib.yoke_buffer_wrap(pointer, memory, self.nbytes, options, out)
            return self._released.started(status)

        with _wrapped.claim(address, self.nbytes) as record:
            super().__init__(runtime, create)
            record(self, self._released)
        state, failures = self._state, runtime._failed_releases

        def note_failure(outcome: _completion.Outcome) -> None:
            if outcome.result()[0] != lib.YOKE_OK:
                failures.append((state, outcome.result()))

        self._released.outcome.add_done_callback(note_failure)
        self._released.join(runtime._unfinished)

    @contextmanager
    def _lend(self, array: NDArray[Any]) -> Iterator[NDArray[Any]]:
        yield array  # It is the script's own memory.

    @contextmanager
    def _reporting_loss(self) -> Iterator[None]:
        try:
            with super()._reporting_loss():
                yield
        except DataLostError:
            self._state.has_untold_failure = False
            raise

    def _acquire(self, access: tuple[Region, int], hold: Use, is_brief: bool) -> int:
        address = super()._acquire(access, hold, is_brief)
        region, mode = access
        if is_brief or not region[1]:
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
            return super()._acquire(access, hold, is_brief)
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
        with self._reporting_loss():
            self._released.wait()

    def _let_go(self) -> None:
        super().close()
        self._array = None
