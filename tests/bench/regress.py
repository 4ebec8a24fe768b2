"""The same seeds with one worker and with two. Times are of the whole command, reports included."""

import argparse
import contextlib
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PROGRAM = Path(sys.executable).parent / "hfisim"
TRIAL_SEEDS = 200
SAMPLE_EVERY_S = 0.25
LEAST_SHARE = 0.70
LEAST_GAIN = 1.7
# A worker's memory goes up and down with the scenarios that it has just run.
MOST_GROWTH = {"the command": 1.05, "the worker": 1.25}


class Measured(NamedTuple):
    wall_s: float
    cpu_s: float
    simulated_cpu_s: float
    digest: str
    resident_kib: list[list[int]]
    """Samples, each of the command and then of its workers."""


def resident_kib(process: int) -> int:
    return int(Path(f"/proc/{process}/status").read_text().partition("VmRSS:")[2].split()[0])


def children_of(process: int) -> list[int]:
    lists = Path(f"/proc/{process}/task").glob("*/children")
    return [int(child) for listed in lists for child in listed.read_text().split()]


def cpu_of_children_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(seeds: int, jobs: int) -> Measured:
    with tempfile.TemporaryDirectory() as out:
        command = [str(PROGRAM), "regress", f"--seeds=0:{seeds}", f"--jobs={jobs}", f"--out={out}"]
        samples = []
        began, cpu_before = time.monotonic(), cpu_of_children_s()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.returncode is None:
                with contextlib.suppress(OSError, IndexError):
                    if len(workers := children_of(process.pid)) == jobs:
                        samples.append([resident_kib(each) for each in (process.pid, *workers)])
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(SAMPLE_EVERY_S)
        wall_s, cpu_s = time.monotonic() - began, cpu_of_children_s() - cpu_before
        if process.returncode != 0:
            sys.exit(f"the regression of seeds 0:{seeds} did not pass, so it measures nothing")
        found = json.loads(Path(out, "report.json").read_text())
    return Measured(wall_s, cpu_s, found["cpu_s"], found["digest"], samples)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=35, help="for the run with one worker")
    seconds = parser.parse_args().seconds

    trial = measure(TRIAL_SEEDS, 1)
    seeds = max(TRIAL_SEEDS, int(round(seconds * TRIAL_SEEDS / trial.simulated_cpu_s * 0.8, -2)))
    one, two = measure(seeds, 1), measure(seeds, 2)
    if one.digest != two.digest:
        sys.exit("one worker and two gave different results")

    share, gain = one.simulated_cpu_s / one.cpu_s, one.wall_s / two.wall_s
    print(f"{seeds:,} seeds on the model")
    rates = f"{seeds / one.wall_s:.0f} with one worker, {seeds / two.wall_s:.0f} with two"
    print(f"seeds a second: {rates}")
    figures = {
        f"CPU time inside simulations: {share:.0%} (at least {LEAST_SHARE:.0%})": (
            share >= LEAST_SHARE
        ),
        f"gain from a second worker: {gain:.2f}x (at least {LEAST_GAIN}x)": gain >= LEAST_GAIN,
    }
    for name, samples in zip(MOST_GROWTH, zip(*one.resident_kib, strict=True), strict=True):
        half = len(samples) // 2
        # The ninth decile, since one large scenario decides a peak.
        early, late = (
            statistics.quantiles(it, n=10)[-1] for it in (samples[:half], samples[half:])
        )
        growth = f"{late / early:.2f}x of {early / 1024:.0f} MiB (at most {MOST_GROWTH[name]}x)"
        figures[f"{name}'s memory, second half over first: {growth}"] = (
            late / early <= MOST_GROWTH[name]
        )
    for figure, met in figures.items():
        print(figure if met else f"{figure}  MISSED")
    return 0 if all(figures.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
