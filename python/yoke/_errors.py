"""An exception for each status, with the C library's message."""

from ._library import lib, to_text


class Error(Exception):
    """What the C library reports. The message names the device, node and cause."""


class InvalidError(Error, ValueError):
    """An argument is wrong."""


class MismatchError(InvalidError, TypeError):
    """An argument has another type than its parameter."""


class OutOfMemoryError(Error, MemoryError):
    """The host or every able device lacks the memory."""


class NoDeviceError(Error):
    """No device suits."""


class BuildError(Error):
    """A kernel did not build. The message has the compiler's log."""


class DeviceError(Error):
    """A device or its driver failed."""


class DataLostError(Error):
    """The bytes were lost to an earlier failure."""


class CancelledError(Error):
    """The run was cancelled."""


class HostError(Error):
    """A host function failed. What it raised is the `__cause__`."""


class SystemCallError(Error, OSError):
    """The operating system refused."""


_BY_STATUS: dict[int, type[Error]] = {
    lib.YOKE_ERROR_INVALID: InvalidError,
    lib.YOKE_ERROR_MEMORY: OutOfMemoryError,
    lib.YOKE_ERROR_NO_DEVICE: NoDeviceError,
    lib.YOKE_ERROR_BUILD: BuildError,
    lib.YOKE_ERROR_DEVICE: DeviceError,
    lib.YOKE_ERROR_DATA_LOST: DataLostError,
    lib.YOKE_ERROR_CANCELLED: CancelledError,
    lib.YOKE_ERROR_HOST: HostError,
    lib.YOKE_ERROR_SYSTEM: SystemCallError,
}


def error_of(status: int, message: str) -> Error:
    return _BY_STATUS.get(status, Error)(message)


def check(status: int) -> None:
    """Raises for the status of the call that this thread has just made."""
    if status != lib.YOKE_OK:
        raise error_of(status, to_text(lib.yoke_last_error()))
