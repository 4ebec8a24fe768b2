"""The folder that `--trace` names."""

from pathlib import Path

from hfisim._errors import InputError

REPORT = "report.html"

_UNFINISHED = b"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>No verdict</title>
<p>The last run in this folder has no verdict. It is still going, or was refused, interrupted or
abandoned.</p></html>
"""


def write_file(path: Path, content: bytes) -> None:
    """Write a report, with its folder. Raises InputError."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def claim(folder: Path) -> None:
    """Make the folder, and see that no earlier report passes for this run's. Raises InputError."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--trace {folder}: {error.strerror}") from None
    write_file(folder / REPORT, _UNFINISHED)
