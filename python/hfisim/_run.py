"""Running one scenario."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hfisim import _native, _turns
from hfisim._backend import Backend, StrPath
from hfisim._load import load
from hfisim._result import Result, to_result
from hfisim._scenario import Scenario, Selector, Table, to_table
from hfisim._trace_folder import set_report_aside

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
    fails is returned like any other. Raises InputError and BackendUnavailableError, and
    MemoryError under too low a cap. The next run is clean after any exception, or Ctrl-C.

    `on_packet` is called with each packet that `select` selects, and returns the faults to apply
    to it, or None. What it raises comes out here. It sees connection packets only if `select`
    names their opcode, and on a real port time goes on while it runs. What it does is recorded as
    rules after the scenario's own, in `faults` and `replay`, so the replay needs no script. A run
    that passes without having called it gives a RuntimeWarning.

    Threads take turns to simulate. Starting a simulation raises BenchError inside `on_packet` or a
    Bench's `with` block, while another thread has a Bench open, or once another thread's
    `on_packet` has taken 3 s.
    """
    set_report_aside(trace)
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
    if chosen.is_simulated:
        _turns.close_abandoned()
    result = run_table(scenario.name, to_table(scenario, seed), options, chosen)
    if script is not None and result.passed:
        script.warn_if_never_called()
    return result


def run_table(
    name: str,
    table: Table,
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
    table: Table,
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
