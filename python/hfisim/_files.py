"""Writing the files that users ask for. Every failure is an InputError that names the file."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from hfisim._errors import file_error, warn


@contextlib.contextmanager
def writing(path: Path, advice: str = "") -> Iterator[None]:
    """Around whatever writes or removes `path`. `advice` ends the message."""
    try:
        yield
    except OSError as error:
        raise file_error(f"cannot write {path}: {error.strerror}{advice}") from None


def write_file(path: Path, content: bytes) -> None:
    """Write a file, with its folder. A pipe's reader may leave early."""
    with writing(path), contextlib.suppress(BrokenPipeError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _is_same(output: Path, needed: Path) -> bool:
    try:
        # Writing takes nothing from a terminal or a pipe.
        return output.samefile(needed) and (output.is_file() or output.is_dir())
    except OSError:
        return os.path.realpath(output) == os.path.realpath(needed)


def spare_inputs(option: str, output: Path, inputs: Iterable[Path | None], kind: str = "") -> None:
    """Refuse an output that the command needs. One of a `kind`, such as "a JSON", is no TOML."""
    advice = f"name {kind} file" if kind else "choose another name"
    if kind and output.suffix.lower() == ".toml":
        raise file_error(f"{option} {output}: that would overwrite a scenario; {advice}")
    for needed in inputs:
        if needed is not None and _is_same(output, needed):
            cause = f"that would overwrite {needed}, which the command needs"
            raise file_error(f"{option} {output}: {cause}; {advice}")


def clear_output(path: Path) -> None:
    """To learn before a long run that it can be written. A pipe's reader would see its end."""
    with writing(path):
        is_pipe = path.is_fifo()
    if not is_pipe:
        write_file(path, b"")


def head_of(path: Path) -> bytes:
    """Enough of a file to tell whether hfisim wrote it; nothing of a pipe, or of what is absent."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(1024)
    return b""


def move_aside_unless_ours(path: Path, *marks: bytes) -> None:
    """Before writing under a name that the user did not choose. Ours has a mark in its head."""
    head = head_of(path)
    if head and not any(mark in head for mark in marks):
        _move_aside(path)


def write_keeping_edits(path: Path, content: bytes) -> None:
    """Write a file that is named by its content, so that any other content is the user's."""
    with writing(path):
        is_edited = path.is_file() and path.read_bytes() not in (b"", content)
    if is_edited:
        _move_aside(path)
    write_file(path, content)


def _move_aside(path: Path) -> None:
    names = (path.with_stem(f"{path.stem}.kept-{number}") for number in itertools.count(1))
    kept = next(name for name in names if not os.path.lexists(name))
    with writing(path):
        path.rename(kept)
    warn(f"{path} may be your own, so it is kept as {kept.name}")
