"""The published figures, and what the model gives for the loops that made them."""

import csv
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import hfisim as hs
from hfisim import _native

ROOT = Path(__file__).parents[3]
LOOPS = ROOT / "build/release/tests/published_loops"
WINDOW = 64
MEAN_ERROR = 0.07
# The published times for 1 to 8 bytes differ by 14% among themselves. At 32 and 64 KiB the model's
# link waits after a message's short last packet; the chip's SDMA engines seem to read further on.
WORST_ERROR = 0.15
USNIC_LATENCY_NS = 1700 + 190  # back to back at an unknown size, and what the switch adds

Curve = dict[int, float]
"""MB/s by message size."""


def _read_curve() -> Curve:
    lines = (ROOT / "tests/data/osu-mbw-mr.csv").read_text().splitlines()
    rows = csv.DictReader(line for line in lines if not line.startswith("#"))
    return {int(row["bytes"]): float(row["megabytes_per_second"]) for row in rows}


CURVE = _read_curve()
FITTED: Curve = dict(list(CURVE.items())[0::2])
HELD_OUT: Curve = dict(list(CURVE.items())[1::2])


def timing_keys(nic: str) -> dict[str, dict[str, Any]]:
    """The declarations of a NIC's [timing] keys, by name."""
    tables = [t for t in _native.schema() if (t["kind"], t["variant"]) == ("timing", nic)]
    return {key["name"]: key for table in tables for key in table["keys"]}


def default(key: str, nic: str = "hfi") -> float:
    """In ns, Gb/s or clocks."""
    number, unit = re.findall(r"\d+|\D+|$", str(timing_keys(nic)[key]["initial"]))[:2]
    return int(number) * {"": 1000, "ns": 1000, "us": 10**6, "Mb/s": 1, "Gb/s": 1000}[unit] / 1000


def _run_loop(loop: str, size: int, rounds: int, timing: Mapping[str, str]) -> float:
    if not LOOPS.exists():
        raise FileNotFoundError(f"{LOOPS} is not built: run scripts/accuracy or scripts/test")
    settings = [f"{key}={value}" for key, value in timing.items()]
    command = [str(LOOPS), loop, str(size), str(rounds), *settings]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def rounds_for(size: int) -> int:
    """Rounds hardly differ in simulated time, so long messages need only one."""
    return max(1, min(16, 2**16 // size))


def bandwidth(size: int, rounds: int | None = None, **timing: str) -> float:
    """MB/s of osu_mbw_mr's loop."""
    return _run_loop("bandwidth", size, rounds or rounds_for(size), timing)


def usnic_latency_ns(**timing: str) -> float:
    """Half the round trip of an 8-byte datagram, with no protocol above the driver."""
    return _run_loop("latency", 8, 100, timing)


def scenario_bandwidth(size: int) -> float:
    """MB/s of a plain scenario, whose window slides and which waits for no reply.

    It is long because the receiver starts by posting up to 2,048 receives without polling, which
    makes a short run slower.
    """
    count = max(2 * WINDOW, min(2**15, 2**27 // size))
    stream = hs.Message(src=0, dst=1, size=size, count=count, outstanding=WINDOW)
    result = hs.run(hs.Scenario(traffic=[stream]))
    assert result.passed, result.failure
    return 1e3 * result.bytes_verified / result.time_ns


def errors(model: Curve, published: Curve) -> list[float]:
    """Unsigned, as fractions of the published figures."""
    return [abs(model[size] / figure - 1) for size, figure in published.items()]
