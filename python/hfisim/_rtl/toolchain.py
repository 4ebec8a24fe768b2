"""Running Verilator and the C++ compiler. rtl_bridge/CMakeLists.txt does the same for our RTL."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hfisim._errors import BackendUnavailableError, InputError

_ADAPTER = (Path(__file__).parent / "adapter").resolve()
# The sources that do not depend on the RTL, longest first, each with its optimisation.
_RUNTIME = {"verilator_core.cc": "-O1", "verilator_waves.cc": "-O1", "bench.cc": "-O2"}
_RUNS_SELDOM = re.compile("__Slow|__Trace|__Syms")

Arguments = Sequence[str | Path]


def _run(command: Arguments) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


def _flags(name: str) -> list[str]:
    return (_ADAPTER / name).read_text().split()


def _find(command: list[str], package: str) -> list[str]:
    if not shutil.which(command[0]):
        raise BackendUnavailableError(
            f"building RTL needs {command[0]}, which was not found; install the package {package}"
        )
    return command


def _gather(sources: Iterable[Path], into: Path, first: str = "") -> Path:
    includes = "".join(f'#include "{source.name}"\n' for source in sorted(sources))
    into.write_text(f'{first}#include "guard_loops.h"\n{includes}')
    return into


class Toolchain:
    """Raises BackendUnavailableError if a tool is missing or broken."""

    def __init__(self, scratch: Path, *, coverage: bool) -> None:
        self._scratch = scratch
        self._verilator = _find(["verilator"], "verilator")
        self._compiler = _find(shlex.split(os.environ.get("CXX") or "g++"), "g++")
        self._verilator_flags = _flags("verilator.flags") + ["--coverage-line"] * coverage
        root = self._run_tool([*self._verilator, "--getenv", "VERILATOR_ROOT"]).strip()
        self._include = Path(root) / "include"
        self._compiler_flags = [
            *_flags("compiler.flags"),
            f"-DVM_COVERAGE={coverage:d}",
            *(f"-I{folder}" for folder in (_ADAPTER, self._include, self._include / "vltstd")),
        ]

    def verilate(self, arguments: Arguments, top: str, folder: Path) -> str:
        """Returns Verilator's warnings. Its errors are raised, as InputError."""
        flags = [*self._verilator_flags, "--top-module", top, "--Mdir", str(folder)]
        done = _run([*self._verilator, *flags, *arguments])
        if done.returncode:
            raise InputError(f"Verilator refused the RTL:\n{done.stdout.rstrip()}")
        return done.stdout

    def link(self, verilated: Path) -> Path:
        """Compile what Verilator wrote, and return the library."""
        sources = set(verilated.glob("*.cpp"))
        seldom = {source for source in sources if _RUNS_SELDOM.search(source.name)}
        fast = _gather(sources - seldom, verilated / "fast.cc", '#include "design.cc"\n')
        slow = _gather(seldom, verilated / "slow.cc")
        cache = self._cache()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [pool.submit(self._runtime_object, name, cache) for name in _RUNTIME]
            jobs += [pool.submit(self._rtl_object, *job) for job in ((fast, "-O1"), (slow, "-O0"))]
        library = self._scratch / "library.so"
        objects = [job.result() for job in jobs]
        flags = ["-shared", "-Wl,-z,defs", "-pthread", "-lz"]
        self._compile_rtl([*self._compiler, "-o", library, *objects, *flags])
        return library

    @staticmethod
    def _run_tool(command: Arguments) -> str:
        done = _run(command)
        if done.returncode:
            hint = "; install the package zlib1g-dev" * ("zlib.h" in done.stdout)
            raise BackendUnavailableError(
                f"{command[0]} does not work here{hint}\n{done.stdout}".rstrip()
            )
        return done.stdout

    @staticmethod
    def _compile_rtl(command: Arguments) -> None:
        if (done := _run(command)).returncode:
            raise InputError(f"the RTL's C++ form does not build:\n{done.stdout.rstrip()}")

    def _compile(self, source: Path, level: str, into: Path) -> Arguments:
        return [*self._compiler, *self._compiler_flags, level, "-c", source, "-o", into]

    def _rtl_object(self, source: Path, level: str) -> Path:
        into = source.with_suffix(".o")
        self._compile_rtl([*self._compile(source, level, into), f"-I{source.parent}"])
        return into

    def _runtime_object(self, name: str, cache: Path) -> Path:
        kept = cache / f"{name}.o"
        if not kept.exists():
            # Renamed into place, since another build may be looking for it.
            fresh = cache / f"{name}.{self._scratch.name}"
            self._run_tool(self._compile(_ADAPTER / name, _RUNTIME[name], fresh))
            fresh.replace(kept)
        return kept

    def _cache(self) -> Path:
        """A folder for the objects that do not depend on the RTL, named for all that they do."""
        inputs = [*sorted(_ADAPTER.iterdir()), self._include / "verilated_config.h"]
        key = hashlib.sha256(b"".join(path.read_bytes() for path in inputs if path.is_file()))
        key.update(self._run_tool([*self._compiler, "-v"]).encode())
        options = [flag for flag in self._compiler_flags if not flag.startswith("-I")]
        key.update(repr((self._compiler, options, _RUNTIME)).encode())
        home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        folder = home / "hfisim" / f"rtl-{key.hexdigest()[:16]}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            return self._scratch
        return folder if os.access(folder, os.W_OK) else self._scratch
