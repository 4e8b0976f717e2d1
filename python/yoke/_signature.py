"""A kernel's parameters, and whether arguments have their types."""

from __future__ import annotations

import enum
import functools
import re
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from ._errors import MismatchError, check
from ._interrupt import in_background
from ._library import ffi, lib, sized, to_record, to_text

Kind = Literal["buffer", "value", "local"]
# In the order of yoke_image_type.
ImageType = Literal["1d", "1d-buffer", "1d-array", "2d", "2d-array", "3d"]
_KINDS = {lib.YOKE_ARG_BUFFER: "buffer", lib.YOKE_ARG_VALUE: "value", lib.YOKE_ARG_LOCAL: "local"}
_DTYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "long": "i8",
    "ulong": "u8",
    "half": "f2",
    "float": "f4",
    "double": "f8",
}


def _to_dtype(scalar: Any) -> np.dtype[Any] | None:
    return np.dtype(_DTYPES[to_text(scalar)]) if scalar != ffi.NULL else None


class Qualifier(enum.IntFlag):
    """How a `Parameter` is declared."""

    CONST = lib.YOKE_QUALIFIER_CONST
    RESTRICT = lib.YOKE_QUALIFIER_RESTRICT
    VOLATILE = lib.YOKE_QUALIFIER_VOLATILE
    CONSTANT = lib.YOKE_QUALIFIER_CONSTANT
    READ_ONLY = lib.YOKE_QUALIFIER_READ_ONLY
    WRITE_ONLY = lib.YOKE_QUALIFIER_WRITE_ONLY
    SAMPLER = lib.YOKE_QUALIFIER_SAMPLER


@dataclass(frozen=True)
class Parameter:
    """`scalar` is what the value or the pointee is made of, or None for a struct or void.

    `size` is that of a value, or 0 where it is not known. It and `qualifiers` are not compared.
    """

    name: str
    type: str
    kind: Kind = field(metadata={"convert": _KINDS.__getitem__})
    scalar: np.dtype[Any] | None = field(metadata={"convert": _to_dtype})
    size: int = field(default=0, compare=False)
    qualifiers: int = field(default=0, compare=False, metadata={"convert": Qualifier})
    image_type: ImageType | None = field(
        default=None, metadata={"convert": (None, *get_args(ImageType)).__getitem__}
    )


def read_parameters(kernel: Any, device: int) -> tuple[Parameter, ...]:
    info, out = sized("yoke_kernel_info"), sized("yoke_parameter")
    check(lib.yoke_kernel_query(kernel, device, info))
    parameters = []
    for index in range(info.parameter_count):
        check(lib.yoke_kernel_parameter(kernel, device, index, out))
        parameters.append(to_record(Parameter, out))
    return tuple(parameters)


class Signature:
    """The parameters on each device that can run a kernel, which are known once it is built."""

    def __init__(self, name: str, kernel: Any, device_count: int) -> None:
        self.name = name
        self.forms: set[tuple[Parameter, ...]] | None = None
        self.failure: tuple[int, str] | None = None  # The status and message, if it has no form.
        self._kernel, self._device_count = kernel, device_count
        self._lock = threading.Lock()
        self._read: Future[None] | None = None

    def request(self) -> Future[None]:
        """Starts the build, unless that has been done."""
        with self._lock:
            self._read = self._read or in_background(self._read_forms)
            return self._read

    def _read_forms(self) -> None:
        kernel, self._kernel = self._kernel, None
        forms = {
            read_parameters(kernel, device)
            for device in range(self._device_count)
            if lib.yoke_kernel_query(kernel, device, sized("yoke_kernel_info")) == lib.YOKE_OK
        }
        if not forms:
            self.failure = lib.yoke_kernel_build(kernel), to_text(lib.yoke_last_error())
        self.forms = forms


class Typed(NamedTuple):
    """What the check needs to know of an argument."""

    kind: Kind
    dtype: np.dtype[Any]
    has_triples: bool = False  # Of a buffer: its innermost axis has three elements.
    integer: int | None = None  # Of a value.


def _scalars(dtype: np.dtype[Any]) -> set[np.dtype[Any]]:
    if dtype.fields:
        return {scalar for own, *_ in dtype.fields.values() for scalar in _scalars(own)}
    if dtype.subdtype:
        return _scalars(dtype.base)
    return {np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype}


def _alignment(dtype: np.dtype[Any]) -> int:
    return max((scalar.alignment for scalar in _scalars(dtype)), default=1)


def _is_padded_like_c(dtype: np.dtype[Any]) -> bool:
    return dtype.itemsize % _alignment(dtype) == 0 and all(
        offset % _alignment(own) == 0 and _is_padded_like_c(own.base)
        for own, offset, *_ in (dtype.fields or {}).values()
    )


def _suits(given: np.dtype[Any], wanted: np.dtype[Any], integer: int | None) -> bool:
    if given.kind in "bS":
        return wanted.itemsize == 1
    if integer is not None and wanted.kind in "iu" and given.itemsize == wanted.itemsize:
        return bool(np.iinfo(wanted).min <= integer <= np.iinfo(wanted).max)
    return given.kind == "V" or (given.kind, given.itemsize) == (wanted.kind, wanted.itemsize)


def _remedy(parameter: Parameter, given: Typed) -> str | None:
    """What to pass instead, or None if the argument suits. The library checks kinds and sizes."""
    if given.kind != parameter.kind or parameter.type == "void*" or parameter.image_type:
        return None
    if parameter.qualifiers & Qualifier.SAMPLER:
        return None if given.dtype == np.uint32 else "use yoke.sampler"
    return _remedy_for_data(parameter, given)


@functools.lru_cache(1024)
def _remedy_for_data(parameter: Parameter, given: Typed) -> str | None:
    dtype, wanted = given.dtype, parameter.scalar
    if parameter.type == "bool*":
        return None if dtype.itemsize == 1 else "use bool"
    if wanted is None and dtype.kind not in "Vc":
        return "use a structured dtype with the struct's fields"
    if wanted is None:
        return None if _is_padded_like_c(dtype) else "pad it as C does, with align=True"
    if not all(_suits(scalar, wanted, given.integer) for scalar in _scalars(dtype)):
        return f"use np.{wanted}"
    is_packed = dtype.itemsize == 3 * wanted.itemsize or (
        given.has_triples and dtype.itemsize == wanted.itemsize
    )
    if is_packed and re.fullmatch(r"[a-z]+3\*?", parameter.type):
        return "a vector of three takes the room of four, so pad each to four elements"
    return None


@dataclass(frozen=True)
class Claim:
    """That argument `index` of `count` suits a kernel."""

    signature: Signature
    index: int
    count: int
    given: Typed

    def check(self) -> None:
        """Passes while the signature is not known."""
        for form in self.signature.forms or ():
            if len(form) == self.count and (remedy := _remedy(own := form[self.index], self.given)):
                what = "a buffer of" if own.kind == "buffer" else "a value of"
                number = "" if self.given.integer is None else f", {self.given.integer}"
                raise MismatchError(
                    f"kernel '{self.signature.name}': argument {self.index} ({own.type} "
                    f"{own.name}) was given {what} {self.given.dtype}{number}: {remedy}, or pass "
                    "yoke.reinterpret(argument) for its bytes as they are"
                )


def request_signatures(claims: Iterable[Claim]) -> list[Future[None]]:
    """What has to end before the claims can be checked."""
    return [each.request() for each in {claim.signature for claim in claims} if each.forms is None]
