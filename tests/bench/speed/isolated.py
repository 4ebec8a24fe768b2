"""Runs scenarios in a new process, whose memory is theirs alone."""

import ctypes
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import hfisim as hs

HEAP_COUNTER = Path(__file__).parents[3] / "build/release/tests/libheap_counter.so"
# Relative, since LD_PRELOAD cannot hold a path that has spaces.
PRELOAD = f"./{HEAP_COUNTER.name}"


class Cost(NamedTuple):
    cpu_s: float
    packets: int
    resident_bytes: int
    """The peak of the whole process so far."""
    allocations: int
    heap_bytes: int
    """The run's own peak. It and `allocations` are 0 unless the heap is counted."""


def measure(scenarios, count_heap=False):
    output = subprocess.run(
        [sys.executable, __file__],
        input=pickle.dumps(scenarios),
        cwd=HEAP_COUNTER.parent,
        env=os.environ | ({"LD_PRELOAD": PRELOAD} if count_heap else {}),
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    return [Cost(*figures) for figures in pickle.loads(output)]


def _heap(name):
    if os.environ.get("LD_PRELOAD") != PRELOAD:
        return ctypes.c_int64()
    # Among what is loaded already, so that a preload that failed is an error and not a zero.
    return ctypes.c_int64.in_dll(ctypes.CDLL(None), f"heap_{name}")


def _run(scenario):
    allocations, in_use, peak = _heap("allocations"), _heap("bytes"), _heap("peak_bytes")
    allocations.value = in_use.value = peak.value = 0
    result = hs.run(scenario)
    heap = allocations.value, peak.value
    assert result.passed, result.failure
    # getrusage() would report the parent's peak, if that is higher.
    resident_kib = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return result.cpu_s, result.packets, int(resident_kib) * 1024, *heap


if __name__ == "__main__":
    pickle.dump([_run(scenario) for scenario in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
