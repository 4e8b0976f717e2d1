"""OpenCL's events."""

from __future__ import annotations

from typing import Any, Protocol

from ._errors import DeviceError
from ._handle import Handle, counted
from ._library import ffi, lib, to_address

# OpenCL's statuses.
COMPLETE = 0
FAILED = -14  # CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
INVALID_KERNEL_ARGS = -52


class Event(Protocol):
    """A cl_event, as PyOpenCL holds one."""

    @property
    def int_ptr(self) -> int: ...


def to_pointer(event: Event | None) -> Any:
    return ffi.cast("struct _cl_event *", event.int_ptr if event else 0)


def set_status(event: Event, status: int) -> bool:
    """False unless it is a user event that has yet to be set."""
    return bool(lib.clSetUserEventStatus(to_pointer(event), status) == 0)


class UserEvent:
    def __init__(self, runtime: Handle) -> None:
        error = ffi.new("int32_t *")
        event = lib.clCreateUserEvent(lib.yoke_runtime_opencl_context(runtime._pointer, 0), error)
        if not event:
            raise DeviceError(f"clCreateUserEvent failed with the status {error[0]}")
        self._counted = counted(event, lib.clReleaseEvent)
        self.int_ptr = to_address(event)
