"""Host nodes that are Python functions."""

import gc
import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import Access
from ._layout import Loan, Memory, Shaped
from ._library import to_address

# For each of a graph's runs in flight, what keeps its buffers' host memory allocated.
Memories = dict[object, list[object]]


def array_form(access: Access) -> tuple[Shaped, bool, bool]:
    """How a host function sees an argument, whether it may write it, and whether all is its own."""
    view = access._as_given()
    form = Shaped(view.dtype, view.shape, view.strides)
    return form, access.mode != "read", access.layout != "buffer"


def _is_wrapped(array: NDArray[Any], memories: Memories) -> bool:
    owners = itertools.chain(*memories.copy().values())
    return any(isinstance(own, np.ndarray) and np.may_share_memory(array, own) for own in owners)


class HostCall:
    """Calls a node's function, and sees that it keeps no view of yoke's memory. See `Loan`.

    The function gets copies until a call has kept none of them, so replays work in place.
    """

    def __init__(
        self, function: Callable[..., object], accesses: Sequence[Access], memories: Memories
    ) -> None:
        self._function, self._memories = function, memories
        self._forms = [array_form(access) for access in accesses]
        self._may_keep = True

    def _lend(self, given: list[Memory]) -> list[Loan]:
        """Replaces yoke's memory with copies, unless one could not stand for its original."""
        arrays = [memory.array() for memory in given]
        if not all(is_own for *_, is_own in self._forms) or any(
            (a.flags.writeable or b.flags.writeable) and np.shares_memory(a, b)
            for a, b in itertools.combinations(arrays, 2)
        ):
            return []
        loans = []
        for index, array in enumerate(arrays):
            if not _is_wrapped(array, self._memories):
                loans.append(loan := Loan(array))
                given[index] = loan.memory()
        return loans

    def _keeps_yokes_memory(self, watched: list[weakref.ref[Memory]]) -> bool:
        kept = filter(None, (each() for each in watched))
        return any(not _is_wrapped(memory.array(), self._memories) for memory in kept)

    def __call__(self, addresses: Any) -> None:
        given = [
            Memory(to_address(addresses[i]), form, writable, None)
            for i, (form, writable, _) in enumerate(self._forms)
        ]
        loans = self._lend(given) if self._may_keep else []
        watched = [weakref.ref(memory) for memory in given]
        try:
            self._function(*[memory.array() for memory in given])
        finally:
            given.clear()
            # An array that outlives the call, be it only in a traceback, must not dangle.
            for memory in filter(None, (each() for each in watched)):
                memory.owner = self._memories.copy() if memory.owner is None else memory.owner
                del memory
        for loan in loans:
            loan.give_back()
        if (keeps := self._keeps_yokes_memory(watched)) and not loans:
            gc.collect()  # Only a cycle of garbage may have it.
            keeps = self._keeps_yokes_memory(watched)
        self._may_keep = keeps
        if keeps and not loans:
            raise ValueError(
                "the function has kept a view of an argument, which would follow the buffer on "
                "some devices and not on others: keep a copy"
            )
