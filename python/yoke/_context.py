"""What a runtime's buffers, streams, graphs and runs share."""

import weakref
from collections.abc import Callable
from typing import Any

from ._coherence import ArrayState, Coherence
from ._completion import Completion, Outcome
from ._handle import Handle


class Context(Handle):
    """The part of `Runtime` that the handles made from it use."""

    _kind = "runtime"

    def __init__(self, create: Callable[[Any], int]) -> None:
        self._unfinished: set[Completion] = set()  # Runs, and wrapped buffers.
        self._coherence = Coherence()
        self._failed_releases: list[tuple[ArrayState, tuple[int, str]]] = []
        # For each stream, what ends with its work if it is dropped.
        self._streams: dict[Outcome, weakref.ref[Handle]] = {}
        super().__init__(None, create)
