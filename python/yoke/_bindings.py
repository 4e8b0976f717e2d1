"""Which buffers a graph names. It keeps them alive, and no longer than it names them."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ._arguments import Access
from ._buffer import Buffer
from ._checks import check_replacement
from ._coherence import Array, Footprint, Use
from ._layout import Mode, Region
from ._wrapped import Wrapped


class Touch(NamedTuple):
    region: Region
    mode: Mode
    is_on_device: bool


@dataclass(eq=False)
class Slot:
    """A swap or a rebinding changes a slot's buffer, and none of the arguments that use it."""

    buffer: Buffer
    touches: Counter[Touch] = field(default_factory=Counter)
    writes: int = 0
    merged_into: "Slot | None" = None
    _footprint: Footprint | None = None

    def count(self, touch: Touch, change: int) -> None:
        self._footprint = None
        self.writes += change * (touch.mode != "read")
        self.touches[touch] += change
        if not self.touches[touch]:
            del self.touches[touch]

    def footprint(self) -> Footprint:
        if self._footprint is None:
            touches = [each for each in self.touches if each.region[1]]
            writes = [each for each in touches if each.mode != "read"]
            self._footprint = Footprint(
                read=frozenset(each.region for each in touches if each.mode != "discard"),
                written=frozenset(each.region for each in writes),
                written_on_devices=frozenset(each.region for each in writes if each.is_on_device),
                reaches_devices=any(each.is_on_device for each in touches),
            )
        return self._footprint


class Bindings:
    def __init__(self) -> None:
        self.slots: dict[Buffer, Slot] = {}
        self._arguments: dict[Hashable, tuple[Slot, Touch]] = {}

    def bind(self, place: Hashable, access: Access, is_on_device: bool = True) -> None:
        """An argument that is bound again stays on its device or on the host."""
        buffer, earlier = access.view.buffer, self._arguments.get(place)
        is_on_device = earlier[1].is_on_device if earlier else is_on_device
        touch = Touch(access.view._region(), access.mode, is_on_device)
        slot = self.slots.setdefault(buffer, Slot(buffer))
        slot.count(touch, 1)
        if earlier:
            self._unbind(*earlier)
        self._arguments[place] = (slot, touch)

    def use(self) -> tuple[Use, dict[Array, Footprint]]:
        """What a run would touch, and how it would use the wrapped arrays."""
        slots = self.slots.items()
        use = Use(set(map(id, self.slots)), {id(buffer) for buffer, slot in slots if slot.writes})
        return use, {own: slot.footprint() for own, slot in slots if isinstance(own, Wrapped)}

    def holds_in_the_way(self) -> list[tuple[Buffer, Use]]:
        held = ((buffer, slot) for buffer, slot in self.slots.items() if buffer._holds)
        return [hold for own, slot in held for hold in own._holds_in_the_way(slot.footprint())]

    def keep(self, accesses: Iterable[Access]) -> None:
        """For the nodes that a library adds, whose arguments do not change."""
        for access in accesses:
            self.bind(object(), access)

    def _unbind(self, slot: Slot, touch: Touch) -> None:
        while slot.merged_into:
            slot = slot.merged_into
        slot.count(touch, -1)
        if not slot.touches:
            del self.slots[slot.buffer]

    def check_move(self, source: Buffer, target: Buffer) -> None:
        for each in source, target:
            if not isinstance(each, Buffer):
                raise TypeError(f"expected a whole buffer, not a {type(each).__name__}")
        if slot := self.slots.get(source):
            check_replacement(source, target)
            if slot.writes:
                target._check_writable()

    def move(self, *moves: tuple[Buffer, Buffer]) -> None:
        """Turns the uses of each pair's first buffer into uses of its second, all at once."""
        for slot, target in [(self.slots.pop(source, None), target) for source, target in moves]:
            if slot is None:
                continue
            slot.buffer = target
            if (other := self.slots.setdefault(target, slot)) is not slot:
                for touch, count in slot.touches.items():
                    other.count(touch, count)
                slot.merged_into = other
                del slot.buffer
