"""Progress on standard error: a bar on a terminal, and in a log a few plain lines."""

import sys
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

_FIRST_LINE_S = 10.0
_LONGEST_SILENCE_S = 3600.0
_LARGER_UNITS = (("min", 60), ("h", 60), ("days", 24), ("years", 365))


def say(line: str) -> None:
    """A message. While a bar shows, it goes above the bar."""
    print(line, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    """Roughly, in the largest unit of which there are two."""
    amount, unit = seconds, "s"
    for larger, factor in _LARGER_UNITS:
        if amount < 2 * factor:
            break
        amount, unit = amount / factor, larger
    return f"{amount:,.{1 if amount < 2 else 0}f} {unit}"


class Meter:
    """Counts up to `total` of `things`, of which earlier runs did `done`."""

    def __init__(self, things: str, total: int, done: int = 0) -> None:
        self._things, self._total, self._done_before = things, total, done
        self._began = time.monotonic()
        self._next_line_s = _FIRST_LINE_S
        console = Console(stderr=True)
        self._in_log = not (sys.stderr.isatty() and console.is_interactive)
        self._bar = Progress(
            BarColumn(bar_width=20),
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )
        self._row = self._bar.add_task("", total=1.0)

    def __enter__(self) -> Self:
        if not self._in_log:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._in_log:
            self._bar.stop()

    def show(self, done: int, failed: int | None = None) -> None:
        elapsed_s = time.monotonic() - self._began
        parts = [f"{done:,} of {self._total:,} {self._things}"]
        if failed is not None:
            parts.append(f"{failed:,} failed")
        if done > self._done_before:
            rate = (done - self._done_before) / elapsed_s
            parts.append(f"{rate:,.{0 if rate >= 10 else 2}f}/s")
            parts.append(f"{duration((self._total - done) / rate)} left")
        if not self._in_log:
            self._bar.update(self._row, completed=done / self._total, description=", ".join(parts))
        elif elapsed_s >= self._next_line_s:
            self._next_line_s = elapsed_s + min(elapsed_s, _LONGEST_SILENCE_S)
            say(", ".join(parts))
