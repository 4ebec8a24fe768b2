"""The `--out` folder. Its journal is all that a regression needs in order to go on.

The journal is a released format, which every later hfisim must read. Each line is a JSON object,
and counts once its newline is there, so a kill at any moment costs only unreported work.

The first line starts with the bytes of _OPENING, and has:
    hfisim, format                            "regress" and 1
    build, backend, rtl_hash, constraints     what must match for the regression to resume
    version, rtl, protocol, constraints_file  where those came from; null if not given
    bins                                      the names of that build's coverage bins

A line {"asked": [A, B]} marks where --seeds changed. Every other line is a batch, in no order:
    first     its first seed
    outcomes  [verdict, protocol, digest, signature] for each seed from `first` on, as in Outcome
    coverage  the hits of each of `bins`, in their order
    causes    [check, message] by signature
    faults    how often each kind fired
    totals    packets, bytes_verified and cpu_us
    deaths    how often a worker was killed with no seed to blame, by cause
The last four are left out if empty. No seed is in two batches.
"""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from hfisim import _coverage
from hfisim._errors import InputError
from hfisim._files import move_aside_unless_ours, writing
from hfisim._regress.batch import Batch
from hfisim._regress.seeds import count
from hfisim._regress.settings import Settings
from hfisim._regress.tally import Tally

FORMAT = 1
JOURNAL = "regression.jsonl"
PAGE = "report.html"
DOCUMENT = "report.json"

_OPENING = b'{"hfisim":"regress","format":'
_MARKS = {PAGE: b"hfisim regress</title>", DOCUMENT: b'"format": 1,\n  "verdict": "'}
_LONGEST_HEADER = 16 << 20
_RESUMES = ". The results so far are kept, and the same command resumes"


def scenario_file(seed: int) -> str:
    return f"failures/seed-{seed}.toml"


def shrunk_file(seed: int) -> str:
    return f"failures/seed-{seed}-shrunk.toml"


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _no_regression(path: Path) -> InputError:
    return InputError(f"--out {path} holds no regression; give --seeds A:B to start one")


def _is_our_output(path: Path) -> bool:
    """The shell makes the file of `> DIR/log` before the command starts."""
    with contextlib.suppress(OSError):
        return any(os.path.samestat(path.stat(), os.fstat(stream)) for stream in (1, 2))
    return False


def _refuse_others_files(path: Path) -> None:
    for entry in path.iterdir():
        if entry.name != JOURNAL and not _is_our_output(entry):
            raise InputError(
                f"--out {path} holds {entry.name} and no regression; name a new or empty folder"
            )


class Folder:
    """An open folder, which no other regression can use meanwhile. Methods raise InputError."""

    def __init__(self, path: Path, journal: BinaryIO, wanted: Settings | None) -> None:
        self.path = path
        self.tally = Tally()
        self.bins: list[str] = []
        """The coverage bins of the build that made it. A batch has their counts, in this order."""
        self._asked = range(0)
        self._journal = journal
        try:
            fcntl.flock(journal, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"--out {path} is in use by another regression") from None
        journal.seek(0)
        if (found := self._read_settings()) is None:
            if wanted is None:
                raise _no_regression(path)
            _refuse_others_files(path)
            journal.truncate(0)
            self.bins = [entry.name for entry in _coverage.catalogue()]
            opening = {"hfisim": "regress", "format": FORMAT}
            self._append(opening | wanted.to_data() | {"bins": self.bins})
            self.settings = wanted
            return
        if wanted is not None and (difference := found.difference(wanted)):
            raise InputError(
                f"--out {path} holds a regression {difference}. Name another folder for a new "
                "one, or give --out alone to see this one's results"
            )
        self.settings = wanted or found
        self._read_batches()

    @classmethod
    @contextlib.contextmanager
    def open(cls, path: Path, wanted: Settings | None) -> Iterator["Folder"]:
        """Start a regression or resume it. Without `wanted`, take it with the settings it has."""
        with contextlib.ExitStack() as stack:
            with _explained(path):
                if not (path / JOURNAL).exists():
                    if wanted is None:
                        raise _no_regression(path)
                    if path.exists() and not path.is_dir():
                        raise InputError(f"--out {path}: that is a file; name a folder")
                    path.mkdir(parents=True, exist_ok=True)
                    _refuse_others_files(path)
                folder = cls(path, stack.enter_context((path / JOURNAL).open("a+b")), wanted)
            yield folder

    @property
    def missing(self) -> int:
        """How many of the seeds that were last asked for have not run."""
        return count(self.tally.seeds.missing(self._asked))

    def ask(self, seeds: range) -> None:
        """So that what a kill leaves never passes for the whole."""
        if seeds != self._asked:
            self._append({"asked": [seeds.start, seeds.stop]})
            self._asked = seeds

    def record(self, batch: Batch) -> None:
        """Put it in the journal."""
        self._append(batch.to_data() | {"coverage": [batch.coverage[name] for name in self.bins]})

    def write(self, name: str, text: str) -> None:
        """Write a file, whole or not at all."""
        path = self.path / name
        if name in _MARKS:
            move_aside_unless_ours(path, _MARKS[name])
        partial = path.with_name(f".{path.name}.partial")
        with writing(path, _RESUMES):
            path.parent.mkdir(exist_ok=True)
            partial.write_text(text, encoding="utf-8", errors="replace")
            partial.replace(path)

    def read(self, name: str) -> str:
        with _explained(self.path / name):
            return (self.path / name).read_text(encoding="utf-8", errors="replace")

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def remove_reports(self) -> None:
        """So that an earlier report never passes for that of a regression which was killed."""
        for name, mark in _MARKS.items():
            move_aside_unless_ours(self.path / name, mark)
            with _explained(self.path / name):
                (self.path / name).unlink(missing_ok=True)

    def _read_settings(self) -> Settings | None:
        """None if a regression was killed before it had written them."""
        line = self._journal.readline(_LONGEST_HEADER)
        if not _OPENING.startswith(line[: len(_OPENING)]):
            raise InputError(f"{self.path / JOURNAL} is not the journal of a regression")
        if not line.endswith(b"\n"):
            return None
        try:
            header = json.loads(line)
            if (found := header["format"]) == FORMAT:
                self.bins = header["bins"]
                return Settings.from_data(header)
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{self.path / JOURNAL}: its first line is damaged") from None
        raise InputError(f"--out {self.path} has format {found}, which needs a later hfisim")

    def _read_batches(self) -> None:
        for number, line in enumerate(self._journal, 2):
            if not line.endswith(b"\n"):
                self._journal.truncate(self._journal.tell() - len(line))
                return
            try:
                data = json.loads(line)
                if "asked" in data:
                    self._asked = range(*data["asked"])
                    continue
                counts = zip(self.bins, data["coverage"], strict=True)
                data["coverage"] = {name: hits for name, hits in counts if hits}
                self.tally.add(Batch.from_data(data))
            except (KeyError, TypeError, ValueError):
                raise InputError(
                    f"{self.path / JOURNAL}: line {number} is damaged or repeats a seed; "
                    "delete that line, and what is then missing will run again"
                ) from None

    def _append(self, data: dict[str, Any]) -> None:
        # Unbuffered, so that closing the file cannot add to a line that a full disk has torn.
        rest = json.dumps(data, separators=(",", ":")).encode() + b"\n"
        with writing(self.path / JOURNAL, _RESUMES):
            while rest:
                rest = rest[os.write(self._journal.fileno(), rest) :]
