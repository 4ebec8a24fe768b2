"""`hfisim run`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from hfisim import _suite
from hfisim._backend import Backend, takers
from hfisim._cli import text
from hfisim._cli.common import (
    RTL_HELP,
    TRACE_HELP,
    BackendOption,
    ExitStatus,
    JsonOption,
    JunitOption,
    json_document,
    print_json,
    seed_option,
)
from hfisim._errors import InputError, blaming
from hfisim._files import clear_output, spare_inputs, write_file
from hfisim._limits import check_packet_fit, naming_lack_of_memory
from hfisim._load import load_file
from hfisim._result import Result
from hfisim._run import run_table
from hfisim._scenario import Scenario, to_table
from hfisim._trace_folder import REPORT, claim


def _exit_status(results: Sequence[Result]) -> ExitStatus:
    verdicts = {result.verdict for result in results}
    if "fail" in verdicts:
        return ExitStatus.FAILED
    return ExitStatus.PASSED if "pass" in verdicts else ExitStatus.UNAVAILABLE


def _run_one(scenario: Scenario, seed: int | None, backend: Backend, address: str | None) -> Result:
    if address is None:
        options = backend.native_options()
        with blaming(scenario.name):
            return run_table(scenario.name, to_table(scenario, seed), options, backend)
    from hfisim._cli.one_node import run_node  # only here, since it is slow to import

    return run_node(scenario, seed, backend, address)


def _option(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=meaning, rich_help_panel="Backend options")


def _option_of_some(name: str, metavar: str, meaning: str) -> Any:
    return _option(metavar, f"{', '.join(takers(name))}: {meaning}.")


def run(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="SCENARIO...",
            help="Files, folders of files, or bundled scenarios: tid/lost-nak, tid, all.",
        ),
    ],
    backend: BackendOption = "model",
    seed: Annotated[int | None, seed_option("each scenario's")] = None,
    as_json: JsonOption = False,
    junit: JunitOption = None,
    trace: Annotated[Path | None, _option("DIR", TRACE_HELP)] = None,
    rtl: Annotated[Path | None, _option("LIB", RTL_HELP)] = None,
    device: Annotated[str | None, _option_of_some("device", "NAME", "the device")] = None,
    port: Annotated[int | None, _option_of_some("port", "N", "its port")] = None,
    gid: Annotated[int | None, _option_of_some("gid", "INDEX", "the port's GID")] = None,
    port_mtu: Annotated[
        int | None, _option_of_some("port_mtu", "BYTES", "use a smaller MTU")
    ] = None,
    node: Annotated[int | None, _option_of_some("node", "N", "run only this node")] = None,
    rendezvous: Annotated[
        str | None, _option("HOST:PORT", "With --node: where node 0 listens for the others.")
    ] = None,
) -> None:
    """Run scenarios. A single one tells what went wrong and how it recovered."""
    chosen = Backend(
        name=backend,
        rtl=rtl,
        trace=trace,
        device=device,
        port=port,
        gid=gid,
        port_mtu=port_mtu,
        node=node,
    )
    # A mistake in any file stops the command before the first run.
    files = [found for name in names for found in _suite.find(name).items()]
    scenarios = [load_file(*found) for found in files]
    for scenario in scenarios:
        check_packet_fit(scenario.name, to_table(scenario), chosen.name)
    if (node is None) != (rendezvous is None):
        raise InputError("--node and --rendezvous go together")
    if rendezvous is not None and len(scenarios) > 1:
        raise InputError(f"--node takes one scenario, and these are {len(scenarios)}")
    if junit:
        report = None if trace is None else trace / REPORT
        spare_inputs("--junit", junit, [rtl, report, *(path for _, path in files)], "an XML")
    if trace is not None:
        claim(trace)
    if junit:
        clear_output(junit)

    name_width = max(len(scenario.name) for scenario in scenarios)
    results: list[Result] = []
    subfolders = [f"{at:03}-{Path(scenario.name).stem}" for at, scenario in enumerate(scenarios)]
    for scenario, subfolder in zip(scenarios, subfolders, strict=True):
        if trace is not None and len(scenarios) > 1:
            chosen.trace = trace / subfolder
        with naming_lack_of_memory(scenario.name):
            result = _run_one(scenario, seed, chosen, rendezvous)
        results.append(result)
        if len(scenarios) == 1:
            lines = text.in_full(result, scenario.description, chosen.flags())
        else:
            lines = text.in_brief(result, name_width, chosen.flags())
        typer.echo("\n".join(lines), err=as_json)
        if chosen.trace is not None and (len(scenarios) == 1 or result.verdict == "fail"):
            typer.echo(text.whereabouts(Path(chosen.trace)), err=as_json)
    if len(results) > 1:
        typer.echo(text.tally(results), err=as_json)
    if len(results) > 1 and trace is not None:
        from hfisim._report import write_index  # only here, since it is slow to import

        write_index(trace, list(zip(subfolders, results, strict=True)))
        typer.echo(text.whereabouts(trace).strip(), err=as_json)

    if as_json:
        print_json(json_document(results))
    if junit:
        from hfisim._junit import junit_xml  # only here, since XML is slow to import

        write_file(junit, junit_xml(results))
    raise typer.Exit(_exit_status(results))
