"""The chosen devices, and the end of everything made for them."""

import atexit
import concurrent.futures
import contextlib
import itertools
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._buffer import Allocated, Buffer, Shape
from ._context import Context
from ._errors import Error, error_of
from ._exchange import shared_array, to_array
from ._graph import Graph
from ._handle import Living, abandon_all
from ._image import Image
from ._interrupt import is_interruption, join_interrupted
from ._kernel import (
    BuildOptions,
    Capability,
    Kernel,
    OpenCLCall,
    Variant,
    from_function,
    from_variants,
)
from ._library import enumerator, from_text, lib, sized, to_address, to_text
from ._program import Program, from_saved, from_source
from ._reports import Profile
from ._run import Run
from ._signature import ImageType
from ._stream import Stream
from ._wrapped import Wrapped

Order = Literal["C", "F"]
Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Device:
    """The fields of yoke_device_info. `opencl_device` is for PyOpenCL's `from_int_ptr`."""

    name: str
    platform: str
    driver: str
    quirks: str
    staging: str
    opencl_device: int = field(metadata={"convert": to_address})
    capabilities: Capability
    compute_units: int
    vector_floats: int
    numa_node: int
    shares_memory: bool
    lost: bool
    memory_bytes: int
    allocation_bytes: int
    local_memory_bytes: int
    constant_memory_bytes: int
    work_group_size: int
    work_item_sizes: tuple[int, ...]
    pci_address: str


class Runtime(Context):
    """Opens the devices. A setting that is left out takes its YOKE_ environment variable."""

    def __init__(
        self,
        devices: str | None = None,
        *,
        policy: Literal["auto", "round-robin"] | None = None,
        timing: Literal["off", "sampled", "full"] | None = None,
        quirks: Literal["none", "known", "paranoid"] | None = None,
        chaining: Literal["events", "host"] | None = None,
        splitting: Literal["auto", "fixed", "check"] | None = None,
        discrete: bool = False,
        memory_limit: int = 0,
        allocation_limit: int = 0,
        device_timeout: float = 0,
        profile_path: Path | None = None,
        cache_path: Path | None = None,
        drivers: Path | None = None,
        inference: Literal["on", "off"] | None = None,
        analyser: Path | None = None,
        fusion: Literal["on", "off", "force"] | None = None,
    ) -> None:
        words = {
            "policy": policy,
            "timing": timing,
            "quirks": quirks,
            "chaining": chaining,
            "splitting": splitting,
            "inference": inference,
            "fusion": fusion,
        }
        paths = {
            "devices": devices,
            "profile_path": profile_path,
            "cache_path": cache_path,
            "drivers": drivers,
            "analyser": analyser,
        }
        texts = {
            name: from_text(os.fspath(text)) for name, text in paths.items() if text is not None
        }
        options = sized(
            "yoke_runtime_options",
            discrete=discrete,
            memory_limit=memory_limit,
            allocation_limit=allocation_limit,
            device_timeout=device_timeout,
            **texts,
            **{n: enumerator(f"yoke_{n}", f"YOKE_{n.upper()}_", word) for n, word in words.items()},
        )
        super().__init__(lambda out: lib.yoke_runtime_create(options, out))
        _runtimes.add(self)

    @property
    def devices(self) -> list[Device]:
        """The open devices. Other calls name a device by its index here."""
        return [
            self._record(Device, "yoke_device_info", lib.yoke_runtime_device, index)
            for index in range(lib.yoke_runtime_device_count(self._pointer))
        ]

    @property
    def skipped(self) -> list[str]:
        """Why platforms or devices were passed over."""
        reasons = (lib.yoke_runtime_skipped(self._pointer, index) for index in itertools.count())
        return [to_text(reason) for reason in itertools.takewhile(bool, reasons)]

    def kernel(
        self, source: str | Sequence[Variant], name: str, options: BuildOptions = ""
    ) -> Kernel:
        """The function `name` of OpenCL C `source`, or the first variant that suits each device."""
        if isinstance(source, str):
            return from_variants(self, name, [Variant(source, options=options)])
        if options or not all(isinstance(each, Variant) for each in source):
            raise TypeError("give a str of source, or variants that have their own options")
        return from_variants(self, name, source)

    def program(
        self, source: str, options: BuildOptions = "", *, headers: Mapping[str, str] | None = None
    ) -> Program:
        """OpenCL C, which is not built yet. `headers` has the texts for some #include names."""
        return from_source(self, source, options, headers or {})

    def load_program(self, saved: bytes) -> Program:
        """From the bytes that `Program.save` gave, in this release or an earlier one."""
        return from_saved(self, saved)

    def opencl_kernel(
        self,
        enqueue: Callable[[OpenCLCall], object],
        name: str,
        *,
        capabilities: int = 0,
        devices: Sequence[int] | None = None,
    ) -> Kernel:
        """A kernel that is whatever `enqueue` puts on a device's queue. It must not call yoke."""
        return from_function(self, name, enqueue, capabilities, devices)

    def wrap(self, array: Any, *, name: str | None = None) -> Buffer:
        """A buffer over a contiguous array, which is kept alive and not copied.

        It is a NumPy array, or any array in host memory that has DLPack or the buffer protocol.
        Each run takes what it reads from the array, and has written its results to the array when
        it ends. To keep data on a device between runs, use `array` or `zeros`.
        """
        return Wrapped(self, shared_array(array), name)

    def array(
        self,
        values: ArrayLike,
        dtype: DTypeLike | None = None,
        order: Order = "C",
        *,
        name: str | None = None,
        pageable: bool = False,
    ) -> Buffer:
        """A buffer that yoke allocates, with a copy of `values`. It stays where runs need it."""
        source = to_array(values, dtype)
        native = source.dtype.newbyteorder("=")
        buffer = self.zeros(source.shape, native, order, name=name, pageable=pageable)
        buffer.set(source)
        return buffer

    def zeros(
        self,
        shape: Shape,
        dtype: DTypeLike = np.float64,
        order: Order = "C",
        *,
        name: str | None = None,
        temporary: bool = False,
        pageable: bool = False,
    ) -> Buffer:
        """A buffer that yoke allocates. A temporary one has a value only within a run.

        A pageable one is never pinned, so its host memory costs nothing until it is touched.
        """
        return Allocated(self, shape, dtype, order, name, temporary, pageable)

    def image(
        self,
        kind: ImageType,
        shape: Shape,
        channel_order: str = "RGBA",
        channel_type: str = "float",
        *,
        name: str | None = None,
        pageable: bool = False,
    ) -> Buffer:
        """A buffer of zeros that kernels take as an image. `shape` counts pixels, width last.

        The buffer has one more axis, for a pixel's channels. The formats have OpenCL's names, as
        in "BGRA" and "unorm-int8".
        """
        return Image(self, kind, shape, channel_order, channel_type, name, pageable)

    def stream(self) -> Stream:
        """A new stream, which starts each operation as it is added."""
        return Stream(self)

    def graph(self) -> Graph:
        """A new, empty graph, which records work to run later."""
        return Graph(self)

    def profile(self) -> Profile:
        """The totals of the runs that have ended."""
        return Profile(None, lambda out: lib.yoke_runtime_profile(self._pointer, out))

    def _mark_streams(self) -> None:
        """Afterwards runs stand for all of the open streams' work."""
        for handle in self._owned.members():
            if isinstance(handle, Stream):
                with contextlib.suppress(ValueError):  # It is closed.
                    handle.mark()

    def _cancel(self) -> None:
        if not self._is_inherited:
            self._mark_streams()
        for handle in self._owned.members():
            if isinstance(handle, Run):
                handle.cancel()

    def close(self) -> None:
        """Waits for all work, writes back the wrapped arrays and closes all that it made.

        Ctrl-C cancels the work that it is waiting for.
        """
        if self._is_inherited:
            super().close()
            return
        handles = self._owned.members()
        wrapped = [each for each in handles if isinstance(each, Wrapped) and not each.closed]
        try:
            # Runs may wait for a hold, and their host functions may need any handle.
            for buffer in (each for each in handles if isinstance(each, Buffer)):
                buffer._end_holds()
            self._mark_streams()
            ends = [run._outcome for run in self._owned.members() if isinstance(run, Run)]
            ends += [end for end, stream in self._streams.copy().items() if stream() is None]
            concurrent.futures.wait(ends)
        except BaseException:
            self._cancel()
            raise
        for handle in self._owned.members():
            if isinstance(handle, Stream):
                handle._let_go()
        for handle in self._owned.members():
            handle._let_go() if isinstance(handle, Wrapped) else handle.close()
        concurrent.futures.wait([each.outcome for each in self._unfinished.copy()])
        super().close()
        for buffer in wrapped:
            buffer._await_release()
        # The buffers that the program dropped have nobody else to report to.
        failures, self._failed_releases = self._failed_releases, []
        for state, failure in failures:
            if state.has_untold_failure and not state.is_release_told:
                raise error_of(*failure)

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        if is_interruption(kind):
            self._cancel()
        super().__exit__(kind, *rest)


_runtimes: Living[Runtime] = Living()
os.register_at_fork(after_in_child=_runtimes.clear)


@atexit.register
def _close_all() -> None:
    """Drivers can crash if the process exits with work in flight."""
    uncaught = getattr(sys, "last_value", None)
    try:
        for runtime in _runtimes.members() if uncaught is not None else ():
            runtime._cancel()
        for runtime in _runtimes.members():
            with contextlib.suppress(Error):  # Nobody is left to read the lost bytes.
                runtime.close()
        join_interrupted()
    finally:
        abandon_all()  # From here on, yoke's threads cannot enter Python.
