"""Python's own numbers, which take their types from a kernel's parameters."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._errors import MismatchError, error_of
from ._interrupt import interruptible
from ._signature import Parameter, Qualifier, Signature


def is_plain(argument: object) -> bool:
    """np.float64 is a float too, but has its size."""
    return isinstance(argument, (int, float)) and not isinstance(argument, np.generic)


@functools.cache
def _bounds(dtype: np.dtype[Any]) -> tuple[int, int]:
    """What lies between them fits. For a float, that is all that rounds to a finite number."""
    if dtype.kind != "f":
        return np.iinfo(dtype).min - 1, np.iinfo(dtype).max + 1
    facts = np.finfo(dtype)
    bound = (1 << facts.maxexp) - (1 << facts.maxexp - facts.nmant - 2)
    return -bound, bound


def _convert(parameter: Parameter, number: float) -> np.generic | str:
    """Or gives the reason why not."""
    dtype = parameter.scalar
    if parameter.kind != "value" or dtype is None or parameter.qualifiers & Qualifier.SAMPLER:
        return "it takes no number"
    if isinstance(number, float) and dtype.kind != "f":
        return "it takes an integer"
    below, above = _bounds(dtype)
    fits = below < number < above or (isinstance(number, float) and not math.isfinite(number))
    converted: np.generic | str = dtype.type(number) if fits else f"that does not fit {dtype}"
    return converted


def typed_number(signature: Signature | None, index: int, count: int, argument: Any) -> Any:
    """Any other argument is returned as it is. It waits for the kernel's build."""
    if not is_plain(argument) or signature is None:
        return argument
    if signature.forms is None:
        interruptible(signature.request().result)
    if signature.failure:
        raise error_of(*signature.failure)
    found = {form[index] for form in signature.forms or () if len(form) == count > index >= 0}
    name = f"kernel '{signature.name}': argument {index}"
    if len({own.scalar for own in found}) != 1:
        counts = " or ".join(sorted({str(len(form)) for form in signature.forms or ()}))
        cause = (
            "its type differs between devices, so pass a NumPy scalar"
            if found
            else f"the kernel takes {counts} arguments, not {count}"
        )
        raise MismatchError(f"{name} is a plain number, but {cause}")
    own = found.pop()
    if isinstance(converted := _convert(own, argument), str):
        raise MismatchError(f"{name} ({own.type} {own.name}) was given {argument}, but {converted}")
    return converted


def typed_numbers(signature: Signature | None, args: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(typed_number(signature, i, len(args), each) for i, each in enumerate(args))
