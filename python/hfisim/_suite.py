"""Finding scenarios: files, folders of files, and the bundled ones by name or group."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from hfisim import _native
from hfisim._errors import InputError, warn

_SUITE = Path(__file__).parent / "suite"


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}")


def _tell_if_left_out(path: Path) -> None:
    """The scenarios behind a link would otherwise seem to have passed."""
    why = "is left out: it is a link that leads nowhere"
    with contextlib.suppress(OSError):
        if not path.is_symlink() or path.is_file():
            return
        if path.is_dir():
            why = "is a link to a folder, and is left out unless it is named"
    warn(f"{path} {why}")


def _files_under(folder: Path) -> list[Path]:
    """Hidden files are passed over: editors and file managers leave theirs beside real ones.

    A subfolder that cannot be read is refused, since the rest would pass for the whole.
    """
    files: list[Path] = []
    folders: list[Path] = []
    for parent, subfolders, names in os.walk(folder, onerror=_refuse_folder):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        files += [Path(parent, name) for name in names if not name.startswith((".", "~$"))]
        folders += [Path(parent, name) for name in subfolders]
    scenarios = {path for path in files if path.suffix.lower() == ".toml"}
    for path in sorted({*files, *folders} - scenarios):
        _tell_if_left_out(path)
    return sorted(scenarios)


def bundled() -> dict[str, Path]:
    """Every bundled scenario, by a name such as "tid/lost-nak"."""
    return {str(path.relative_to(_SUITE).with_suffix("")): path for path in _files_under(_SUITE)}


def _bundled_as(name: str) -> dict[str, Path]:
    wanted = name.strip().lower().rstrip("/")
    return {
        candidate: path
        for candidate, path in bundled().items()
        if wanted in ("all", candidate, candidate.partition("/")[0])
    }


def _hint(name: str, near_files: Sequence[str] = ()) -> str:
    if name.startswith(("\u2013", "\u2014")):
        return "; an option begins with two plain hyphens, and this has a typeset dash"
    wanted = name.strip().lower().rstrip("/")
    scenarios = bundled()
    if (stem := wanted.removesuffix(".toml")) in scenarios:
        return f'; did you mean "{stem}"?'
    for near in near_files:
        if os.path.lexists(near):
            return f'; did you mean "{near}"?'
    groups = dict.fromkeys(candidate.partition("/")[0] for candidate in scenarios)
    typed = name.encode(errors="backslashreplace").decode()
    return "" if wanted.endswith(".toml") else "; " + _native.suggest(typed, [*scenarios, *groups])


def find_bundled(name: str) -> dict[str, Path]:
    """The bundled scenario of that name, those of that group, or "all"."""
    if found := _bundled_as(name):
        return found
    if os.path.lexists(name):
        raise InputError(
            f"{name}: that is a path, and this command takes only bundled scenarios, "
            "which `hfisim list` names"
        )
    raise InputError(f"{name}: no such bundled scenario{_hint(name)}")


def find(name: str) -> dict[str, Path]:
    """What a name means, each scenario under the name that finds it again. A real path wins."""
    exists = os.path.lexists(name)
    if exists and not Path(name).is_dir():
        return {name: Path(name)}
    if exists and (files := _files_under(Path(name))):
        return {str(path): path for path in files}
    if found := _bundled_as(name):
        if exists or name.rstrip().endswith("/"):
            why = "the folder has no .toml file" if exists else "there is no such folder"
            instead = "hfisim's bundled scenarios of that name are used"
            warn(f"{name}: {why}, so {instead}")
        return found
    if exists:
        raise InputError(f"{name}: the folder has no .toml file")
    # Windows hides a name's ending, and Notepad adds its own.
    hint = _hint(name, (name.strip(), f"{name}.txt", f"{name}.toml"))
    raise InputError(f"{name}: no such file or bundled scenario{hint}")


def only(name: str, found: dict[str, Path]) -> tuple[str, Path]:
    """The one scenario that was found."""
    first = next(iter(found))
    if len(found) > 1:
        raise InputError(f"{name}: that is {len(found)} scenarios; name one, such as {first}")
    return first, found[first]
