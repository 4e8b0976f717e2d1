"""Host nodes that are Python functions."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

from ._arguments import Access
from ._function import Function
from ._layout import Memory, Shaped
from ._library import to_address

# For each of a graph's runs in flight, what keeps its buffers' host memory allocated.
Memories = dict[object, list[object]]


def array_form(access: Access) -> tuple[Shaped, bool]:
    """How a host function sees an argument, and whether it may write it."""
    view = access._as_given()
    return Shaped(view.dtype, view.shape, view.strides), access.mode != "read"


def host_function(
    function: Callable[..., object], accesses: Sequence[Access], memories: Memories
) -> Function:
    forms = [array_form(access) for access in accesses]

    def call(addresses: Any) -> None:
        given = [Memory(to_address(addresses[i]), *form, None) for i, form in enumerate(forms)]
        watched = [weakref.ref(memory) for memory in given]
        try:
            function(*[memory.array() for memory in given])
        finally:
            given.clear()
            # An array that outlives the call, be it only in a traceback, must not dangle.
            for memory in filter(None, (each() for each in watched)):
                memory.owner = memories.copy()

    return Function(call)
