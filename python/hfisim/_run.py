"""Running one scenario."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hfisim import _native, _turns
from hfisim._backend import Backend, StrPath
from hfisim._load import load
from hfisim._result import Failure, FaultReport, Recovery, Result
from hfisim._scenario import Scenario, Selector, to_table

if TYPE_CHECKING:
    from hfisim._packet import OnPacket


def run(
    scenario: Scenario | StrPath,
    backend: str = "model",
    *,
    seed: int | None = None,
    rtl: StrPath | None = None,
    trace: StrPath | None = None,
    device: str | None = None,
    port: int | None = None,
    gid: int | None = None,
    port_mtu: int | None = None,
    on_packet: "OnPacket | None" = None,
    select: Mapping[str, Selector] | None = None,
) -> Result:
    """Run a scenario, or whatever `load` finds under that name.

    The keywords are the options of `hfisim run`; `seed` replaces the scenario's own. A run that
    fails is returned like any other. Raises InputError and BackendUnavailableError.

    `on_packet` is called with each packet that `select` selects, and returns the faults to apply
    to it, or None. What it raises comes out here. The result's `replay` needs no script.
    """
    chosen = Backend(
        name=backend, rtl=rtl, trace=trace, device=device, port=port, gid=gid, port_mtu=port_mtu
    )
    if not isinstance(scenario, Scenario):
        scenario = load(scenario)
    options = chosen.native_options()
    script = None
    if on_packet is not None or select is not None:
        from hfisim._packet import Script  # only here, to start up quickly

        script = Script(on_packet, select)
        options |= script.native_options()
    if chosen.name in ("model", "rtl"):
        _turns.close_abandoned()
    result = run_table(scenario.name, to_table(scenario, seed), options, chosen)
    if script is not None and result.passed:
        script.warn_if_never_called()
    return result


def run_table(
    name: str,
    table: dict[str, Any],
    options: dict[str, Any],
    backend: Backend,
    more_flags: Sequence[str] = (),
) -> Result:
    """Run a scenario in the form that the engine takes, with the backend's `options`."""
    backend = backend.anchored()  # now, since a script may change the working folder
    found = _native.run(table, options)
    result = to_result(name, table, backend.name, found)
    report_if_traced(result, found, table, backend, more_flags)
    return result


def report_if_traced(
    result: Result,
    found: dict[str, Any],
    table: dict[str, Any],
    backend: Backend,
    more_flags: Sequence[str] = (),
) -> None:
    """Write report.html. `backend` is anchored. Raises InputError."""
    if backend.trace is None:
        return
    from hfisim import _report  # only here, since it is slow to import

    folder = Path(backend.trace)
    replay = _report.replay_of(result, [*backend.flags(), *more_flags], folder)
    _report.write_report(folder, result, found, table.get("description", ""), replay)


def _nanoseconds(found: dict[str, int], key: str) -> int | None:
    return round(found[key], -3) // 1000 if key in found else None


def to_result(name: str, table: dict[str, Any], backend: str, found: dict[str, Any]) -> Result:
    """What the engine found, for the scenario in `table`."""
    if added := found.get("recorded"):
        table = table | {"fault": [*table.get("fault", []), *(added[at] for at in sorted(added))]}
    result = Result(
        scenario=name,
        backend=backend,
        seed=found["seed"],
        verdict=found["verdict"],
        failure=Failure(**found["failure"]) if "failure" in found else None,
        digest=found.get("digest"),
        time_ns=round(found["time_ps"], -3) // 1000,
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
            Recovery(
                times["fault"], _nanoseconds(times, "detect_ps"), _nanoseconds(times, "recover_ps")
            )
            for times in found["recovery"]
        ],
    )
    # No field, since asdict() of a result is its JSON.
    vars(result)["_replay"] = None if found.get("touched") else table
    return result
