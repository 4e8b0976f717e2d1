"""Sources that are built as a whole, list their kernels, and can be linked and saved."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ._errors import check
from ._handle import Handle
from ._interrupt import interruptible
from ._kernel import BuildOptions, Kernel, from_options, with_signature
from ._library import ffi, from_text, lib, sized, to_text


@dataclass(frozen=True)
class ProgramInfo:
    """`log` has the compiler's warnings. It is empty for a build from the cache."""

    log: str
    kernel_names: tuple[str, ...]


class Program(Handle):
    """See `Runtime.program` and `Runtime.load_program`."""

    _kind = "program"

    def __init__(self, runtime: Handle, create: Callable[[Any], int]) -> None:
        super().__init__(runtime, create)
        self._runtime = runtime

    def link(self, *others: Program) -> Program:
        """A program with the sources of all of them, which may call each other's functions."""
        for each in others:
            if not isinstance(each, Program):
                raise TypeError(f"expected a program, not a {type(each).__name__}")
        pointers = [each._pointer for each in (self, *others)]
        return Program(
            self._runtime, lambda out: lib.yoke_program_link(pointers, len(pointers), out)
        )

    def compile(self, device: int = 0) -> None:
        """Has a device's compiler check the sources, without linking them."""
        interruptible(lambda: check(lib.yoke_program_compile(self._pointer, device)))

    def build(self, device: int = 0) -> ProgramInfo:
        """Builds for the device, unless that has been done."""

        def build_and_read() -> ProgramInfo:
            pointer, info = self._pointer, sized("yoke_program_info")
            check(lib.yoke_program_build(pointer, device, info))
            names = info.kernel_names[0 : info.kernel_count]
            return ProgramInfo(to_text(info.log), tuple(map(to_text, names)))

        return interruptible(build_and_read)

    def kernel(self, name: str, primary_device: int | None = None) -> Kernel:
        """It outlives the program. A name that the program lacks fails the kernel's build.

        With `primary_device`, devices whose compilers would choose other code do not run it.
        """
        primary = lib.YOKE_ANY_DEVICE if primary_device is None else primary_device
        return with_signature(
            self._runtime,
            name,
            lambda out: lib.yoke_program_kernel_for(self._pointer, from_text(name), primary, out),
        )

    def save(self) -> bytes:
        """The sources with their headers and options, for `Runtime.load_program` on any machine."""
        pointer, size = self._pointer, ffi.new("size_t *")
        check(lib.yoke_program_save(pointer, ffi.NULL, 0, size))
        saved = ffi.new("char[]", size[0])
        check(lib.yoke_program_save(pointer, saved, len(saved), size))
        return bytes(ffi.buffer(saved))


def from_source(
    runtime: Handle, source: str, options: BuildOptions, headers: Mapping[str, str]
) -> Program:
    pairs = [(from_text(name), from_text(text)) for name, text in headers.items()]
    fields = {
        "text": from_text(source),
        "build_options": from_options(options),
        "headers": ffi.new("yoke_header[]", pairs),
    }
    description = sized("yoke_source", header_count=len(pairs), **fields)
    return Program(runtime, lambda out: lib.yoke_program_create(runtime._pointer, description, out))


def from_saved(runtime: Handle, saved: bytes) -> Program:
    given = ffi.from_buffer(saved)
    return Program(
        runtime, lambda out: lib.yoke_program_load(runtime._pointer, given, len(given), out)
    )
