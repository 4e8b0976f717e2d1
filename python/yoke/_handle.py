"""Ownership of the C library's counted handles."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar

from ._errors import Error, SystemCallError, check
from ._library import Record, ffi, lib, sized, to_address, to_record

if TYPE_CHECKING:
    from typing_extensions import Self

Member = TypeVar("Member")


class Living(Generic[Member]):
    """A weak set. Ctrl-C is lost if it strikes Python code in a finalizer, so this runs none."""

    def __init__(self) -> None:
        self._references: set[weakref.ref[Member]] = set()

    def add(self, member: Member) -> None:
        self._references.add(weakref.ref(member, self._references.discard))

    def members(self) -> list[Member]:
        return [member for each in self._references.copy() if (member := each()) is not None]

    def clear(self) -> None:
        self._references.clear()


_pointers: Living[Any] = Living()


def counted(pointer: Any, release: Any) -> Any:
    """The pointer, which is released when nothing refers to the result."""
    _pointers.add(result := ffi.gc(pointer, release))
    return result


def abandon_all() -> None:
    """Releases nothing more that exists now, for when yoke's threads are gone or out of reach."""
    for pointer in _pointers.members():
        ffi.gc(pointer, None)


os.register_at_fork(after_in_child=abandon_all)


class Handle:
    """Released by `close`, by the end of a `with` block, or when nothing refers to it."""

    _kind: str  # As in yoke_KIND_release.

    def __init__(self, owner: Handle | None, create: Callable[[Any], int]) -> None:
        """`create` is given the place for the new handle, and returns a status."""
        self._counted: Any = None
        out = ffi.new(f"yoke_{self._kind} **")
        check(create(out))
        # A call on another thread refers to this too, so closing never frees a handle under it.
        self._counted = counted(out[0], getattr(lib, f"yoke_{self._kind}_release"))
        self._address = to_address(out[0])
        self._process = os.getpid()
        self._owner = owner
        self._owned: Living[Handle] = Living()
        if owner is not None:
            owner._owned.add(self)

    @property
    def _pointer(self) -> Any:
        return self._counted or self._refuse_use()

    @property
    def _is_inherited(self) -> bool:
        """From the parent of a fork. No thread here would end a wait for its work."""
        return self._process != os.getpid()

    def _check_process(self) -> None:
        if self._is_inherited:
            raise SystemCallError(f"a child of fork cannot use its parent's {self._kind}")

    def _refuse_use(self) -> NoReturn:
        raise ValueError(f"the {self._kind} is closed")

    def _record(self, record: type[Record], struct: str, query: Any, *indices: int) -> Record:
        out = sized(struct)
        check(query(self._pointer, *indices, out))
        return to_record(record, out)

    @property
    def closed(self) -> bool:
        return self._counted is None

    def close(self) -> None:
        """Releases the handle. Closing it again does nothing."""
        self._counted = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            self.close()
        except Error:
            # Data lost to the exception under way must not hide it.
            if kind is None:
                raise

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {self._kind} cannot be copied or pickled")
