"""The folder that `--trace` names. It may also hold the user's own files, of any name."""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path

from hfisim._errors import file_error
from hfisim._files import head_of, move_aside_unless_ours, write_file, writing

REPORT = "report.html"
EARLIER_REPORT = "report.earlier.html"
CAPTURE = "packets.pcapng"
TIMELINE = "timeline.json"
WAVES = "waves.fst"
DISSECTOR = "hfisim.lua"

_OUR_MARK = b'<meta name="generator" content="hfisim '
_UNFINISHED = b"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>No verdict</title>
<p>The last run in this folder has no verdict. It is still going, or was refused, interrupted or
abandoned.</p></html>
"""
# The waveform has none: Verilator writes it, as it may write the user's own.
_MARKS = {
    REPORT: (_OUR_MARK, _UNFINISHED),
    CAPTURE: (b"hfisim, capture format",),
    TIMELINE: (b'{"traceEvents":[\n{"ph":"M","pid":',),
    DISSECTOR: (b"-- hfisim's protocols",),
}


def make_folder(folder: Path) -> None:
    """Raises InputError."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise file_error(f"--trace {folder}: {error.strerror}") from None


def set_report_aside(folder: str | os.PathLike[str] | None) -> None:
    """So that an earlier report neither passes for this run's nor is lost. Raises InputError."""
    if not isinstance(folder, str | os.PathLike):  # the backend refuses any other but None
        return
    if _OUR_MARK not in head_of(report := Path(folder, REPORT)):
        return
    aside = report.with_name(EARLIER_REPORT)
    with contextlib.suppress(OSError):  # it must go even if it cannot be kept
        if not aside.exists() or _OUR_MARK in head_of(aside):
            aside.write_bytes(report.read_bytes())
    write_file(report, _UNFINISHED)


def claim(folder: Path) -> None:
    """Make the folder, with a report that has no verdict yet. Raises InputError."""
    make_folder(folder)
    set_report_aside(folder)
    if not head_of(folder / REPORT):  # the user's own stays until there is a report
        write_file(folder / REPORT, _UNFINISHED)


def make_way_for(folder: Path, *names: str) -> None:
    """Move aside the user's own files of these names. Raises InputError."""
    for name in names:
        move_aside_unless_ours(folder / name, *_MARKS[name])


def receipts(folder: Path, names: Collection[str]) -> dict[str, str]:
    """What a report records of each of its traces, by which a later run knows them as hfisim's."""
    paths = (folder / name for name in names)
    return {path.name: f"{path.name} {path.stat().st_size}" for path in paths if path.is_file()}


def remove_earlier_run(folder: Path, replaced: Collection[str]) -> None:
    """Its report, and those of its traces that would pass for this run's. Raises InputError.

    Its numbered folders stay, since they may hold the only trace of a failure.
    """
    earlier = head_of(folder / EARLIER_REPORT)
    if _OUR_MARK not in earlier:
        return
    left = receipts(folder, {CAPTURE, TIMELINE, WAVES}.difference(replaced))
    ours = [name for name, receipt in left.items() if f'"{receipt}"'.encode() in earlier]
    for name in (*ours, EARLIER_REPORT):
        with writing(folder / name):
            (folder / name).unlink()
