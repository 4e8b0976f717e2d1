"""The operations that graphs and streams share: their checks, and the fields of their C calls.

What the fields point to is added to `kept`.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._arguments import Access, Argument, Local, borrow, discard, normalized, read, to_fields
from ._buffer import Shape, View, to_shape
from ._checks import Checks, Launch, check_copy, check_orders
from ._function import Function, host_callback
from ._kernel import Kernel
from ._library import ffi, lib, sized


def to_range(size: Shape, local: Shape | None, offset: Shape | None, work: float) -> Any:
    fields = {"global": to_shape(size), "local": (), "offset": ()}
    dimensions = len(fields["global"])
    if not 1 <= dimensions <= 3:
        raise ValueError(f"the global size {size} must have 1 to 3 dimensions")
    for name, given in (("local", local), ("offset", offset)):
        if given is not None:
            fields[name] = to_shape(given)
            if len(fields[name]) != dimensions:
                raise ValueError(f"{name} is {given}, but the global size is {fields['global']}")
    return ffi.new("yoke_range *", {**fields, "dimensions": dimensions, "work": work})


class CheckedLaunch:
    """A launch but for its range. `unchecked` has what waits for a build, for each argument."""

    def __init__(self, kernel: Kernel, args: Sequence[Argument], split: int | None) -> None:
        if split not in (None, 0, 1, 2):
            raise ValueError(f"split is {split!r}, not a dimension from 0 to 2")
        self._kernel = kernel
        self._split = lib.YOKE_SPLIT_NONE if split is None else lib.YOKE_SPLIT_X + split
        self.arguments: list[Access | Local | bytes] = [normalized(each) for each in args]
        self.form = Launch(kernel._signature, len(args))
        self.unchecked = [Checks.check_argument(self.form, *each) for each in enumerate(args)]
        check_orders([each for each in self.arguments if isinstance(each, Access)])

    def to_struct(self, kept: list[Any]) -> Any:
        args = ffi.new("yoke_arg[]", [to_fields(each, kept) for each in self.arguments])
        kept += self._kernel._pointer, args
        return sized(
            "yoke_launch", kernel=kept[-2], args=args, arg_count=len(args), split=self._split
        )


def copy_fields(target: View, source: View, kept: list[Any]) -> tuple[list[Any], list[Access]]:
    accesses = [discard(target), read(source)]
    check_copy(target, source)
    fields = [borrow(target, kept), target._region(), borrow(source, kept), source._region()]
    return fields, accesses


def fill_fields(target: View, value: object, kept: list[Any]) -> tuple[list[Any], list[Access]]:
    access = discard(target)
    if (element := np.array(value, target.dtype)).size != 1 and target._is_transposed():
        raise ValueError("several values would fill a transposed buffer in the order of memory")
    pattern = element.tobytes()
    fields = [borrow(target, kept), target._region(), ffi.from_buffer(pattern), len(pattern)]
    return fields, [access]


def host_accesses(
    function: Callable[..., object] | None, args: Sequence[View | Access]
) -> list[Access]:
    accesses = [each for each in map(normalized, args) if isinstance(each, Access)]
    if len(accesses) != len(args):
        raise TypeError("a host function takes only buffers: give it values by a closure")
    if inspect.iscoroutinefunction(function) or not (function is None or callable(function)):
        raise TypeError(f"a host function must be a plain function, not {function!r}")
    return accesses


def host_fields(function: Function | None, accesses: list[Access], kept: list[Any]) -> list[Any]:
    callback, user = (host_callback, function.user) if function else (ffi.NULL, ffi.NULL)
    given = ffi.new("yoke_arg[]", [to_fields(each, kept) for each in accesses])
    return [callback, user, given, len(accesses)]
