"""Work that ends with a call from one of yoke's threads."""

import functools
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any

from ._errors import error_of
from ._library import ffi, lib, to_address, to_text

Outcome = Future[tuple[int, str]]  # A status and its message.
_pending: dict[int, "Completion"] = {}


def new_outcome() -> Outcome:
    outcome: Outcome = Future()
    outcome.set_running_or_notify_cancel()  # So that asyncio cannot cancel it.
    return outcome


def after_all(futures: Iterable[Future[Any]], then: Callable[[], object], *_: object) -> None:
    """Calls `then` once they have ended. It waits for them in order."""
    for future in (remaining := iter(futures)):
        if not future.done():
            future.add_done_callback(functools.partial(after_all, remaining, then))
            return
    then()


class Completion:
    """Keeps `kept` alive until `callback` is called with `user`, whatever else is collected."""

    def __init__(self, kept: object) -> None:
        self._kept = kept
        self.user = ffi.cast("void *", id(self))
        self.outcome = new_outcome()
        _pending[id(self)] = self

    def started(self, status: int) -> int:
        """Passes on the status of the call that was given `user`. A failed one never calls back."""
        if status != lib.YOKE_OK:
            del _pending[id(self)]
        return status

    def withdraw(self) -> None:
        """Ends one whose `user` will never be given to C."""
        _end(self.user, lib.YOKE_OK, ffi.new("char[]", 1))

    def join(self, group: set["Completion"]) -> None:
        """Is in `group` until the end."""
        group.add(self)
        self.outcome.add_done_callback(lambda _: group.discard(self))

    def wait(self, timeout: float | None = None) -> None:
        status, message = self.outcome.result(timeout)
        if status != lib.YOKE_OK:
            raise error_of(status, message)


def _end(user: Any, status: int, message: Any) -> None:
    completion = _pending.pop(to_address(user))
    completion._kept = None
    completion.outcome.set_result((status, to_text(message)))


callback = ffi.callback("yoke_run_callback *", _end)
