"""The work of scripts/rtl-coverage, which sets up first."""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from hfisim._rtl.build import build, bundled_sources

LEAST_PERCENT = 95


def read_points(data: str) -> Counter[tuple[str, int, str]]:
    """Hits by file, line and kind of block, summed over the instances of a module."""
    hits: Counter[tuple[str, int, str]] = Counter()
    # C '<1>key<2>value<1>key<2>value...' count
    for record in data.splitlines():
        if record.startswith("C '"):
            keys, _, count = record.removeprefix("C '\x01").rpartition("' ")
            point = dict(pair.split("\x02") for pair in keys.split("\x01"))
            hits[Path(point["f"]).name, int(point["l"]), point["o"]] += int(count)
    return hits


def main() -> int:
    """Build with coverage, check, and list the blocks that never ran."""
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch, "coverage.so")
        build(bundled_sources(), top="hfi_receive", out=library, coverage=True)
        hfisim = Path(sys.executable).parent / "hfisim"
        check = subprocess.run([hfisim, "rtl", "check", library, *sys.argv[1:]], cwd=scratch)
        if check.returncode:
            return check.returncode
        hits = read_points(Path(scratch, "coverage.dat").read_text())

    missed = sorted(point for point, count in hits.items() if not count)
    for file, line, kind in missed:
        print(f"never ran: {file}:{line} ({kind})")
    ran = len(hits) - len(missed)
    percent = 100 * ran / len(hits)
    print(f"line coverage: {percent:.1f}% ({ran} of {len(hits)} blocks); {LEAST_PERCENT}% needed")
    return 0 if percent >= LEAST_PERCENT else 1


if __name__ == "__main__":
    sys.exit(main())
