"""Kernels, from OpenCL C or from the application's own OpenCL calls."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, cast

from ._errors import check
from ._function import Function, opencl_callback
from ._handle import Handle
from ._interrupt import interruptible
from ._library import ffi, from_text, lib, sized, to_address, to_text
from ._signature import Parameter, Signature, read_parameters

BuildOptions = str | Sequence[str]


class Capability(enum.IntFlag):
    """What a device has, or what a `Variant` needs of one."""

    CPU = lib.YOKE_DEVICE_CPU
    GPU = lib.YOKE_DEVICE_GPU
    FP64 = lib.YOKE_DEVICE_FP64
    FP16 = lib.YOKE_DEVICE_FP16
    FMA = lib.YOKE_DEVICE_FMA
    PTX = lib.YOKE_DEVICE_PTX


@dataclass(frozen=True)
class Variant:
    """One way to compute a kernel. The fields are those of yoke_variant."""

    source: str
    function: str | None = None
    options: BuildOptions = ""
    capabilities: int = 0
    devices: Sequence[int] | None = None
    block: Sequence[int] = ()
    local: Sequence[int] = ()
    fills_units: bool = False
    is_declared: bool = False


@dataclass(frozen=True)
class KernelInfo:
    """What a device makes of a kernel. The fields are those of `yoke_kernel_info`."""

    variant: int
    work_group_size: int
    required_size: tuple[int, ...]
    work_group_multiple: int
    local_memory_bytes: int
    private_memory_bytes: int = 0
    attributes: str = ""
    has_partial_groups: bool = False
    prints: bool = False
    safe_group_size: int = 0


@dataclass(frozen=True)
class OpenCLMemory:
    """A buffer argument: a cl_mem, and where in it a kernel's pointer would point."""

    memory: int
    offset: int


@dataclass(frozen=True)
class OpenCLCall:
    """The handles are addresses, for PyOpenCL's `from_int_ptr`. They last for the call."""

    device: int
    opencl_device: int
    context: int
    queue: int
    global_size: tuple[int, ...]
    args: tuple[OpenCLMemory | bytes, ...]


class Kernel(Handle):
    """See `Runtime.kernel`, `Program.kernel` and `Runtime.opencl_kernel`."""

    _kind = "kernel"
    _function: Function | None = None
    _signature: Signature | None = None
    _stream: Any = None

    @functools.cached_property
    def _packed(self) -> dict[object, Any]:
        """Its launches in streams, by their forms."""
        return {}

    def __call__(self, global_size: Any, local_size: Any, *args: Any) -> Any:
        """Launches it on a stream of its own, which it returns. `local_size` may be None.

        Buffers need no modes, since yoke infers what the launch touches.
        """
        if self._stream is None:
            self._stream = cast(Any, self._owner).stream()
        self._stream.launch(self, global_size, *args, local=local_size)
        return self._stream

    def explain(self, device: int = 0) -> str:
        """What it touches through each pointer, and what keeps its launches whole."""

        def build_and_read() -> str:
            pointer, size = self._pointer, ffi.new("size_t *")
            check(lib.yoke_kernel_explain(pointer, device, ffi.NULL, 0, size))
            text = ffi.new("char[]", size[0])
            check(lib.yoke_kernel_explain(pointer, device, text, size[0], size))
            return to_text(text)

        return interruptible(build_and_read)

    def close(self) -> None:
        self._signature = self._stream = None
        self._packed.clear()
        super().close()

    def build(self) -> None:
        """Builds now, and not when a run first needs it."""
        interruptible(lambda: check(lib.yoke_kernel_build(self._pointer)))
        if signature := self._signature:
            signature.request().result()

    def parameters(self, device: int = 0) -> tuple[Parameter, ...]:
        """As a device has them. It builds the kernel if need be."""
        return interruptible(lambda: read_parameters(self._pointer, device))

    def info(self, device: int) -> KernelInfo:
        """What a device makes of the kernel. It builds if need be, and waits."""
        return interruptible(
            lambda: self._record(KernelInfo, "yoke_kernel_info", lib.yoke_kernel_query, device)
        )


def _mask(devices: Iterable[int] | None) -> int:
    mask = sum(1 << device for device in set(devices or ()))
    if devices is not None and not mask:
        raise ValueError("the list of devices is empty")
    return mask


def from_options(options: BuildOptions) -> Any:
    return from_text(options if isinstance(options, str) else " ".join(options))


def with_signature(runtime: Handle, name: str, create: Callable[[Any], int]) -> Kernel:
    """A kernel in OpenCL C, whose arguments are checked against its parameters."""
    kernel = Kernel(runtime, create)
    device_count = lib.yoke_runtime_device_count(runtime._pointer)
    kernel._signature = Signature(name, kernel._pointer, device_count)
    return kernel


def from_variants(runtime: Handle, name: str, variants: Sequence[Variant]) -> Kernel:
    fields = [
        {
            "struct_size": ffi.sizeof("yoke_variant"),
            "source": from_text(each.source),
            "function": from_text(each.function),
            "build_options": from_options(each.options),
            "capabilities": each.capabilities,
            "devices": _mask(each.devices),
            "block": list(each.block),
            "local": list(each.local),
            "fills_units": each.fills_units,
            "is_declared": each.is_declared,
        }
        for each in variants
    ]
    return with_signature(
        runtime,
        name,
        lambda out: lib.yoke_kernel_create_variants(
            runtime._pointer, from_text(name), ffi.new("yoke_variant[]", fields), len(fields), out
        ),
    )


def _to_call(call: Any) -> OpenCLCall:
    return OpenCLCall(
        call.device,
        to_address(call.opencl_device),
        to_address(call.context),
        to_address(call.queue),
        global_size=tuple(getattr(call.range, "global"))[: call.range.dimensions],
        args=tuple(
            bytes(ffi.buffer(ffi.cast("char *", each.value), each.size))
            if each.value
            else OpenCLMemory(to_address(each.memory), each.offset)
            for each in call.args[0 : call.arg_count]
        ),
    )


def from_function(
    runtime: Handle,
    name: str,
    enqueue: Callable[[OpenCLCall], object],
    capabilities: int,
    devices: Sequence[int] | None,
) -> Kernel:
    function = Function(lambda call: enqueue(_to_call(call)))
    description = sized(
        "yoke_opencl_kernel",
        function=opencl_callback,
        user=function.user,
        devices=_mask(devices),
        capabilities=capabilities,
    )
    kernel = Kernel(
        runtime,
        lambda out: lib.yoke_kernel_create_opencl(
            runtime._pointer, from_text(name), description, out
        ),
    )
    kernel._function = function
    return kernel
