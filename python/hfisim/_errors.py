"""The package's exceptions and warnings. A run that fails is a result, not an exception."""

import contextlib
import os
import sys
from collections.abc import Iterator

OUT_OF_MEMORY = "the scenario needs more memory than this process may have"


class InputError(ValueError):
    """A scenario, file or argument is wrong. The message names the key and the cause."""

    __module__ = "hfisim"


class BackendUnavailableError(RuntimeError):
    """The backend cannot run on this machine, or cannot have this Bench. The message says why."""

    __module__ = "hfisim"


def warn(words: str) -> None:
    """Tell the user of something that does not stop the command."""
    if sys.stderr:  # if it is closed, print() would put this among the JSON on standard output
        print(f"hfisim: {words}", file=sys.stderr, flush=True)


def file_error(message: str | bytes) -> InputError:
    """A file that is no scenario, such as a trace or an RTL library, cannot be written or used."""
    error = InputError(os.fsdecode(message))
    vars(error)["_names_its_file"] = True  # no subclass, since users would see its name
    return error


@contextlib.contextmanager
def blaming(what: object) -> Iterator[None]:
    """Begin an InputError with the scenario that it is about, unless it is about another file."""
    try:
        yield
    except InputError as error:
        if hasattr(error, "_names_its_file"):
            raise
        raise InputError(f"{what}: {error}") from None
