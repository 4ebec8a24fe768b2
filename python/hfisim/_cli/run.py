"""`hfisim run`."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from hfisim import _native, _run, _suite
from hfisim._cli import report
from hfisim._cli.common import JSON_FORMAT, ExitStatus, JsonOption, print_json
from hfisim._errors import InputError
from hfisim._load import load_file
from hfisim._result import Result


def _json_entry(result: Result) -> dict[str, Any]:
    entry = dataclasses.asdict(result)
    del entry["story"]
    return entry


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _exit_status(results: Sequence[Result]) -> ExitStatus:
    verdicts = {result.verdict for result in results}
    if "fail" in verdicts:
        return ExitStatus.FAILED
    return ExitStatus.PASSED if "pass" in verdicts else ExitStatus.UNAVAILABLE


def run(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="SCENARIO...",
            help="Files, folders of files, or bundled scenarios: tid/lost-nak, tid, all.",
        ),
    ],
    backend: Annotated[str, typer.Option(help="What the host code runs on.")] = "model",
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=2**64 - 1, metavar="N", help="Replaces each scenario's seed."),
    ] = None,
    as_json: JsonOption = False,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the results as JUnit XML.")
    ] = None,
) -> None:
    """Run scenarios. A single one tells what went wrong and how it recovered."""
    backend = _native.backend_name(backend.encode(errors="backslashreplace").decode())
    # A mistake in any file stops the command before the first run.
    scenarios = [load_file(*found) for name in names for found in _suite.find(name).items()]
    if junit:
        if junit.suffix.lower() == ".toml":
            raise InputError(f"--junit {junit}: that would overwrite a scenario; name an XML file")
        _write(junit, b"")  # so that an earlier report never passes for this one

    name_width = max(len(scenario.name) for scenario in scenarios)
    results = []
    for scenario in scenarios:
        result = _run.run(scenario, backend, seed=seed)
        results.append(result)
        if len(scenarios) == 1:
            lines = report.in_full(result, scenario.description)
        else:
            lines = report.in_brief(result, name_width)
        typer.echo("\n".join(lines), err=as_json)
    if len(results) > 1:
        typer.echo(report.tally(results), err=as_json)

    if as_json:
        print_json({"format": JSON_FORMAT, "runs": [_json_entry(result) for result in results]})
    if junit:
        from hfisim._junit import junit_xml  # only here, since XML is slow to import

        _write(junit, junit_xml(results))
    raise typer.Exit(_exit_status(results))
