"""`hfisim rtl build`: from a user's SystemVerilog to a library that the bridge loads."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hfisim._errors import InputError
from hfisim._rtl.advice import advice, is_file_list
from hfisim._rtl.ports import interface_of, read_ports
from hfisim._rtl.toolchain import Toolchain

_RTL = (Path(__file__).parent / "rtl").resolve()
_TOP = "hfi_receive"
_TIDFLOW = "hfi_tidflow"
_IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_$]*"


class Built(NamedTuple):
    """Which of the two interfaces the top module has, and what Verilator warned of."""

    interface: str
    warnings: str


def bundled_sources() -> list[Path]:
    """The files of hfisim's own RTL, in the order in which they compile."""
    return [_RTL / name for name in (_RTL / "sources.f").read_text().split()]


def _surround(block: str, folder: Path) -> list[Path]:
    """Copies our receive path with `block` for its tidflow block, and no name that could clash.

    The block gets only what our pipeline drives. So one passes that misses a select in the first
    two cycles after reset, or that lets `write_i` or `commit_i` override reset.
    """
    ours = [source for source in bundled_sources() if source.stem != _TIDFLOW]
    names = {source.stem: f"hfisim_{source.stem}" for source in ours if source.stem != _TOP}
    names[_TIDFLOW] = block
    folder.mkdir()
    for source in ours:
        text = re.sub(r"\bhfi_\w+", lambda word: names.get(word[0], word[0]), source.read_text())
        # Keeps the name and the lines that a failed assertion reports.
        (folder / source.name).write_text(f'`line 1 "{source.name}" 0\n{text}')
    return [folder / source.name for source in ours]


def _without_spaces(path: Path, scratch: Path) -> Path:
    """Another way to the same place, since Verilator cuts the names that it reports at a space."""
    if " " not in str(path):
        return path
    link = Path(tempfile.mkdtemp(dir=scratch), path.name.replace(" ", "_") or "folder")
    if path.is_file() and " " not in path.name:
        # Through its folder, where a file list looks for the files that it names.
        link.symlink_to(path.parent.absolute())
        return link.rename(link.with_name("folder")) / path.name
    if is_file_list(path):
        return path
    link.symlink_to(path.absolute())
    return link


def _as_argument(path: Path) -> str:
    """A name that begins with - or + would be taken for an option."""
    return f"./{path}" if str(path)[0] in "-+" else str(path)


def _verilator_arguments(
    files: Sequence[Path], include_folders: Sequence[Path], defines: Sequence[str], scratch: Path
) -> list[str]:
    arguments = []
    for folder in include_folders:
        if not folder.is_dir():
            raise InputError(f"-I {folder}: no such folder")
        arguments.append(f"-I{_without_spaces(folder, scratch)}")
    for define in defines:
        if not re.fullmatch(f"{_IDENTIFIER}(=.*)?", define):
            raise InputError(f"-D {define}: a define is NAME or NAME=VALUE")
        arguments.append(f"-D{define}")
    for file in files:
        if not file.exists() and str(file).startswith(("+define+", "+incdir+")):
            raise InputError(f"{file}: give a define as -D NAME=VALUE, and a folder as -I FOLDER")
        if not file.is_file():
            raise InputError(f"{file}: {'not a file' if file.exists() else 'no such file'}")
        arguments += ["-F"] * is_file_list(file) + [_as_argument(_without_spaces(file, scratch))]
    return arguments


def _check_destination(out: Path) -> None:
    if out.is_dir():
        raise InputError(f"--out {out}: that is a folder; name a file, such as {out / 'rtl.so'}")
    if not out.exists():
        return
    # Guards against a source file named by mistake.
    if out.is_file():
        with out.open("rb") as old:
            if old.read(4) in (b"", b"\x7fELF"):
                return
    raise InputError(f"--out {out}: that exists and is no library, so it is left as it is")


def _install(library: Path, out: Path) -> None:
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        # Renamed into place, so that no run sees half a file.
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=".hfisim-") as folder:
            Path(shutil.copy(library, folder)).replace(out)
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}") from None


def build(
    files: Sequence[Path],
    *,
    top: str,
    out: Path,
    include_folders: Sequence[Path] = (),
    defines: Sequence[str] = (),
    coverage: bool = False,
) -> Built:
    """Build a whole receive path, or a tidflow block inside ours. A failure leaves `out` alone.

    With `coverage`, each run of the library writes its line coverage to ./coverage.dat.
    """
    if not re.fullmatch(_IDENTIFIER, top):
        raise InputError(f"--top {top}: that is not the name of a module")
    try:
        _check_destination(out)
        with tempfile.TemporaryDirectory(prefix="hfisim-rtl-") as scratch:
            arguments = _verilator_arguments(files, include_folders, defines, Path(scratch))
            tools = Toolchain(Path(scratch), coverage=coverage)
            verilated = Path(scratch, "top")
            try:
                warnings = tools.verilate(arguments, top, verilated)
            except InputError as error:
                raise InputError("\n".join([str(error), *advice(str(error), files)])) from None
            interface = interface_of(top, read_ports((verilated / "Vrtl.h").read_text()))
            if interface == _TIDFLOW:
                ours = _surround(top, Path(scratch, "ours"))
                verilated = Path(scratch, "whole")
                warnings = tools.verilate([*arguments, *ours], _TOP, verilated)
            _install(tools.link(verilated), out)
    except OSError as error:
        raise InputError(f"{error.filename or out}: {error.strerror}") from None
    return Built(interface, warnings)
