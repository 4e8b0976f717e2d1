"""What a node is given, and how it becomes a yoke_arg."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from ._buffer import Part, View
from ._exchange import is_foreign_tensor
from ._kernel import Kernel
from ._layout import Mode, packed_strides
from ._library import enumerator, ffi, lib, sized

Layout = Literal["region", "buffer", "packed"] | None
Combine = Literal["sum", "minimum", "maximum"]
_new = object.__new__
Value = np.generic | NDArray[Any] | bytes


@dataclass(frozen=True)
class Local:
    """Local memory for each work-group."""

    nbytes: int


@dataclass(frozen=True)
class Slices:
    """How an argument follows a split launch.

    The work-items at index i of the split dimension touch only slice i // `indices`, or with
    "group" the slice of their work-group. Slice k is `width` positions along `axis` from
    k * `width`. They also read `halo` slices on each side, which with `wraps` go on at the
    other end.
    """

    axis: int = 0
    width: int = 1
    indices: int | Literal["group"] = 1
    halo: int = 0
    wraps: bool = False


@dataclass(frozen=True)
class Reduction:
    combine: Combine | Kernel
    identity: object


@dataclass(frozen=True)
class Access:
    """A buffer argument with its mode. `read`, `read_write`, `discard` and `reduce` make one.

    With no layout, a kernel takes it only if its elements follow each other in order.
    """

    view: View
    mode: Mode
    layout: Layout = None
    rule: Slices | Reduction | None = None

    def __post_init__(self) -> None:
        check_view(self.view)
        self.view._mode(self.mode)

    @functools.cached_property
    def _form(self) -> object:
        """Accesses of one form pass the same checks, and differ only in their buffer and offset."""
        form, rule = (self.view._form, self.mode, self.layout), self.rule
        if isinstance(rule, Slices):
            return *form, rule, self.view.offset if self.layout == "buffer" else 0
        if isinstance(rule, Reduction) and isinstance(rule.combine, str):
            return *form, rule.combine
        return form if rule is None else object()

    def _as_given(self) -> View:
        """The shape and strides at the address that the node gets."""
        view = self.view.buffer if self.layout == "buffer" else self.view
        if self.layout != "packed":
            return view
        strides = packed_strides(view.shape, view.strides, view.dtype.itemsize)
        return Part(view.buffer, view.dtype, view.shape, strides, 0)


Argument = View | Access | Local | Value


def _access(view: View, mode: Mode, layout: Layout, slices: Slices | None) -> Access:
    """Loops of launches make many, and the constructor of a frozen class is slow."""
    if layout is None and slices is None and isinstance(view, View):
        if mode != "read":
            view.buffer._check_writable()
        fields = (access := _new(Access)).__dict__
        fields["view"], fields["mode"], fields["_form"] = view, mode, view._plain_forms[mode]
        return access
    return Access(view, mode, layout, slices)


def read(view: View, slices: Slices | None = None, *, layout: Layout = None) -> Access:
    """The node only reads it."""
    return _access(view, "read", layout, slices)


def read_write(view: View, slices: Slices | None = None, *, layout: Layout = None) -> Access:
    """The node may read or write any of it. A bare buffer means this."""
    return _access(view, "read-write", layout, slices)


def discard(view: View, slices: Slices | None = None, *, layout: Layout = None) -> Access:
    """The node writes every byte of it before reading that byte."""
    return _access(view, "discard", layout, slices)


def reduce(view: View, combine: Combine | Kernel = "sum", identity: object = 0) -> Access:
    """A split launch only accumulates into it. `identity` is for a kernel that combines."""
    return Access(view, "read-write", None, Reduction(combine, identity))


@overload
def reinterpret(argument: View) -> View: ...
@overload
def reinterpret(argument: Value) -> bytes: ...
def reinterpret(argument: View | Value) -> View | bytes:
    """A buffer or a value whose bytes a kernel or a copy may take for any type."""
    if isinstance(argument, View):
        part = argument._part(argument.shape, argument.strides, argument.offset)
        part._is_typed = False
        return part
    if isinstance(value := normalized(argument), bytes):
        return value
    raise TypeError("reinterpret a buffer before it is given a mode: read(reinterpret(buffer))")


def to_access(argument: View | Access) -> Access:
    return Access(argument, argument._mode(None)) if isinstance(argument, View) else argument


def _not_a_view(given: object) -> str:
    kind = type(given).__name__
    return f"expected a buffer, not a {kind}: runtime.array and runtime.wrap make one"


def check_view(given: object) -> None:
    if not isinstance(given, View):
        raise TypeError(_not_a_view(given))


def normalized(argument: Argument) -> Access | Local | bytes:
    if isinstance(argument, View):
        return to_access(argument)
    if isinstance(argument, np.ndarray) and argument.ndim:
        raise TypeError(_not_a_view(argument))
    if isinstance(argument, np.generic | np.ndarray) and not argument.dtype.hasobject:
        return np.asarray(argument, argument.dtype.newbyteorder("=")).tobytes()
    if isinstance(argument, Access | Local | bytes):
        return argument
    if is_foreign_tensor(argument):
        raise TypeError(_not_a_view(argument))
    raise TypeError(
        f"a {type(argument).__name__} has no size that a kernel can know: "
        "pass a NumPy scalar such as np.float32(2) or np.int32(2)"
    )


def _slices(access: Access, rule: Slices) -> Any:
    view = access.view
    if not -len(view.shape) <= rule.axis < len(view.shape):
        raise ValueError(f"the shape {view.shape} has no axis {rule.axis}")
    if rule.width < 1 or (rule.indices != "group" and rule.indices < 1):
        raise ValueError(f"{rule} must have a width and indices of at least 1")
    stride = view.strides[rule.axis]
    outer = [
        s for s, length in zip(view.strides, view.shape, strict=True) if s > stride and length > 1
    ]
    pitch, start = min(outer, default=0), view.offset if access.layout == "buffer" else 0
    return sized(
        "yoke_slices",
        bytes=stride * rule.width,
        indices=lib.YOKE_EACH_GROUP if rule.indices == "group" else rule.indices,
        origin=start % pitch if pitch else start,
        halo=rule.halo,
        pitch=pitch,
        wraps=rule.wraps,
    )


def _reduction(dtype: np.dtype[Any], rule: Reduction, kept: list[Any]) -> Any:
    if not isinstance(rule.combine, Kernel):
        return sized(
            "yoke_reduction",
            combine=enumerator("yoke_combine", "YOKE_COMBINE_", rule.combine),
            type=enumerator("yoke_type", "YOKE_TYPE_", dtype.name),
        )
    kernel, identity = (
        rule.combine._pointer,
        ffi.from_buffer(np.array(rule.identity, dtype).tobytes()),
    )
    kept += kernel, identity
    return sized(
        "yoke_reduction",
        combine=lib.YOKE_COMBINE_KERNEL,
        kernel=kernel,
        identity=identity,
        element_size=dtype.itemsize,
    )


def to_fields(argument: Access | Local | bytes, kept: list[Any]) -> dict[str, Any]:
    """The fields of a yoke_arg. What they point to is added to `kept`."""
    if isinstance(argument, Local):
        return {"kind": lib.YOKE_ARG_LOCAL, "size": argument.nbytes}
    if isinstance(argument, bytes):
        kept.append(ffi.from_buffer(argument))
        return {"kind": lib.YOKE_ARG_VALUE, "value": kept[-1], "size": len(argument)}
    fields = {
        "mode": enumerator("yoke_mode", "YOKE_", argument.mode),
        "layout": enumerator("yoke_layout", "YOKE_LAYOUT_", argument.layout or "region"),
        "region": argument.view._region(),
    }
    if isinstance(argument.rule, Slices):
        kept.append(_slices(argument, argument.rule))
        fields["slices"] = kept[-1]
    elif isinstance(argument.rule, Reduction):
        kept.append(_reduction(argument.view.dtype, argument.rule, kept))
        fields["reduction"] = kept[-1]
    elif argument.rule is not None:
        raise TypeError(f"expected yoke.Slices, not a {type(argument.rule).__name__}")
    return {**fields, "buffer": borrow(argument.view, kept)}


@contextmanager
def keeping() -> Iterator[list[Any]]:
    """Gives a list for what the arguments of a C call point to."""
    kept: list[Any] = []
    try:
        yield kept
    finally:
        kept.clear()  # A traceback must not keep a buffer from closing.


def borrow(view: View, kept: list[Any]) -> Any:
    """The buffer's handle for a struct. It is a plain pointer, which lasts as long as `kept`."""
    kept.append(view.buffer._pointer)
    return ffi.cast("yoke_buffer *", kept[-1])
