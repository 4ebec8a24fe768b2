"""`hfisim regress`."""

import contextlib
import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from hfisim import _native
from hfisim._cli.common import ExitStatus, JsonOption, JunitOption, RtlOption, print_json
from hfisim._errors import InputError, warn
from hfisim._files import clear_output, spare_inputs, write_file

_STATUSES = {"pass": ExitStatus.PASSED, "fail": ExitStatus.FAILED}
*_OTHERS, _LAST = _native.protocols()
_PROTOCOL_HELP = f"Only {', '.join(_OTHERS)} or {_LAST}."


def regress(
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="For results and reports. Name it again to resume."),
    ],
    seeds: Annotated[
        str | None,
        typer.Option(metavar="A:B", help="A to B-1. Without it, report what DIR holds."),
    ] = None,
    protocols: Annotated[
        list[str] | None,
        typer.Option("--protocol", metavar="NAME", help=_PROTOCOL_HELP),
    ] = None,
    constraints: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Narrows what the seeds may choose.")
    ] = None,
    backend: Annotated[
        str | None, typer.Option(metavar="NAME", help="As for run; model by default.")
    ] = None,
    rtl: RtlOption = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1, max=100_000, metavar="N", help="Seeds at once; by default, one for each core."
        ),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    as_json: JsonOption = False,
    junit: JunitOption = None,
) -> None:
    """Run one random scenario for each seed; group and shrink the failures; report coverage."""
    # Only here, since they are slow to import.
    from hfisim._junit import suite_xml
    from hfisim._regress import command, text
    from hfisim._regress.folder import DOCUMENT, JOURNAL, PAGE, Folder
    from hfisim._regress.seeds import parse_range

    protocol = _only(protocols or [])
    if junit:
        needed = [out, out / JOURNAL, out / DOCUMENT, out / PAGE, rtl, constraints]
        spare_inputs("--junit", junit, needed, "an XML")
    interrupted = False
    with contextlib.ExitStack() as stack:
        if seeds is None:
            if any(
                given is not None
                for given in (protocol, constraints, backend, rtl, jobs, scheduler)
            ):
                raise InputError("give --seeds A:B, such as 0:1000; without it, nothing is run")
            folder = stack.enter_context(Folder.open(out, None))
            settings = folder.settings
            made_by = f"hfisim {settings.version} build {settings.build}"
            typer.echo(f"no --seeds, so nothing is run; these results are from {made_by}", err=True)
        else:
            wanted = parse_range(seeds)
            settings = command.settings_of(
                "model" if backend is None else backend, rtl, protocol, constraints
            )
            pool = stack.enter_context(command.pool_of(settings, jobs, scheduler))
            folder = stack.enter_context(Folder.open(out, settings))
            if junit:
                clear_output(junit)
            interrupted = command.run_seeds(folder, wanted, pool).interrupted
        found = command.write_reports(folder)

    # A path that is not UTF-8 must come out as it went in, for a command to be pasted.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="surrogateescape")
    lines = [*text.summary(found), f"      report: {out / PAGE}"]
    typer.echo("\n".join(lines), err=as_json)
    if interrupted:
        warn("interrupted; the same command resumes")
    if as_json:
        print_json(found)
    if junit:
        write_file(junit, suite_xml(list(text.junit_cases(found)), found["cpu_s"]))
    status = _STATUSES.get(found["verdict"], ExitStatus.UNAVAILABLE)
    raise typer.Exit(ExitStatus.INTERRUPTED if interrupted else status)


def _only(protocols: list[str]) -> str | None:
    """Were the last one to win, its pass would be taken for that of them all."""
    if len(protocols) > 1 or any("," in name for name in protocols):
        raise InputError(
            '--protocol takes one name; for several, write protocols = ["psm", "rxd"] in a '
            "--constraints file"
        )
    return protocols[0] if protocols else None
