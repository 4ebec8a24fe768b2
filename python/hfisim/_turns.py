"""A process runs one simulation at a time, and a forgotten Bench must not keep the next from it."""

import weakref
from collections.abc import Callable

from hfisim._errors import BackendUnavailableError


class BenchError(RuntimeError):
    """A script waits for what never comes, or asks for what cannot be done now."""

    __module__ = "hfisim"


class UnsuitableBackendError(BackendUnavailableError):
    """The backend can have no Bench, or none of this scenario, on any machine."""


_on_next_run: "weakref.WeakMethod[Callable[[], None]] | None" = None


def call_before_next_run(method: Callable[[], None]) -> None:
    """Name the open Bench's method that closes it if it has been abandoned."""
    global _on_next_run
    _on_next_run = weakref.WeakMethod(method)


def close_abandoned() -> None:
    """Call this before a simulation starts."""
    if _on_next_run is not None and (method := _on_next_run()) is not None:
        method()
