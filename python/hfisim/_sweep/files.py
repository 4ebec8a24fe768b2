"""The sweep's folder: its CSV, its plot, and a scenario file for each point that did not pass."""

import csv
import dataclasses
import hashlib
import resource
from collections.abc import Iterable, Sequence
from pathlib import Path

from hfisim._errors import InputError
from hfisim._files import head_of, move_aside_unless_ours, write_keeping_edits, writing
from hfisim._isolated import DiedError, Isolated
from hfisim._scenario import Table, to_toml
from hfisim._sweep.grid import Axis
from hfisim._sweep.measure import Figures, Outcome

CSV_FORMAT = 1
_PLOT_CPU_S = 600
_CSV_MARK = b",verdict,goodput_gbps,"
_PLOT_MARK = "hfisim sweep"
_NO_ROOM = "Matplotlib does not fit the cap on memory"


def _cell(value: object) -> object:
    """A spreadsheet runs text that begins as a formula does, unless an apostrophe comes first."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + value
    return f"{value:.6g}" if isinstance(value, float) else value


def _plot(path: Path, title: str, axes: Sequence[Axis], outcomes: Sequence[Outcome]) -> None:
    try:
        from hfisim._sweep.plot import write_plot  # only here, so that the parent has no Matplotlib

        with writing(path):
            write_plot(path, title, axes, outcomes, software=_PLOT_MARK)
    except MemoryError:
        raise InputError(f"cannot draw {path}: {_NO_ROOM}") from None


class Folder:
    """Rows are written as points end, so an interrupted sweep keeps them. Raises InputError."""

    def __init__(self, path: Path, axes: Sequence[Axis], scenario: str, backend: str) -> None:
        self.csv = path / "sweep.csv"
        self.plot = path / "sweep.png"
        self._keys = [axis.key.name for axis in axes]
        self._fixed = {"scenario": scenario, "backend": backend, "format": CSV_FORMAT}
        figures = [field.name for field in dataclasses.fields(Figures)]
        rest = ["check", "message", "replay", "seed", "digest", *self._fixed, "remarks"]
        self._columns = list(dict.fromkeys([*self._keys, "verdict", *figures, *rest]))
        self._has_rows = False
        with writing(path):
            path.mkdir(parents=True, exist_ok=True)

    def _replace_earlier_sweep(self) -> None:
        """Only once a point has run, so that a backend that is not there destroys nothing."""
        # The first release's plots have only Matplotlib's own mark.
        unmarked = [b"Matplotlib version"] * (_CSV_MARK in head_of(self.csv))
        move_aside_unless_ours(self.csv, _CSV_MARK)
        move_aside_unless_ours(self.plot, _PLOT_MARK.encode(), *unmarked)
        with writing(self.plot):
            self.plot.unlink(missing_ok=True)  # so that an earlier plot never passes for this one
        self._write_row(self._columns, "w")

    def _write_row(self, cells: Iterable[object], mode: str) -> None:
        with (
            writing(self.csv),
            self.csv.open(mode, encoding="utf-8", errors="replace", newline="") as file,
        ):
            csv.writer(file).writerow(map(_cell, cells))

    def save_scenario(self, table: Table) -> Path:
        """It is named by its contents, and so replaces no other."""
        name = f"point-{hashlib.sha256(repr(table).encode()).hexdigest()[:8]}.toml"
        path = self.csv.with_name(name)
        write_keeping_edits(path, to_toml(table).encode())
        return path

    def add(self, outcome: Outcome, replay: Path | None) -> None:
        """Append a point's row."""
        if not self._has_rows:
            self._replace_earlier_sweep()
            self._has_rows = True
        row = {
            "verdict": outcome.verdict,
            "replay": replay.name if replay else None,
            "seed": outcome.seed,
            "digest": outcome.digest,
            "remarks": outcome.remarks,
            **dataclasses.asdict(outcome.figures),
            **(dataclasses.asdict(outcome.failure) if outcome.failure else {}),
            **dict(zip(self._keys, outcome.labels, strict=True)),
            **self._fixed,
        }
        self._write_row((row.get(column) for column in self._columns), "a")

    def draw(self, title: str, axes: Sequence[Axis], outcomes: Sequence[Outcome]) -> None:
        """In a child, since NumPy's BLAS ends a process that is short of memory, with status 1."""
        try:
            with Isolated() as child:
                child.call(_plot, self.plot, title, axes, outcomes, cpu_s=_PLOT_CPU_S)
        except DiedError as death:
            is_capped = resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
            cause = _NO_ROOM if is_capped else death.failure.message.splitlines()[-1]
            raise InputError(f"cannot draw {self.plot}: {cause}") from None
