"""Standard output and error that outlive their reader, as `head` or `grep -q` is quick to leave."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO

from hfisim._errors import InputError


class _Outlet(io.FileIO):
    """Discards what follows an error, so that the command still writes its files."""

    error: OSError | None = None

    def write(self, data: Any, /) -> int:
        try:
            if self.error is None:
                return super().write(data)
        except OSError as error:
            self.error = error
        return len(data)


def _lasting(stream: TextIO, outlet: _Outlet) -> TextIO:
    buffer = io.BufferedWriter(outlet)
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True)


def _fill_closed_streams() -> None:
    """Or the next file or pipe would take a stream's number, which a child process redirects."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            lowest_free = os.open(os.devnull, os.O_RDWR)
            setattr(sys, name, os.fdopen(lowest_free, mode, errors="replace", closefd=False))


@contextlib.contextmanager
def outliving_readers() -> Iterator[None]:
    """Raises InputError at the end if output was lost for another cause than its reader leaving."""
    _fill_closed_streams()
    sys.stdout = _lasting(sys.stdout, outlet := _Outlet(1, "w", closefd=False))
    sys.stderr = _lasting(sys.stderr, _Outlet(2, "w", closefd=False))
    try:
        yield
    except SystemExit:
        if outlet.error and not isinstance(outlet.error, BrokenPipeError):
            raise InputError(f"standard output: {outlet.error.strerror}") from None
        raise
