"""Shows that the random regression catches each bug of tests/mutants. It exits with 1 if not.

To add a bug, write a line that says what it is, a `Source:` line, and the `git diff -U0` of one .cc
file from `--- a/` on. A source that names an upstream project is a defect from its history,
restated for this code. Line numbers are ignored, so a hunk's lines must occur just once in the
file. List the bug in docs/testing.md. Prefer one that a clean transfer does not show. If it
survives, mend the generator or a checker, and keep the bug as it is.

To study a bug, plant it with `patch -p1 <tests/mutants/NAME.patch`.
"""

import argparse
import contextlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hfisim._generate import Constraints
from hfisim._isolated import DiedError, Isolated
from hfisim._regress import one_seed, settings
from hfisim._signature import signature

ROOT = Path(__file__).resolve().parents[1]
SEEDS = 2000
# The RTL stands in for this folder, and lockstep sees there what a host quietly repairs.
_IN_LOCKSTEP = "model/logic/receive/"
_IN_SCRATCH = "HFISIM_MUTANTS_SCRATCH"
# No seed of another protocol runs a line of these folders.
_USERS = {f"host/{name}": {name} for name in ("psm", "rxd", "rxr", "ch3")} | {
    "host/rudp": {"rudp", "ch3"}
}


class MutantError(Exception):
    """A patch does not apply, or a build fails."""


@dataclass(frozen=True)
class Mutant:
    """A patch: a line that says what the bug is, one with its source, and a diff of one file."""

    name: str
    description: str
    source: str
    path: str
    hunks: list[str]

    @classmethod
    def read(cls, patch: Path) -> "Mutant":
        """Raises MutantError."""
        parts = re.fullmatch(
            r"(?s)([^\n]+)\nSource: ([^\n]+)\n+--- a/(\S+)\n(.*)", patch.read_text()
        )
        if parts is None:
            raise MutantError(f"{patch.name}: expected a description, a Source: line and a diff")
        return cls(patch.stem, parts[1], parts[2], parts[3], re.split(r"(?m)^@@.*\n", parts[4])[1:])

    def planted_in(self, text: str) -> str:
        """Line numbers play no part, so the lines that a hunk replaces must occur just once."""
        for hunk in self.hunks:
            lines = hunk.splitlines(keepends=True)
            old, new = (
                "\n" + "".join(line[1:] for line in lines if line[0] != other) for other in "+-"
            )
            if (places := text.count(old)) != 1:
                raise MutantError(f"does not apply: {self.path} has its lines {places} times")
            text = text.replace(old, new)
        return text


def all_mutants() -> dict[str, Mutant]:
    """By name."""
    patches = sorted((ROOT / "tests/mutants").glob("*.patch"))
    return {patch.stem: Mutant.read(patch) for patch in patches}


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run_quietly(*command: str | Path) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        say(done.stdout)
        raise MutantError("does not build")


def build(scratch: Path) -> None:
    run_quietly("ninja", "-C", scratch / "build/release", f"-j{os.cpu_count()}", "_native")


def copy_checkout(scratch: Path) -> Path:
    """And configures it. Returns a Python whose hfisim, and whose children's, is the copy's."""
    ignored = shutil.ignore_patterns(".*", "build", "__pycache__", "_native.*.so")
    shutil.copytree(ROOT, scratch, symlinks=True, ignore=ignored, dirs_exist_ok=True)
    # A path in a .pth file brings that folder's packages, but not its editable install.
    venv.create(scratch / ".venv", symlinks=True)
    packages = next(scratch.glob(".venv/lib/*/site-packages"))
    (packages / "scratch.pth").write_text(f"{scratch}/python\n{sysconfig.get_path('purelib')}\n")
    python = scratch / ".venv/bin/python"
    (packages / "pybind11").symlink_to(Path(sysconfig.get_path("purelib"), "pybind11"))
    # The layout and flags of scripts/setup, so that ccache may have it all.
    run_quietly(
        *("cmake", "-S", scratch, "-B", scratch / "build/release", "-G", "Ninja"),
        *("-DHFISIM_PYTHON=ON", f"-DPython_EXECUTABLE={python}"),
        f"-Dpybind11_DIR={packages}/pybind11/share/cmake/pybind11",
    )
    return python


@contextlib.contextmanager
def planted(mutant: Mutant, scratch: Path) -> Iterator[None]:
    source = scratch / mutant.path
    if not source.is_file():
        raise MutantError(f"does not apply: there is no {mutant.path}")
    original = source.read_text()
    source.write_text(mutant.planted_in(original))
    try:
        build(scratch)
        yield
    finally:
        source.write_text(original)


def run_seed(backend: str, seed: int) -> tuple[str | None, str | None]:
    """In a child, just as `hfisim regress` does. Its protocol, and the signature of any failure."""
    everything = settings.Settings(
        version="",
        build=settings.build(),
        backend=backend,
        constraints=Constraints().to_data(),
        rtl_hash=None,
        rtl=None,
        protocol=None,
        constraints_file=None,
    )
    [outcome] = one_seed.run_seed(everything, seed).outcomes
    return outcome.protocol, outcome.signature


def first_failure(backend: str, protocols: dict[int, str]) -> tuple[int, str] | None:
    """Among those seeds, with the build that is there now. Fills in their protocols."""
    from mutants import run_seed  # a child cannot find a function of __main__

    with Isolated() as child:
        for seed in protocols:
            try:
                protocol, failure = child.call(run_seed, backend, seed)
            except DiedError as death:
                return seed, signature(death.failure, protocols[seed])
            if failure is not None:
                return seed, failure
            protocols[seed] = protocol or ""
    return None


def backends_for(mutant: Mutant) -> list[str]:
    return ["model", "rtl"] if mutant.path.startswith(_IN_LOCKSTEP) else ["model"]


def hunt(mutant: Mutant, scratch: Path, passing: dict[str, dict[int, str]]) -> tuple[int, str]:
    """How many seeds it takes to catch the bug, and the check that does. Raises MutantError."""
    users = _USERS.get("/".join(Path(mutant.path).parts[:2]))
    with planted(mutant, scratch):
        for backend in backends_for(mutant):
            seeds = {s: name for s, name in passing[backend].items() if not users or name in users}
            if found := first_failure(backend, seeds):
                break
        else:
            raise MutantError(f"survives {SEEDS:,} seeds")
    seed, failure = found
    say(f"{mutant.name}: seed {seed} on {backend}: {failure}")
    check, _, kind = failure.partition(": ")
    rule = re.match(r"[A-Z]+-\d+", kind)
    detail = ", on `rtl` only" if backend == "rtl" else f" {rule[0]}" if rule else ""
    return seed + 1, f"`{check.split()[-1]}`{detail}"


def judge(mutants: list[Mutant], scratch: Path) -> bool:
    """Prints what catches each. The seeds count all protocols', and move with the generator."""
    passing = {}
    for backend in sorted({backend for mutant in mutants for backend in backends_for(mutant)}):
        say(f"Running {SEEDS:,} seeds on {backend} with no bug planted")
        passing[backend] = dict.fromkeys(range(SEEDS), "")
        if found := first_failure(backend, passing[backend]):
            raise MutantError(f"seed {found[0]} fails with no bug planted: {found[1]}")
        say("All pass")
    rows = ["| Mutant | Bug | Source | Caught by | Seeds |", "|---|---|---|---|--:|"]
    needed = []
    for mutant in mutants:
        try:
            seeds, check = hunt(mutant, scratch, passing)
            needed.append(seeds)
            verdict = f"{check} | {seeds:,}"
        except MutantError as error:
            say(f"{mutant.name}: {error}")
            verdict = f"**{error}** |"
        rows.append(f"| `{mutant.name}` | {mutant.description} | {mutant.source} | {verdict} |")
    print("\n".join(rows))
    most = f", the last after {max(needed):,} seeds" if needed else ""
    print(f"\n{len(needed)} of {len(mutants)} are caught{most}.")
    return len(needed) == len(mutants)


def start_again_in_scratch(names: list[str]) -> int:
    with tempfile.TemporaryDirectory(prefix="hfisim-mutants-") as folder:
        scratch = Path(folder)
        os.environ["CCACHE_BASEDIR"] = folder
        say("Building a scratch copy")
        command = [str(copy_checkout(scratch)), __file__, *names]
        build(scratch)
        return subprocess.run(command, env=os.environ | {_IN_SCRATCH: str(scratch)}).returncode


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/mutants", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all of tests/mutants")
    names = [Path(name).stem for name in parser.parse_args().names]
    known = all_mutants()
    if unknown := [name for name in names if name not in known]:
        parser.error(f"no mutant {unknown[0]}; there are {', '.join(known)}")
    if _IN_SCRATCH not in os.environ:
        return start_again_in_scratch(names)
    chosen = [known[name] for name in dict.fromkeys(names or known)]
    return 0 if judge(chosen, Path(os.environ[_IN_SCRATCH])) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except MutantError as error:
        sys.exit(f"scripts/mutants: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
