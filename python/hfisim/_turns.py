"""A process runs one simulation at a time, and a forgotten Bench must not keep the next from it."""

import weakref
from collections.abc import Callable

from hfisim._errors import BackendUnavailableError


class BenchError(RuntimeError):
    """A script waits for what never comes, or asks for what cannot be done now.

    That includes a wait in which a check fails, any use of a closed Bench, and a `replay` that does
    not exist.
    """

    __module__ = "hfisim"


def unsuitable(reason: str) -> BackendUnavailableError:
    """The backend can have no Bench, or none of this scenario, on any machine."""
    error = BackendUnavailableError(reason)
    vars(error)["_is_unsuitable"] = True  # no subclass, since users would see its name
    return error


def is_unsuitable(error: BackendUnavailableError) -> bool:
    """Or else this machine lacks something."""
    return hasattr(error, "_is_unsuitable")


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
