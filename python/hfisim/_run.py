"""Running one scenario."""

from typing import Any

from hfisim import _native
from hfisim._backend import Backend, StrPath
from hfisim._load import load
from hfisim._result import Failure, FaultReport, Recovery, Result
from hfisim._scenario import Scenario, to_table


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
) -> Result:
    """Run a scenario, or whatever `load` finds under that name.

    The keywords are the options of `hfisim run`; `seed` replaces the scenario's own. A run that
    fails is returned like any other. Raises InputError and BackendUnavailableError.
    """
    chosen = Backend(
        name=backend, rtl=rtl, trace=trace, device=device, port=port, gid=gid, port_mtu=port_mtu
    )
    if not isinstance(scenario, Scenario):
        scenario = load(scenario)
    return run_table(scenario.name, to_table(scenario, seed), chosen.native_options())


def run_table(name: str, table: dict[str, Any], options: dict[str, Any]) -> Result:
    """Run a scenario in the form that the engine takes."""
    return to_result(name, table, options["backend"], _native.run(table, options))


def _nanoseconds(found: dict[str, int], key: str) -> int | None:
    return round(found[key], -3) // 1000 if key in found else None


def to_result(name: str, table: dict[str, Any], backend: str, found: dict[str, Any]) -> Result:
    """What the engine found, for the scenario in `table`."""
    return Result(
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
