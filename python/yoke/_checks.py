"""Whether a graph's nodes see their arguments as the program does."""

from __future__ import annotations

import concurrent.futures
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._arguments import Access, Argument, Reduction, to_access
from ._buffer import View, axis_order, is_dense
from ._errors import MismatchError
from ._kernel import Kernel
from ._signature import Claim, Signature, Typed, request_signatures

Place = tuple[int, int]  # A node and the index of its argument.


def check_layout(access: Access) -> None:
    """A kernel gets only a pointer, and must not mistake where the elements lie behind it."""
    view = access.view
    if access.layout in ("region", "buffer"):
        return
    if view._is_transposed():
        raise ValueError(
            f"a kernel would get the elements of the transposed {view!r} in the order of memory: "
            'pass runtime.array of the transposed array, or layout="region" to yoke.read, '
            "read_write or discard if the kernel expects that order"
        )
    if access.layout is None and not is_dense(view):
        raise ValueError(
            f"{view!r} has the strides {view.strides}, which a kernel cannot see: pass "
            'layout="packed" to yoke.read, read_write or discard for its elements one after '
            'another, or layout="region" if the kernel steps over the gaps itself'
        )


def check_orders(accesses: Sequence[Access]) -> None:
    orders: dict[tuple[int, ...], list[int]] = {}
    for view in (each.view for each in accesses if each.layout in (None, "packed")):
        if orders.setdefault(view.shape, order := axis_order(view)) != order:
            raise ValueError(
                f"two arguments have the shape {view.shape}, one in C's order and one in "
                'Fortran\'s: give them one order, or pass layout="region" to yoke.read, '
                "read_write or discard if the kernel expects that"
            )


def check_copy(target: View, source: View) -> None:
    converts = target.dtype != source.dtype and target._is_typed and source._is_typed
    if target.shape == source.shape:
        transposes = axis_order(target) != axis_order(source)
    else:
        transposes = target._is_transposed() or source._is_transposed()
    if converts or transposes:
        raise (MismatchError if converts else ValueError)(
            f"a copy cannot convert or transpose {source.dtype} with the strides "
            f"{source.strides} to {target.dtype} with the strides {target.strides}"
            + (": yoke.reinterpret(source) copies its bytes as they are" if converts else "")
        )


def check_replacement(old: View, new: View) -> None:
    """For rebinding, after which the nodes have the same bytes of another buffer."""
    if old.dtype != new.dtype:
        raise MismatchError(
            f"a buffer of {new.dtype} cannot take the place of one of {old.dtype}: "
            "change the arguments with set_arg"
        )
    if old.shape == new.shape and axis_order(old) != axis_order(new):
        raise ValueError("a buffer cannot take the place of one whose elements have another order")


def _typed(argument: Argument) -> Typed | None:
    if isinstance(argument, View | Access):
        view = to_access(argument).view
        order = axis_order(view)
        has_triples = len(view.shape) > 1 and bool(order) and view.shape[order[0]] == 3
        return Typed("buffer", view.dtype, has_triples) if view._is_typed else None
    if isinstance(argument, np.generic | np.ndarray):
        integer = int(argument.item()) if argument.dtype.kind in "iu" else None
        return Typed("value", argument.dtype.newbyteorder("="), integer=integer)
    return None


class Launch(NamedTuple):
    signature: Signature | None
    arg_count: int


class Checks:
    """What `set_arg` must know of the nodes, and the claims that wait for a kernel's build."""

    def __init__(self) -> None:
        self.launches: dict[int, Launch] = {}
        self.transfers: dict[int, tuple[np.dtype[Any], list[int]]] = {}  # Of copies and fills.
        self._unchecked: dict[Place, list[Claim]] = {}

    @staticmethod
    def check_argument(launch: Launch, index: int, argument: Argument) -> list[Claim]:
        """Returns what cannot be checked yet."""
        given, claims = _typed(argument), []
        if given and launch.signature and 0 <= index < launch.arg_count:
            claims.append(Claim(launch.signature, index, launch.arg_count, given))
        if isinstance(argument, View | Access):
            check_layout(access := to_access(argument))
            combine = access.rule.combine if isinstance(access.rule, Reduction) else None
            if given and isinstance(combine, Kernel) and combine._signature:
                claims += [Claim(combine._signature, each, 2, given) for each in range(2)]
        unchecked = [claim for claim in claims if claim.signature.forms is None]
        for claim in claims:
            claim.check()
        return unchecked

    def check_change(self, node: int, index: int, argument: Argument) -> list[Claim]:
        if launch := self.launches.get(node):
            return self.check_argument(launch, index, argument)
        if node in self.transfers and (given := _typed(argument)):
            dtype, order = self.transfers[node]
            if given.dtype != dtype:
                raise MismatchError(
                    f"node {node} copies or fills {dtype}, not {given.dtype}: "
                    "pass yoke.reinterpret(argument) for its bytes as they are"
                )
            own = (
                axis_order(to_access(argument).view) if isinstance(argument, View | Access) else []
            )
            if len(own) == len(order) > 1 and own != order:
                raise ValueError(f"the arguments of node {node} cannot be transposed")
        return []

    def defer(self, place: Place, claims: list[Claim]) -> None:
        self._unchecked.pop(place, None)
        if claims:
            self._unchecked[place] = claims

    def unchecked(self) -> list[Claim]:
        return [claim for claims in self._unchecked.copy().values() for claim in claims]

    def await_signatures(self) -> None:
        concurrent.futures.wait(request_signatures(self.unchecked()))

    def check_known(self) -> list[Claim]:
        """Checks the claims whose kernels have been built, and returns the others."""
        for place, claims in self._unchecked.copy().items():
            unchecked = [claim for claim in claims if claim.signature.forms is None]
            for claim in claims:
                claim.check()
            self.defer(place, unchecked)
        return self.unchecked()
