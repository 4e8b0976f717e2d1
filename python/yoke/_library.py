"""The C library, and conversions to and from its types."""

import dataclasses
import functools
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ._declarations import ffi as _ffi

ffi: Any = _ffi
try:
    lib: Any = ffi.dlopen(str(Path(__file__).parent / "_native/lib/libyoke.so.0"))
except OSError as error:
    raise ImportError(
        f"yoke needs the system's OpenCL loader, hwloc, Jansson, libuv and xxHash: {error}"
    ) from error

Record = TypeVar("Record")
_type_hints = functools.cache(typing.get_type_hints)


def to_text(string: Any) -> str:
    return str(ffi.string(string).decode(errors="replace"))


def from_text(text: str | None) -> Any:
    """A C string that lasts as long as the result does."""
    if text is None:
        return ffi.NULL
    if not isinstance(text, str):
        raise TypeError(f"expected a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError("the text has a NUL character, where C would cut it off")
    return ffi.new("char[]", text.encode(errors="surrogateescape"))


def sized(struct: str, **fields: object) -> Any:
    """A zeroed struct with its `struct_size`. The caller keeps alive what `fields` point to."""
    return ffi.new(f"{struct} *", {"struct_size": ffi.sizeof(struct), **fields})


@functools.cache
def enumerator(enum: str, prefix: str, word: str | None) -> int:
    """The value of `word`, such as "round-robin", in a C enum. None is 0."""
    values = {
        name.removeprefix(prefix).lower().replace("_", "-"): value
        for name, value in ffi.typeof(enum).relements.items()
    }
    if word is not None and word not in values:
        raise ValueError(f"{word!r} is not one of {', '.join(sorted(values))}")
    return 0 if word is None else int(values[word])


def to_record(record: type[Record], struct: Any) -> Record:
    """Fills a dataclass from the struct's fields of the same names."""
    values, types = {}, _type_hints(record)  # type: ignore[arg-type]
    for field in dataclasses.fields(record):  # type: ignore[arg-type]
        kind: Callable[[Any], object] = field.metadata.get("convert", types[field.name])
        values[field.name] = (to_text if kind is str else kind)(getattr(struct, field.name))
    return record(**values)


def to_address(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))


version = to_text(lib.yoke_version())
