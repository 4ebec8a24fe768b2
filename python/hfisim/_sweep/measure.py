"""Running one point, and the figures that it gives. docs/sweep.md defines them."""

import hashlib
from dataclasses import dataclass
from typing import Any, Literal

from hfisim import _native
from hfisim._backend import Backend
from hfisim._result import Failure, Result, nanoseconds, to_result
from hfisim._scenario import Table
from hfisim._spelling import remarks_on_rules
from hfisim._sweep.grid import Point

Verdict = Literal["pass", "unmet", "fail", "skip"]

# These judge a run only after every other check has passed, so its figures are sound.
_CLOSING_CHECKS = ("expect", "fault")
_HEADER_OVERFLOWS = ("RcvHdrOvr", "SubctxtHdrOvr")
_BUFFER_OVERFLOWS = (
    "RxTIDFullEr",
    "SubctxtEgrFull",
    "rx_no_bufs",
    "drv_rx_overwritten",
    "SoftQueueFullDrop",
    "PortRxOverflows",
)


@dataclass(frozen=True)
class Figures:
    """None where a run has no such figure. The names are those of the CSV's columns."""

    goodput_gbps: float | None = None
    latency_ns: int | None = None
    recovery_ns: int | None = None
    fault_cost_ns: int | None = None
    """It can be negative. None without rules, on real ports, or if the faultless run fails."""
    header_overflows: int | None = None
    buffer_overflows: int | None = None
    time_ns: int | None = None
    packets: int | None = None


@dataclass(frozen=True)
class Outcome:
    """What one point gave."""

    labels: tuple[str, ...]
    seed: int
    verdict: Verdict
    failure: Failure | None
    figures: Figures
    digest: str | None
    remarks: str
    """Names the rules that never fired or missed, so that a cost of 0 is not taken for free."""


def _total(result: Result, table: Table, names: tuple[str, ...]) -> int:
    """Nodes that share a NIC show the same counters, so each NIC's first node speaks for it."""
    per_nic = _native.whole_number({"nodes": table.get("nic", {}).get("nodes_per_nic", 1)})
    parts = ((name.split("."), count) for name, count in result.counters.items())
    return sum(
        count
        for (node, unit, name), count in parts
        if unit == "nic" and name in names and int(node.removeprefix("node")) % per_nic == 0
    )


def _verdict(result: Result, point: Point) -> tuple[Verdict, Failure | None]:
    if result.failure is not None and result.failure.check in _CLOSING_CHECKS:
        return "unmet", result.failure
    if result.passed and point.unchecked:
        return "unmet", Failure("expect", f"not checked: {point.unchecked}")
    return result.verdict, result.failure


class Meter:
    """Runs the points of one sweep."""

    def __init__(self, name: str, backend: Backend) -> None:
        self._name = name
        self._options = backend.native_options()
        self._faultless_times: dict[bytes, int | None] = {}

    def _run(self, table: Table) -> tuple[Result, dict[str, Any]]:
        found = _native.run(table, self._options)
        return to_result(self._name, table, self._options["backend"], found), found

    def _fault_cost_ns(self, result: Result, table: Table) -> int | None:
        # In wall time the difference would be noise.
        if result.digest is None or not result.faults or "traffic" not in table:
            return None
        if not any(rule.fired for rule in result.faults):
            return 0
        faultless = {key: value for key, value in table.items() if key not in ("fault", "expect")}
        key = hashlib.sha256(repr(faultless).encode()).digest()
        if key not in self._faultless_times:
            clean, _ = self._run(faultless)
            self._faultless_times[key] = clean.time_ns if clean.passed else None
        time_ns = self._faultless_times[key]
        return None if time_ns is None else result.time_ns - time_ns

    def _figures(self, result: Result, found: dict[str, Any], table: Table) -> dict[str, Any]:
        recoveries = [rule.recover_ns for rule in result.recovery if rule.recover_ns is not None]
        figures: dict[str, Any] = {
            "recovery_ns": max(recoveries, default=None),
            "fault_cost_ns": self._fault_cost_ns(result, table),
            "time_ns": result.time_ns,
        }
        if result.time_ns > 0:
            figures["goodput_gbps"] = 8 * result.bytes_verified / result.time_ns
        if "latency_ps" in found:
            figures["latency_ns"] = nanoseconds(found["latency_ps"])
        return figures

    def measure(self, point: Point) -> Outcome:
        """A run that failed keeps its counts, which may say why, and has no times or rates."""
        result, found = self._run(point.table)
        verdict, failure = _verdict(result, point)
        figures = self._figures(result, found, point.table) if verdict in ("pass", "unmet") else {}
        if verdict != "skip":
            figures["packets"] = result.packets
            figures["header_overflows"] = _total(result, point.table, _HEADER_OVERFLOWS)
            figures["buffer_overflows"] = _total(result, point.table, _BUFFER_OVERFLOWS)
        remarks = "; ".join(remarks_on_rules(result))
        return Outcome(
            point.labels, result.seed, verdict, failure, Figures(**figures), result.digest, remarks
        )
