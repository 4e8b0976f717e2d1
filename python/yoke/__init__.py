"""Runs OpenCL kernels on all of a machine's devices. Start with `Runtime`."""

from ._arguments import Access, Local, Slices, discard, read, read_write, reduce, reinterpret
from ._blas import Blas
from ._buffer import Buffer, View
from ._errors import (
    BuildError,
    CancelledError,
    DataLostError,
    DeviceError,
    Error,
    HostError,
    InvalidError,
    MismatchError,
    NoDeviceError,
    OutOfMemoryError,
    SystemCallError,
)
from ._graph import Graph
from ._image import sampler
from ._kernel import Capability, Kernel, KernelInfo, OpenCLCall, OpenCLMemory, Variant
from ._library import version as __version__
from ._program import Program, ProgramInfo
from ._reports import DeviceTotals, KernelTotals, Plan, Profile, Step
from ._run import Run
from ._runtime import Device, Runtime
from ._signature import Parameter, Qualifier
from ._sparse import Sparse, SparseMatrix
from ._stream import Stream

__all__ = [
    "Access",
    "Blas",
    "Buffer",
    "BuildError",
    "CancelledError",
    "Capability",
    "DataLostError",
    "Device",
    "DeviceError",
    "DeviceTotals",
    "Error",
    "Graph",
    "HostError",
    "InvalidError",
    "Kernel",
    "KernelInfo",
    "KernelTotals",
    "Local",
    "MismatchError",
    "NoDeviceError",
    "OpenCLCall",
    "OpenCLMemory",
    "OutOfMemoryError",
    "Parameter",
    "Plan",
    "Profile",
    "Program",
    "ProgramInfo",
    "Qualifier",
    "Run",
    "Runtime",
    "Slices",
    "Sparse",
    "SparseMatrix",
    "Step",
    "Stream",
    "SystemCallError",
    "Variant",
    "View",
    "__version__",
    "discard",
    "read",
    "read_write",
    "reduce",
    "reinterpret",
    "sampler",
]
