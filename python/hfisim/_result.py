"""What a run found."""

import copy
from dataclasses import dataclass, field
from typing import Any, Literal

from hfisim._errors import InputError
from hfisim._scenario import Scenario, Table, from_table
from hfisim._turns import BenchError


@dataclass(frozen=True)
class Failure:
    """Why a run failed, or why it was skipped."""

    check: str
    """The checker that objected, such as "data", "watchdog", "fault" or "expect"."""
    message: str


@dataclass(frozen=True)
class FaultReport:
    """What one fault rule did."""

    do: str
    fired: int


@dataclass(frozen=True)
class Recovery:
    """The longest that one rule's faults took to be noticed and to be made good."""

    fault: int
    """The rule's place in `faults`."""
    detect_ns: int | None
    recover_ns: int | None


@dataclass(frozen=True, kw_only=True)
class Result:
    """One run. The names are those of `hfisim run --json`, which has all but `story`.

    `story` is the timed lines that the command prints. A result is true only if the run passed.
    """

    scenario: str
    backend: str
    seed: int
    verdict: Literal["pass", "fail", "skip"]
    failure: Failure | None
    digest: str | None
    """A hash of every packet's header, length and time, and of every completion. Equal runs have
    equal digests. A rule with an `at` can change it, and times and counters, without firing: it can
    reorder the events of one instant, and the nodes disconnect only after its time."""
    time_ns: int
    """From when all nodes were connected to the last completion. Wall time on real ports."""
    cpu_s: float
    packets: int
    """Sent by all nodes, including those that a fault then dropped, but none that one injected."""
    bytes_verified: int
    """Payload bytes compared at the receivers."""
    faults: list[FaultReport]
    """One for each rule, in order."""
    counters: dict[str, int] = field(repr=False)
    """By a name such as "node0.host.nak_recv"."""
    emulated: list[str]
    """The NIC functions that software did on this backend."""
    story: list[str] = field(repr=False)
    """What went wrong and how it recovered, for people to read. Its wording may change."""
    recovery: list[Recovery] = field(default_factory=list, repr=False)
    """From the wire checker, for each rule whose faults needed repair."""
    remarks: list[str] = field(default_factory=list)
    """A line for each rule that fired and yet missed the traffic. Its wording may change."""

    @property
    def passed(self) -> bool:
        """Whether the verdict is "pass". A skipped run has not passed."""
        return self.verdict == "pass"

    @property
    def replay(self) -> Scenario:
        """The scenario that repeats this run, with its seed, and what `on_packet` did as rules.

        Raises BenchError for a Bench that did more than step and look at memory, or had no traffic.
        """
        if (table := vars(self).get("_replay")) is None:
            raise BenchError("only its script repeats a run that a Bench has changed")
        try:
            return from_table(copy.deepcopy(table), self.scenario)
        except InputError as cause:
            raise BenchError(f"no scenario repeats this run: {cause}") from None

    def __bool__(self) -> bool:
        """The same as `passed`, so that `assert hs.run(...)` can fail."""
        return self.passed


def nanoseconds(picoseconds: int) -> int:
    """The engine's time, as the API gives it."""
    return round(picoseconds, -3) // 1000


def _time_in(times: dict[str, int], key: str) -> int | None:
    return nanoseconds(times[key]) if key in times else None


def failure_in(found: dict[str, Any]) -> Failure | None:
    """Of what the engine found."""
    return Failure(**found["failure"]) if "failure" in found else None


def to_result(name: str, table: Table, backend: str, found: dict[str, Any]) -> Result:
    """What the engine found, for the scenario in `table`."""
    if added := found.get("recorded"):
        table = table | {"fault": [*table.get("fault", []), *(added[at] for at in sorted(added))]}
    result = Result(
        scenario=name,
        backend=backend,
        seed=found["seed"],
        verdict=found["verdict"],
        failure=failure_in(found),
        digest=found.get("digest"),
        time_ns=nanoseconds(found["time_ps"]),
        cpu_s=found["cpu_s"],
        packets=found["packets"],
        bytes_verified=found["bytes_verified"],
        faults=[
            FaultReport(rule["do"], tally["fired"])
            for rule, tally in zip(table.get("fault", []), found["faults"], strict=True)
        ],
        counters=found["counters"],
        emulated=found["emulated"],
        story=[line["text"] for line in found["story"]],
        recovery=[
            Recovery(times["fault"], _time_in(times, "detect_ps"), _time_in(times, "recover_ps"))
            for times in found["recovery"]
        ],
        remarks=found["remarks"],
    )
    # No field, since asdict() of a result is its JSON.
    vars(result)["_replay"] = None if found.get("touched") else table
    return result
