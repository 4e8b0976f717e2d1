"""Launches that have been checked and laid out for C, which later ones of their form reuse.

Checking a launch takes several times as long as running it. But the checks depend only on the forms
of the arguments, so another launch need only put in its buffers, its values and its range.
"""

from __future__ import annotations

import concurrent.futures
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import Access, Argument, Local, Reduction, to_access
from ._buffer import Shape, View
from ._checks import Checks
from ._errors import MismatchError
from ._kernel import Kernel
from ._library import ffi
from ._operations import CheckedLaunch, to_range
from ._signature import request_signatures
from ._wrapped import Wrapped

MAX_FORMS = 256  # For each kernel.
Extent = tuple[Shape, Shape | None, Shape | None, float]  # The parameters of `to_range`.
_NUMBERS = frozenset(np.dtype(code).type for code in "?bBhHiIlLqQefdFD")
_WORD = ffi.sizeof("void *")


def form_of(argument: Any) -> object:
    """Equal for arguments that differ only in their buffer, their place in it, or their value.

    For the usual ones it is `_form`, or else the type, which is quicker to find out directly.
    """
    if isinstance(argument, View | Access):
        return argument._form
    if type(argument) in _NUMBERS:
        return type(argument)
    if isinstance(argument, np.generic | np.ndarray):
        return argument.dtype, argument.ndim
    if isinstance(argument, bytes):
        return len(argument)
    return argument if isinstance(argument, Local) else object()


def _combines_by_kernel(argument: object) -> bool:
    rule = argument.rule if isinstance(argument, Access) else None
    return isinstance(rule, Reduction) and isinstance(rule.combine, Kernel)


class PackedLaunch:
    """One thread uses it at a time. If it is reusable, it keeps no buffer and no kernel alive."""

    def __init__(self, kernel: Kernel, args: Sequence[Argument], split: int | None) -> None:
        """Waits for the kernel to be built, since nothing could hold the launch back later."""
        checked = CheckedLaunch(kernel, args, split)
        if claims := [claim for own in checked.unchecked for claim in own]:
            kernel._check_process()
            concurrent.futures.wait(request_signatures(claims))
            for claim in claims:
                claim.check()
        self._form = checked.form
        self._identity = object()
        self._extent: object = None
        self._buffers: list[tuple[int, bool, int, int]] = []
        self._values: list[tuple[int, NDArray[Any]]] = []
        self._bytes: list[tuple[int, Any]] = []
        self._limits: list[tuple[int, int]] = []
        self.is_reusable = not any(map(_combines_by_kernel, args))
        self._is_tracked = kernel._function is not None
        kept: list[Any] = []
        try:
            self.struct = checked.to_struct(kept)
            views = [each.view for each in checked.arguments if isinstance(each, Access)]
            handles = {id(kernel._counted), *(id(view.buffer._counted) for view in views)}
            self._kept = [each for each in kept if id(each) not in handles]
        finally:
            kept.clear()
        memory = ffi.buffer(self.struct.args, len(args) * ffi.sizeof("yoke_arg"))
        self._words = memoryview(memory).cast("P")  # It is quicker to assign to than a struct.
        for index, argument in enumerate(args):
            self._add_place(index, argument, self.struct.args[index])

    def _add_place(self, index: int, argument: Argument, field: Any) -> None:
        if isinstance(argument, View | Access):
            handle = ffi.offsetof("yoke_arg[]", index, "buffer") // _WORD
            offset = ffi.offsetof("yoke_arg[]", index, "region", "offset") // _WORD
            self._buffers.append((index, isinstance(argument, Access), handle, offset))
            self._is_tracked |= isinstance(to_access(argument).view.buffer, Wrapped)
        elif isinstance(argument, np.generic | np.ndarray):
            place = np.zeros((), argument.dtype.newbyteorder("="))
            field.value = ffi.cast("void *", place.ctypes.data)
            self._values.append((index, place))
            if place.dtype.kind in "iu" and not self._takes_all(index, place.dtype):
                self._limits.append((index, (1 << 8 * place.itemsize - 1) - 1))
        elif isinstance(argument, bytes):
            field.value = memory = ffi.new("char[]", len(argument))
            self._kept.append(memory)
            self._bytes.append((index, memory))

    def _takes_all(self, index: int, dtype: np.dtype[Any]) -> bool:
        """False for a parameter of the other signedness."""
        try:
            for bound in np.iinfo(dtype).min, np.iinfo(dtype).max:
                Checks.check_argument(self._form, index, np.array(bound, dtype))
        except MismatchError:
            return False
        return True

    def _set_range(self, extent: Extent) -> None:
        self._extent = None
        self.struct.range = to_range(*extent)[0]
        sizes = [n for own in extent for n in (own if type(own) is tuple else [own])]
        if all(each is None or isinstance(each, int | float | np.number) for each in sizes):
            self._extent = extent  # It cannot change.

    def fill(self, extent: Extent, args: Sequence[Any], kept: list[Any]) -> bool:
        """Adds the buffers' handles to `kept`. Returns whether Python must track the launch."""
        try:
            is_same = extent == self._extent
        except ValueError:  # A size is an array.
            is_same = False
        if not is_same:
            self._set_range(extent)
        for index, limit in self._limits:
            if not 0 <= args[index] <= limit:
                Checks.check_argument(self._form, index, args[index])
        for index, place in self._values:
            place[()] = args[index]
        for index, memory in self._bytes:
            ffi.memmove(memory, args[index], len(memory))
        words, is_tracked = self._words, self._is_tracked
        for index, has_mode, handle, offset in self._buffers:
            view = args[index].view if has_mode else args[index]
            buffer = view.buffer
            kept.append(buffer._counted or buffer._refuse_use())
            words[handle], words[offset] = buffer._address, view.offset
            if buffer._holds:
                is_tracked = True
        return is_tracked

    def key(self, args: Sequence[Any]) -> object:
        """Equal for launches that touch the same bytes alike. None if a buffer is acquired."""
        key = [self._identity]
        for index, has_mode, _, _ in self._buffers:
            view = args[index].view if has_mode else args[index]
            if (buffer := view.buffer)._holds:
                return None
            key += buffer._serial, view.offset
        return tuple(key)
