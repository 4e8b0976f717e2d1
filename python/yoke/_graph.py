"""Recording nodes, changing them between runs, and submitting them."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ._arguments import Access, Argument, borrow, normalized, to_fields
from ._bindings import Bindings
from ._buffer import Buffer, Shape, View, axis_order, refuse_to_wait
from ._checks import Checks
from ._coherence import Array, Footprint, HostGraph, write_back
from ._context import Context
from ._errors import Error, check
from ._events import Event
from ._function import Function
from ._handle import Handle
from ._host import HostCall, Memories, array_form
from ._interrupt import interruptible
from ._kernel import Kernel
from ._library import ffi, from_text, lib
from ._numbers import typed_number, typed_numbers
from ._operations import (
    CheckedLaunch,
    copy_fields,
    fill_fields,
    host_accesses,
    host_fields,
    to_range,
)
from ._reports import Plan
from ._run import Run


class Graph(Handle):
    """Nodes in program order. A call that adds one returns its number."""

    _kind = "graph"

    def __init__(self, runtime: Context) -> None:
        self._runtime = runtime
        self._is_spoilt = False
        self._kept: list[Any] = []
        self._lock = threading.RLock()
        self._bindings = Bindings()
        self._checks = Checks()
        self._latest_write_back: tuple[object, HostGraph] | None = None
        self._functions: set[Function] = set()
        self._host_forms: dict[tuple[int, int], object] = {}
        self._memories: Memories = {}
        super().__init__(runtime, lambda out: lib.yoke_graph_create(runtime._pointer, out))

    def __len__(self) -> int:
        """The number of nodes."""
        return int(lib.yoke_graph_node_count(self._pointer))

    def close(self) -> None:
        with self._lock:
            super().close()
            self._kept.clear()  # Ctrl-C may have cut a change short.
            self._bindings, self._functions = Bindings(), set()
            self._checks, self._latest_write_back = Checks(), None

    @contextmanager
    def _change(self) -> Iterator[list[Any]]:
        """Gives a list for what the C arguments point to."""
        with self._lock:
            count = len(self)
            try:
                yield self._kept
            except Error:
                # The exception has reported it, but half an operation must never run.
                if len(self) == count and not self._is_spoilt:
                    lib.yoke_graph_clear_error(self._pointer)
                else:
                    self._is_spoilt = True
                raise
            finally:
                self._kept.clear()  # A traceback must not keep a buffer from closing.

    def _add(self, function: Any, fields: Sequence[Any], arguments: Sequence[object]) -> int:
        node = ffi.new("yoke_node *")
        check(function(self._pointer, *fields, node))
        for index, argument in enumerate(arguments):
            if isinstance(argument, Access):
                is_on_device = function is not lib.yoke_graph_host
                self._bindings.bind((node[0], index), argument, is_on_device)
        return int(node[0])

    def launch(
        self,
        kernel: Kernel,
        size: Shape,
        *args: Argument | float,
        local: Shape | None = None,
        offset: Shape | None = None,
        work: float = 0,
        split: int | None = None,
    ) -> int:
        """Launches `kernel` over the global `size`. yoke may cut it along the dimension `split`."""
        kernel._check_process()
        checked = CheckedLaunch(kernel, typed_numbers(kernel._signature, args), split)
        with self._change() as kept:
            launch = checked.to_struct(kept)
            launch.range = to_range(size, local, offset, work)[0]
            if kernel._function:
                self._functions.add(kernel._function)
            node = self._add(lib.yoke_graph_launch, [launch], checked.arguments)
            self._checks.launches[node] = checked.form
            for index, claims in enumerate(checked.unchecked):
                self._checks.defer((node, index), claims)
            return node

    def copy(self, target: View, source: View) -> int:
        """Copies bytes, in the order that they have in memory. It cannot transpose or convert."""
        with self._change() as kept:
            node = self._add(lib.yoke_graph_copy, *copy_fields(target, source, kept))
            self._checks.transfers[node] = target.dtype, axis_order(target)
            return node

    def fill(self, target: View, value: object) -> int:
        """Sets every element to `value`."""
        with self._change() as kept:
            node = self._add(lib.yoke_graph_fill, *fill_fields(target, value, kept))
            self._checks.transfers[node] = target.dtype, []
            return node

    def host(self, function: Callable[..., object] | None, *args: View | Access) -> int:
        """Calls `function` on one of yoke's threads, with an array for each argument.

        With None, the node only brings its arguments to the host.
        """
        accesses, own = host_accesses(function, args), None
        with self._change() as kept:
            if function is not None:
                self._functions.add(own := Function(HostCall(function, accesses, self._memories)))
            node = self._add(lib.yoke_graph_host, host_fields(own, accesses, kept), accesses)
            if function is not None:
                self._host_forms |= {(node, i): array_form(a) for i, a in enumerate(accesses)}
            return node

    def after(self, node: int, before: int) -> None:
        """Makes `node` wait for the earlier node `before`, and fail if that fails."""
        with self._change():
            check(lib.yoke_node_after(self._pointer, node, before))

    def pin(self, node: int, device: int | None) -> None:
        """Runs a node on this device and no other, or with None on any."""
        with self._change():
            chosen = lib.YOKE_ANY_DEVICE if device is None else device
            check(lib.yoke_node_pin(self._pointer, node, chosen))

    def set_name(self, node: int, name: str) -> None:
        """Names a node for messages, plans and profiles."""
        with self._change():
            check(lib.yoke_node_set_name(self._pointer, node, from_text(name)))

    def set_arg(self, node: int, index: int, arg: Any) -> None:
        """Changes an argument for later runs."""
        if launch := self._checks.launches.get(node):
            arg = typed_number(launch.signature, index, launch.arg_count, arg)
        argument, place = normalized(arg), (node, index)
        with self._change() as kept:
            form = self._host_forms.get(place)
            if form and isinstance(argument, Access) and array_form(argument) != form:
                raise ValueError(f"a host function's argument must keep its form, {form}")
            unchecked = self._checks.check_change(node, index, arg)
            # cffi would not zero the other fields of a struct that it made from the dictionary.
            given = ffi.new("yoke_arg *", to_fields(argument, kept))
            check(lib.yoke_node_set_arg(self._pointer, node, index, given[0]))
            self._checks.defer(place, unchecked)
            if isinstance(argument, Access):
                self._bindings.bind(place, argument)

    def set_range(
        self,
        node: int,
        size: Shape,
        *,
        local: Shape | None = None,
        offset: Shape | None = None,
        work: float = 0,
    ) -> None:
        """Changes a launch's sizes for the runs that follow."""
        given = to_range(size, local, offset, work)
        with self._change():
            check(lib.yoke_node_set_range(self._pointer, node, given))

    def rebind(self, old: Buffer, new: Buffer) -> None:
        """Every use of `old` becomes a use of `new`, which has the same size and dtype."""
        self._move(lib.yoke_graph_rebind, (old, new))

    def swap(self, first: Buffer, second: Buffer) -> None:
        """Exchanges the uses of two buffers of one size and dtype."""
        self._move(lib.yoke_graph_swap, (first, second), (second, first))

    def _move(self, function: Any, *moves: tuple[Buffer, Buffer]) -> None:
        with self._change() as kept:
            for move in moves:
                self._bindings.check_move(*move)
            check(function(self._pointer, *(borrow(buffer, kept) for buffer in moves[0])))
            self._bindings.move(*moves)

    def _write_back(self, arrays: dict[Array, Footprint]) -> HostGraph | None:
        """The graph that writes back what devices write to wrapped arrays, if there is any."""
        written = {own: regions for own in arrays if (regions := arrays[own].written_on_devices)}
        if not written:
            return None
        key = [(weakref.ref(buffer), regions) for buffer, regions in written.items()]
        if not self._latest_write_back or self._latest_write_back[0] != key:
            self._latest_write_back = key, write_back(self._runtime, written)
        return self._latest_write_back[1]

    def submit(
        self,
        *,
        recoverable: bool = False,
        wait_for: Sequence[Event] = (),
        signal: Event | None = None,
    ) -> Run:
        """Starts a run after the OpenCL events `wait_for`. Its end sets the user event `signal`."""
        with self._lock:
            if not self._host_forms:
                return Run(self, recoverable, wait_for, signal)
            memories, key = self._memories, object()
            memories[key] = [buffer._memory for buffer in self._bindings.slots]
            try:
                run = Run(self, recoverable, wait_for, signal)
            except Exception:
                del memories[key]
                raise
            run._nodes.outcome.add_done_callback(lambda _: memories.pop(key))
            return run

    def run(self, *, recoverable: bool = False) -> None:
        """Submits and waits. Ctrl-C cancels the run."""
        self._check_process()
        self._checks.await_signatures()
        with self._lock:
            refuse_to_wait(self._bindings.holds_in_the_way())
        with self.submit(recoverable=recoverable) as run:
            run._wait_or_cancel()

    def plan(self) -> Plan:
        """Builds and plans, and runs nothing."""
        self._check_process()
        self._checks.await_signatures()
        with self._lock:
            self._checks.check_known()
        return interruptible(
            lambda: Plan(self._runtime, lambda out: lib.yoke_graph_plan(self._pointer, out))
        )
