"""Keeps wrapped arrays right on devices that have their own memory.

The program may touch an array between runs. So a run comes between two small ones, of host nodes
that have no function: a refresh, which as a writer makes the devices' copies stale, and a
write-back, which as a reader brings the results to the host.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from ._errors import check
from ._handle import Handle
from ._layout import Region
from ._library import ffi, lib, sized
from ._regions import select


class Footprint(NamedTuple):
    """How a graph or a hold uses one buffer."""

    read: frozenset[Region]
    written: frozenset[Region] = frozenset()
    written_on_devices: frozenset[Region] = frozenset()
    reaches_devices: bool = False

    def merged(self, other: Footprint) -> Footprint:
        return Footprint(
            self.read | other.read,
            self.written | other.written,
            self.written_on_devices | other.written_on_devices,
            self.reaches_devices or other.reaches_devices,
        )


@dataclass(eq=False)
class ArrayState:
    """What is known of a wrapped array. It may outlive the buffer."""

    can_change: bool
    has_copies: bool = False
    doubtful: set[Region] = field(default_factory=set)  # Failed runs may have lost these.
    has_untold_failure: bool = False
    is_release_told: bool = False  # A run's end may set the flag above even after that.


class Pointed(Protocol):
    @property
    def _pointer(self) -> Any: ...


class Array(Pointed, Protocol):
    """A buffer over a wrapped array."""

    _state: ArrayState

    def _region(self) -> Region: ...


@dataclass(eq=False)
class Use:
    """A run, a hold or some operations of a stream. The sets have the ids of all its buffers."""

    touched: set[int]
    written: set[int]
    arrays: dict[ArrayState, Footprint] = field(default_factory=dict)
    holder: int | None = None  # The thread, if it is a hold.


class HostGraph(Handle):
    """A graph of the package's own host nodes."""

    _kind = "graph"

    def __init__(self, runtime: Handle) -> None:
        super().__init__(runtime, lambda out: lib.yoke_graph_create(runtime._pointer, out))

    def add(
        self,
        buffer: Pointed,
        regions: Iterable[Region],
        mode: int,
        name: bytes,
        function: Any = ffi.NULL,
    ) -> None:
        """A node for each region, so that lost bytes fail no others."""
        graph, counted, node = self._pointer, buffer._pointer, ffi.new("yoke_node *")
        for region in regions:
            arg = ffi.new("yoke_arg *", {"mode": mode, "buffer": counted, "region": region})
            check(lib.yoke_graph_host(graph, function, ffi.NULL, arg, 1, node))
            check(lib.yoke_node_set_name(graph, node[0], name))


class Refresh(Handle):
    """Nobody need wait for it: it fails only for bytes that were lost or not written before."""

    _kind = "run"

    def __init__(self, runtime: Handle, buffer: Array, regions: Iterable[Region]) -> None:
        with HostGraph(runtime) as graph:
            graph.add(buffer, regions, lib.YOKE_READ_WRITE, b"take a wrapped array")
            options = sized("yoke_run_options")
            super().__init__(
                runtime, lambda out: lib.yoke_graph_submit(graph._pointer, options, out)
            )


def write_back(runtime: Handle, written: dict[Array, frozenset[Region]]) -> HostGraph:
    graph = HostGraph(runtime)
    for buffer, regions in written.items():
        graph.add(buffer, regions, lib.YOKE_READ, b"write a wrapped array back")
    return graph


class Coherence:
    """The uses of a runtime's buffers that, for all that the program can know, have not ended.

    The program cannot have changed their bytes, so a refresh leaves those out. As a writer it would
    otherwise wait for a reader, which may be waiting for the program.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()  # For beginnings: the ends of runs must not wait for it.
        self.uses: dict[Use, None] = {}  # From the earliest to the latest.

    def has_arrays(self) -> bool:
        return any(use.arrays for use in self.uses.copy())

    def is_latest(self, use: Use) -> bool:
        return list(self.uses)[-1:] == [use]

    def begin(self, runtime: Handle, use: Use, arrays: dict[Array, Footprint]) -> list[Handle]:
        """Submits the refreshes, and returns them. Call `end` later, even if this raises."""
        with self.lock:
            refreshes: list[Handle] = [
                Refresh(runtime, buffer, regions)
                for buffer, footprint in arrays.items()
                for regions in self._stale(buffer, footprint)
                if regions
            ]
            for buffer, footprint in arrays.items():
                buffer._state.has_copies |= footprint.reaches_devices
                earlier = use.arrays.get(buffer._state)
                use.arrays[buffer._state] = earlier.merged(footprint) if earlier else footprint
            if self.uses or arrays:
                self.uses[use] = None
            return refreshes

    def _stale(self, buffer: Array, footprint: Footprint) -> list[list[Region]]:
        """Doubtful bytes are kept apart, so that a loss or a refusal among them does not spread."""
        state, wanted = buffer._state, footprint.read
        if not (wanted and state.has_copies and state.can_change):
            return []
        busy: set[Region] = set()
        for use in reversed(self.uses.copy()):
            if other := use.arrays.get(state):
                if other is footprint:
                    return []
                busy.update(other.read, other.written)
                if wanted <= busy:
                    return []
        doubtful = state.doubtful.copy()
        if not busy and not doubtful:
            return [list(wanted) if len(wanted) == 1 else [buffer._region()]]
        return list(select(wanted, busy, doubtful))

    def observe(self, use: Use) -> None:
        """Once `use` has had its turn, the program knows that what it waited for has ended."""
        touched, written = set(use.touched), set(use.written)
        earlier = list(self.uses)
        for other in reversed(earlier[: earlier.index(use)] if use in earlier else earlier):
            if not other.holder and (other.written & touched or other.touched & written):
                touched |= other.touched
                written |= other.written
                self.uses.pop(other, None)

    def end(self, use: Use, has_failed: bool = False) -> None:
        for state, footprint in use.arrays.copy().items():
            if has_failed and footprint.written:
                state.doubtful |= footprint.written
                state.has_untold_failure = True
            elif not has_failed and (doubtful := state.doubtful.copy()):
                sound = footprint.read | footprint.written
                state.doubtful -= sound if select(doubtful, sound)[0] else doubtful
        if not use.holder:
            self.observe(use)
        self.uses.pop(use, None)
