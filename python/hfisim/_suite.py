"""Finding scenarios: files, folders of files, and the bundled ones by name or group."""

import os
from pathlib import Path

from hfisim import _native
from hfisim._errors import InputError

_SUITE = Path(__file__).parent / "suite"


def _files_under(folder: Path) -> list[Path]:
    """Hidden files are passed over: editors and file managers leave theirs beside real ones."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() == ".toml"
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def bundled() -> dict[str, Path]:
    """Every bundled scenario, by a name such as "tid/lost-nak"."""
    return {str(path.relative_to(_SUITE).with_suffix("")): path for path in _files_under(_SUITE)}


def find_bundled(name: str) -> dict[str, Path]:
    """The bundled scenario of that name, those of that group, or "all"."""
    wanted = name.strip().lower().rstrip("/")
    scenarios = bundled()
    found = {
        candidate: path
        for candidate, path in scenarios.items()
        if wanted in ("all", candidate, candidate.partition("/")[0])
    }
    if found:
        return found
    groups = dict.fromkeys(candidate.partition("/")[0] for candidate in scenarios)
    typed = name.encode(errors="backslashreplace").decode()
    hint = "" if wanted.endswith(".toml") else "; " + _native.suggest(typed, [*scenarios, *groups])
    raise InputError(f"{name}: no such file or bundled scenario{hint}")


def find(name: str) -> dict[str, Path]:
    """What a name means, each scenario under the name that finds it again. A real path wins."""
    if not name or not os.path.lexists(name):
        return find_bundled(name)
    if not Path(name).is_dir():
        return {name: Path(name)}
    if files := _files_under(Path(name)):
        return {str(path): path for path in files}
    try:
        return find_bundled(name)
    except InputError:
        raise InputError(f"{name}: the folder has no .toml file") from None


def only(name: str, found: dict[str, Path]) -> tuple[str, Path]:
    """The one scenario that was found."""
    first = next(iter(found))
    if len(found) > 1:
        raise InputError(f"{name}: that is {len(found)} scenarios; name one, such as {first}")
    return first, found[first]
