"""Run clang-tidy on the given C++ sources, several to a translation unit.

Most of its time goes on the library headers that each source includes again. Sources that are
compiled alike, and whose own names do not clash, are therefore checked together.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

BUILD = Path("build/release")
UNITS = BUILD / "tidy"
MOST_SOURCES = 16
# The formatter starts whatever a namespace holds in the first column.
DECLARED_NAME = re.compile(
    r"^(?!namespace|TEST|INSTANTIATE|RC_|static_assert|template|using testing)"
    r"(?:using [\w:]+::|[\w\[][^=({;\n]*?[ *&])??(\w+)(?: final)? ?(?:[=({;]|: |\[\w*\])",
    re.MULTILINE,
)
USING_DECLARATION = re.compile(r"^\s*using \w+::", re.MULTILINE)


@dataclass
class Unit:
    flags: list[str]
    sources: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def compiler_flags() -> dict[Path, list[str]]:
    """By source: its command, less the compiler, the output and the source itself."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    return {
        Path(entry["file"]).resolve(): shlex.split(entry["command"])[1:-4] for entry in commands
    }


def gather(sources: list[Path], flags: dict[Path, list[str]]) -> list[Unit]:
    units: list[Unit] = []
    for source in sources:
        names = set(DECLARED_NAME.findall(source.read_text()))
        for unit in units:
            is_alike = unit.flags == flags[source] and unit.sources[0].parent == source.parent
            if is_alike and len(unit.sources) < MOST_SOURCES and not names & unit.names:
                break
        else:
            units.append(unit := Unit(flags[source]))
        unit.sources.append(source)
        unit.names |= names
    return units


def jobs(sources: list[Path]) -> list[list[str | Path]]:
    """The arguments of each run, the longest first."""
    flags = compiler_flags()
    # clang-tidy guesses the flags of a source that is compiled outside CMake.
    alone = [source for source in sources if source not in flags]
    units = gather([source for source in sources if source in flags], flags)
    UNITS.mkdir(exist_ok=True)
    runs: list[list[str | Path]] = []
    for number, unit in enumerate(sorted(units, key=lambda unit: -len(unit.sources))):
        if len(unit.sources) == 1:
            alone += unit.sources
            continue
        joined = UNITS / f"{number}.cc"
        joined.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in unit.sources))
        # One source's names may hide another's, which the compiler never sees.
        runs.append([joined, "--", *unit.flags, "-Wno-shadow"])
        # This check looks only at the file that it is given.
        runs += [
            ["-p", BUILD, "--checks=-*,misc-unused-using-decls", source]
            for source in unit.sources
            if USING_DECLARATION.search(source.read_text())
        ]
    return runs + [["-p", BUILD, source] for source in alone]


def is_clean(arguments: list[str | Path]) -> bool:
    done = subprocess.run(["clang-tidy-19", "--quiet", *arguments], capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(is_clean, jobs([Path(name).resolve() for name in sys.argv[1:]])))
    sys.exit(0 if all(verdicts) else 1)
