"""Buffers, their parts, and the host's access to them."""

from __future__ import annotations

import functools
import itertools
import math
import operator
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn, SupportsIndex, get_args

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._coherence import Footprint, HostGraph, Use
from ._completion import Completion, callback
from ._context import Context
from ._errors import DataLostError, InvalidError, check
from ._exchange import to_array
from ._handle import Handle
from ._interrupt import interruptible, is_main_thread
from ._layout import Loan, Memory, Mode, Region, Shaped, dense_strides, packed_strides, rows_of
from ._library import enumerator, ffi, from_text, lib, sized, to_address
from ._read import read_into
from ._regions import overlap

Shape = SupportsIndex | Iterable[SupportsIndex]
Index = SupportsIndex | slice | tuple[SupportsIndex | slice, ...]


_serials = itertools.count()


@functools.lru_cache(4096, typed=True)
def _token(*facts: object) -> object:
    """It stands for the facts, and is quicker to compare."""
    return object()


def _report_unwritten(*_: object) -> int:
    return int(lib.yoke_fail(lib.YOKE_ERROR_HOST, b"an exception kept it from replacing lost data"))


_fail_unwritten = ffi.callback("yoke_host_function *", _report_unwritten)


def to_shape(shape: Shape) -> tuple[int, ...]:
    lengths = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    if any(length < 0 for length in lengths):
        raise ValueError(f"{lengths} has a negative size")
    return lengths


class View:
    """A buffer, or what indexing one gives. It touches no data, and keeps its buffer alive."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    """In bytes from the buffer's start."""
    _is_typed = True  # False if kernels may take its bytes for any type.
    _is_column_major = False  # Whether the program knows its first axis to be the innermost.

    @property
    def buffer(self) -> Buffer:
        raise NotImplementedError

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def T(self) -> View:
        part = self._part(self.shape[::-1], self.strides[::-1], self.offset)
        part._is_column_major = False
        return part

    @functools.cached_property
    def _form(self) -> object:
        """Views of one form pass the same checks."""
        flags = self._is_typed, self._is_column_major
        kind = self.buffer._lends_copies, self.buffer.writable
        return _token(self.dtype, self.shape, self.strides, *flags, *kind)

    @functools.cached_property
    def _plain_forms(self) -> dict[Mode, object]:
        """The forms of its accesses that have only a mode."""
        return {mode: _token(self._form, mode) for mode in get_args(Mode)}

    def _part(self, shape: tuple[int, ...], strides: tuple[int, ...], offset: int) -> Part:
        flags = self._is_typed, self._is_column_major
        return Part(self.buffer, self.dtype, shape, strides, offset, *flags)

    def _is_transposed(self) -> bool:
        order = axis_order(self) if len(self.shape) > 1 else []
        return order != sorted(order, reverse=not self._is_column_major)

    def __getitem__(self, index: Index) -> View:
        """Takes integers and slices, as NumPy does."""
        indices = index if isinstance(index, tuple) else (index,)
        if len(indices) > len(self.shape):
            raise IndexError(f"{len(indices)} indices for the shape {self.shape}")
        indices += (slice(None),) * (len(self.shape) - len(indices))
        offset, shape, strides = self.offset, [], []
        for each, length, stride in zip(indices, self.shape, self.strides, strict=True):
            if isinstance(each, slice):
                chosen = range(length)[each]
                if chosen.step < 0:
                    raise IndexError("a part of a buffer cannot run backwards")
                offset += chosen.start * stride
                shape.append(len(chosen))
                strides.append(chosen.step * stride)
            elif -length <= operator.index(each) < length:
                offset += operator.index(each) % length * stride
            else:
                raise IndexError(f"the index {each} is outside an axis of length {length}")
        offset = 0 if 0 in shape else offset
        return self._part(tuple(shape), tuple(strides), offset)

    def acquire(self, mode: Mode | None = None) -> AbstractContextManager[NDArray[Any]]:
        """Waits for the earlier runs and gives the data as an array.

        Later runs that conflict wait for the end of the `with` block. The mode is "read-write"
        unless the buffer is read-only. A wrapped array is given in place. Any other buffer gives a
        copy, which it takes back when the block ends.
        """
        if (mode := self._mode(mode)) == "discard":
            return self.buffer._hold_to_overwrite(self)
        return self.buffer._hold(self, mode)

    def get(self) -> NDArray[Any]:
        """A copy of the data, after the earlier runs."""
        buffer, region, result = self.buffer, self._region(), packed_array(self)
        if buffer.closed:
            buffer._refuse_use()
        with _OwnStream(buffer._runtime) as stream:
            buffer._read(region, result, stream, lambda function, *fields: function(*fields))
        return result

    def set(self, values: ArrayLike) -> None:
        """Assigns to all of it as NumPy would, after the earlier runs. After Ctrl-C it goes on."""
        given, mode = to_array(values, self.dtype), self._mode("discard")
        source = np.broadcast_to(given, self.shape)

        def assign() -> None:  # A hold that discards, and then wrote nothing, would lose the data.
            with self.buffer._hold(self, mode, is_brief=True) as array:
                array[...] = source

        self.buffer._refuse_to_wait(self._region(), mode)
        try:
            interruptible(assign)
        except BaseException:
            source = given.copy()  # The program may change its array now.
            raise

    def _mode(self, mode: Mode | None) -> Mode:
        if mode not in (None, "read"):
            self.buffer._check_writable()
        return mode or ("read-write" if self.buffer.writable else "read")

    def _region(self) -> Region:
        if 0 in self.shape:
            return (0, 0, 1, 0)
        return (self.offset, *rows_of(self.shape, self.strides, self.dtype.itemsize))

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        """Exports what `get` gives."""
        if copy is False:
            raise BufferError("a buffer's data may be on a device, so only a copy can be exported")
        return self.get().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0  # The host.

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a buffer's data may be on a device: use get() or acquire()")

    def __repr__(self) -> str:
        return f"<yoke.{'Buffer' if self is self.buffer else 'View'} {self.dtype} {self.shape}>"


@dataclass(eq=False, repr=False)
class Part(View):
    _buffer: Buffer
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    _is_typed: bool = True
    _is_column_major: bool = False

    @property
    def buffer(self) -> Buffer:
        return self._buffer


def axis_order(view: View) -> list[int]:
    """The axes that have several elements, from the innermost in memory to the outermost."""
    axes = [axis for axis, length in enumerate(view.shape) if length > 1]
    return [] if 0 in view.shape else sorted(axes, key=view.strides.__getitem__)


def is_dense(view: View) -> bool:
    return view._region()[2] == 1


def packed_array(view: View) -> NDArray[Any]:
    """A new array that has the view's elements in their order in memory, with no gaps."""
    if len(view.shape) < 2:
        return np.empty(view.shape, view.dtype)
    strides = packed_strides(view.shape, view.strides, view.dtype.itemsize)
    return np.ndarray(view.shape, view.dtype, strides=strides)


def bytes_of(array: NDArray[Any]) -> Any:
    """For an array that has no gaps."""
    return ffi.from_buffer(array if array.ndim < 2 else array.ravel("K"))


class _OwnStream(Handle):
    """For one read."""

    _kind = "stream"

    def __init__(self, runtime: Handle) -> None:
        super().__init__(None, lambda out: lib.yoke_stream_create(runtime._pointer, out))


class Buffer(Handle, View):
    """An array with one logical value, wherever its copies are. See `Runtime.array` and `wrap`."""

    _kind = "buffer"
    offset = 0
    writable = True
    _lends_copies = True
    _mismatches: Sequence[str] = ()  # Why a run that writes it was refused, until that is told.

    def _describe(
        self, runtime: Context, shape: tuple[int, ...], dtype: DTypeLike, order: str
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
        self._loans: dict[Use, Loan] = {}
        self._serial = next(_serials)  # Unlike an id, no later buffer has it.

    @property
    def buffer(self) -> Buffer:
        return self

    @property
    def address(self) -> int | None:
        """Of its first byte in host memory, or None for a temporary. See yoke_buffer_address."""
        return to_address(lib.yoke_buffer_address(self._pointer)) or None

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
            causes, self._mismatches = self._mismatches, ()
            if causes:
                note = f"a run that writes the buffer was refused: {causes[0]}"
                raise DataLostError(f"{error}; {note}") from None
            raise

    def _read(
        self, region: Region, out: NDArray[Any], stream: Handle, call: Callable[..., int]
    ) -> None:
        self._refuse_to_wait(region, "read")
        try:
            read_into(bytes_of(out), stream._pointer, self._pointer, region, call)
        except DataLostError:
            with self._reporting_loss():
                raise
        if (coherence := self._runtime._coherence).uses:
            coherence.observe(Use({id(self)}, set()))

    def _submit_node(self, region: Region, mode: int, name: bytes, function: Any) -> Completion:
        """Runs one host node. Its result does not count as told."""
        with HostGraph(self._runtime) as graph:
            graph.add(self, [region], mode, name, function)
            end = Completion(self._runtime)
            options = sized("yoke_run_options", callback=callback, user=end.user, relayed=True)
            check(end.started(lib.yoke_graph_submit(graph._pointer, options, ffi.NULL)))
        end.join(self._runtime._unfinished)
        return end

    def _fetch(self, region: Region) -> bool:
        """Brings the region to the host, unless it is lost. Ctrl-C in this wait changes nothing."""
        end = self._submit_node(region, lib.YOKE_READ, b"fetch for an acquire", ffi.NULL)
        return bool(end.outcome.result()[0] == lib.YOKE_OK)

    def _lose(self, region: Region) -> None:
        self._submit_node(region, lib.YOKE_DISCARD, b"acquire", _fail_unwritten)

    @contextmanager
    def _hold_to_overwrite(self, view: View) -> Iterator[NDArray[Any]]:
        """Ctrl-C or an exception can keep the program from writing all that it has promised to.

        The end of a hold that discards would then make the host's stale bytes the value. So only
        lost bytes are really discarded, and those are lost again unless the block ends normally.
        """
        self._refuse_to_wait(region := view._region(), "discard")
        is_lost = not self._fetch(region)
        try:
            with self._hold(view, "discard" if is_lost else "read-write") as array:
                yield array
        except BaseException:
            if is_lost and not (self.closed or self._is_inherited):
                self._lose(region)
            raise

    def _acquire(self, access: tuple[Region, int], hold: Use) -> int:
        data = ffi.new("void **")
        with self._reporting_loss():
            check(lib.yoke_host_acquire(self._pointer, *access, data))
        self._holds[hold] = access
        self._runtime._coherence.observe(hold)
        return to_address(data[0])

    @contextmanager
    def _hold(self, view: View, mode: Mode, is_brief: bool = False) -> Iterator[NDArray[Any]]:
        """In a brief hold, the program submits nothing, waits for nothing and keeps no view."""
        access = view._region(), enumerator("yoke_mode", "YOKE_", mode)
        self._refuse_to_wait(access[0], mode)
        if mode != "discard" and is_main_thread():
            # After Ctrl-C an acquire goes on, and would use up the report of a refused run.
            self._fetch(access[0])
        hold = Use(
            {id(self)}, set() if mode == "read" else {id(self)}, holder=threading.get_ident()
        )
        try:
            address = interruptible(
                lambda: self._acquire(access, hold), lambda _: self._end_hold(hold)
            )
            form = Shaped(view.dtype, view.shape, view.strides)
            array = Memory(address, form, mode != "read", self._memory).array()
            if is_brief or not self._lends_copies:
                yield array
                return
            self._loans[hold] = loan = Loan(array, is_read=mode != "discard")
            array = loan.memory().array()
            try:
                yield array
            finally:
                array.flags.writeable = False  # What was written later would not reach the buffer.
        finally:
            self._end_hold(hold)

    def _refuse_to_wait(self, region: Region, mode: Mode) -> None:
        if self._holds:
            regions = frozenset([region])
            wanted = Footprint(regions, frozenset() if mode == "read" else regions)
            refuse_to_wait(self._holds_in_the_way(wanted))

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
        if loan := self._loans.pop(hold, None):
            loan.give_back()
        self._runtime._coherence.end(hold)
        if (access := self._holds.pop(hold, None)) and not (self.closed or self._is_inherited):
            check(lib.yoke_host_release(self._pointer, *access))

    def _end_holds(self) -> None:
        for key in self._holds.copy():
            self._end_hold(key)

    def close(self) -> None:
        self._end_holds()  # A `with` block may keep the handle long after this.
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
        runtime: Context,
        shape: Shape,
        dtype: DTypeLike,
        order: str,
        name: str | None,
        temporary: bool,
        pageable: bool = False,
    ) -> None:
        self._describe(runtime, to_shape(shape), dtype, order)
        label = from_text(name)
        options = sized("yoke_buffer_options", name=label, temporary=temporary, pageable=pageable)
        super().__init__(
            runtime, lambda out: lib.yoke_buffer_create(runtime._pointer, self.nbytes, options, out)
        )
