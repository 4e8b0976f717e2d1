"""What is expected to happen, and what did."""

import contextlib
import itertools
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ._errors import InvalidError, check
from ._handle import Handle
from ._library import from_text, lib, to_text

Place = int | Literal["host", "several"]


def _place(device: int) -> Place:
    names: dict[int, Place] = {lib.YOKE_HOST: "host", lib.YOKE_SEVERAL_DEVICES: "several"}
    return names.get(device, device)


def _reason(text: Any) -> str | None:
    return to_text(text) if text else None


@dataclass(frozen=True)
class Step:
    """Where and when a node or a piece of one is to run, in seconds from the run's start.

    The fields are those of `yoke_plan_step`.
    """

    device: Place = field(metadata={"convert": _place})
    start: float
    end: float
    piece_count: int
    first_index: int
    index_count: int
    why_whole: str | None = field(metadata={"convert": _reason})


@dataclass(frozen=True)
class DeviceTotals:
    """What one device has done. With sampled timing, the seconds are estimates.

    The fields are those of `yoke_device_totals`.
    """

    name: str
    nodes: int
    busy_seconds: float
    transfer_seconds: float
    bytes_in: int
    bytes_out: int
    peak_bytes: int
    largest_allocation: int


@dataclass(frozen=True)
class KernelTotals:
    """What one kernel has done on one device."""

    name: str
    device: Place = field(metadata={"convert": _place})
    nodes: int
    timed_nodes: int
    seconds: float


def _draw(steps: list[tuple[int, Step]], seconds: float) -> str:
    """A row for each place, and a bar for each step. Bars that start in one pixel become one."""
    left, width, pitch = 80, 720, 24
    scale = width / seconds if seconds > 0 else 0
    places = sorted({step.device for _, step in steps}, key=lambda own: str(own).zfill(9))
    bars: dict[tuple[int, int], tuple[int, float]] = {}
    for node, step in steps:
        key = places.index(step.device), int(step.start * scale)
        first, end = bars.get(key, (node, 0))
        bars[key] = first, max(end, step.end * scale)
    bottom = pitch * len(places)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + 1}" '
        f'height="{bottom + pitch}" font-size="12" fill="currentColor">',
        f'<text x="{left + width}" y="{bottom + 15}" text-anchor="end">'
        f"{seconds * 1e3:.3g} ms predicted</text>",
    ]
    for row, place in enumerate(places):
        name = f"device {place}" if isinstance(place, int) else place
        parts.append(f'<text y="{row * pitch + 15}">{name}</text>')
    for (row, start), (node, end) in bars.items():
        parts.append(
            f'<rect x="{left + start}" y="{row * pitch}" width="{max(end - start, 1):.1f}" '
            f'height="20" fill="hsl({node * 47 % 360},60%,55%)"><title>node {node}</title></rect>'
        )
    return "".join(parts) + "</svg>"


class Plan(Handle):
    """Where and when a graph's nodes are to run. A notebook draws it. See `Graph.plan`."""

    _kind = "plan"

    @property
    def seconds(self) -> float:
        """The predicted length of the run."""
        return float(lib.yoke_plan_seconds(self._pointer))

    def node(self, node: int) -> Step:
        """Where and when a node is to run."""
        return self._record(Step, "yoke_plan_step", lib.yoke_plan_node, node)

    def pieces(self, node: int) -> list[Step]:
        """The pieces of a node, in the order of their indices."""
        return [
            self._record(Step, "yoke_plan_step", lib.yoke_plan_piece, node, piece)
            for piece in range(self.node(node).piece_count)
        ]

    def write_dot(self, path: str | os.PathLike[str]) -> None:
        """Writes the nodes, their devices and the edges between them for Graphviz."""
        check(lib.yoke_plan_write_dot(self._pointer, from_text(os.fspath(path))))

    def _repr_svg_(self) -> str:
        steps: list[tuple[int, Step]] = []
        with contextlib.suppress(InvalidError):  # Which follows the last node.
            for node in itertools.count():
                steps += [(node, own) for own in self.pieces(node) or [self.node(node)]]
        return _draw(steps, self.seconds)


class Profile(Handle):
    """What the devices have done, from `Runtime.profile`. It outlives its runtime."""

    _kind = "profile"

    @property
    def devices(self) -> list[DeviceTotals]:
        """An entry for each of the runtime's devices, in their order."""
        return [
            self._record(DeviceTotals, "yoke_device_totals", lib.yoke_profile_device, index)
            for index in range(lib.yoke_profile_device_count(self._pointer))
        ]

    @property
    def kernels(self) -> list[KernelTotals]:
        """An entry for each kernel name on each device that ran it."""
        return [
            self._record(KernelTotals, "yoke_kernel_totals", lib.yoke_profile_kernel, index)
            for index in range(lib.yoke_profile_kernel_count(self._pointer))
        ]

    def write(self, path: str | os.PathLike[str]) -> None:
        """The extension chooses the format: .txt, .csv, .json or .svg."""
        check(lib.yoke_profile_write(self._pointer, from_text(os.fspath(path))))

    def _text_of(self, name: str) -> str:
        with tempfile.TemporaryDirectory() as folder:
            self.write(path := Path(folder, name))
            return path.read_text(encoding="utf-8")

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": self._text_of("a.txt"), "image/svg+xml": self._text_of("a.svg")}
