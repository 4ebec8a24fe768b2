"""A process runs one simulation at a time, and a forgotten Bench must not keep the next from it."""

import weakref
from collections.abc import Callable

from hfisim._errors import BackendUnavailableError


class BenchError(RuntimeError):
    """A script waits for what never comes, or asks for what cannot be done now."""

    __module__ = "hfisim"


class UnsuitableBackendError(BackendUnavailableError):
    """The backend can have no Bench, or none of this scenario, on any machine."""


_before_each_run: "set[weakref.WeakMethod[Callable[[], None]]]" = set()


def call_before_each_run(method: Callable[[], None]) -> None:
    """Name a Bench's method that closes it if it has been abandoned."""
    _before_each_run.add(weakref.WeakMethod(method))


def forget(method: Callable[[], None]) -> None:
    """Its Bench is closed."""
    _before_each_run.discard(weakref.WeakMethod(method))


def close_abandoned() -> None:
    """Call this before a simulation starts."""
    for reference in list(_before_each_run):
        if (method := reference()) is None:
            _before_each_run.discard(reference)
        else:
            method()
