"""`hfisim rtl build` and `hfisim rtl check`."""

import os
import shlex
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from hfisim import _native
from hfisim._cli.common import ExitStatus
from hfisim._cli.slips import WatchfulCommand
from hfisim._files import spare_inputs
from hfisim._rtl import bundled_library
from hfisim._trace_folder import WAVES, make_folder

app = typer.Typer(help="Build your own RTL, and check it against the model.", no_args_is_help=True)

_LARGEST = 2**63 - 1
_BUILT = {
    "hfi_receive": "the whole receive path",
    "hfi_tidflow": "the tidflow block, inside hfisim's receive path",
}


@app.command(cls=WatchfulCommand)
def build(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help="SystemVerilog files, packages first, or .f lists of paths relative to the list.",
        ),
    ],
    top: Annotated[
        str, typer.Option(metavar="MODULE", help="Your receive path, or your tidflow block.")
    ],
    out: Annotated[Path, typer.Option(metavar="LIB", help="The library to write.")],
    include_folders: Annotated[
        list[Path] | None, typer.Option("-I", metavar="DIR", help="Where `include looks.")
    ] = None,
    defines: Annotated[
        list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="Define a macro.")
    ] = None,
) -> None:
    """Compile RTL for `rtl check LIB` and `run --backend rtl --rtl LIB`."""
    from hfisim._rtl import build as builder  # only here, since it is slow to import

    spare_inputs("--out", out, files)
    built = builder.build(
        files, top=top, out=out, include_folders=include_folders or (), defines=defines or ()
    )
    typer.echo(built.warnings, err=True, nl=False)
    typer.echo(f"built {out}, with {top} as {_BUILT[built.interface]}", err=True)


def _print_tally(reached: dict[str, dict[str, int]]) -> None:
    rows = {
        group: [f"{name} {count:,}" for name, count in cases.items() if count]
        for group, cases in reached.items()
    }
    rows["not reached"] = [
        f"{name} ({group})"
        for group, cases in reached.items()
        for name, count in cases.items()
        if not count
    ]
    for group, cases in rows.items():
        # A case is not split over two lines.
        text = ", ".join(case.replace(" ", "\N{NO-BREAK SPACE}") for case in cases)
        for line in textwrap.wrap(
            text, 100, initial_indent=f"  {group:13}", subsequent_indent=" " * 15
        ):
            typer.echo(line.replace("\N{NO-BREAK SPACE}", " "))


@app.command(cls=WatchfulCommand)
def check(
    library: Annotated[
        Path | None,
        typer.Argument(metavar="[LIB]", help="From `rtl build`. Default: hfisim's own RTL."),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=_LARGEST, help="Fixes the run, on the same RTL.")
    ] = 1,
    packets: Annotated[
        int, typer.Option(metavar="N", min=1, max=_LARGEST, help="How many to send.")
    ] = 1_000_000,
    trace: Annotated[Path | None, typer.Option(metavar="DIR", help="Write DIR/waves.fst.")] = None,
) -> None:
    """Drive RTL with random packets and register accesses, in lockstep with the model."""
    path = os.fsencode(library or bundled_library())
    if trace:
        spare_inputs("--trace", trace / WAVES, [library])
        make_folder(trace)
    waves = trace / WAVES if trace else None
    report = _native.check_rtl(path, seed, packets, os.fsencode(waves or ""))

    if report["failure"] is None:
        typer.echo(
            f"PASS  {report['packets']:,} packets and {report['accesses']:,} register accesses "
            f"in {report['cycles']:,} cycles, seed {seed}: no difference"
        )
        _print_tally(report["reached"])
    else:
        typer.echo(f"FAIL  {report['failure']}")
        replay = ["hfisim", "rtl", "check", *([str(library)] if library else [])]
        replay += ["--seed", str(seed), "--packets", str(packets), "--trace", str(trace or "trace")]
        typer.echo(f"replay: {shlex.join(replay)}")
    if waves:
        typer.echo(f"waveform: {waves}")
    if report["failure"] is not None:
        raise typer.Exit(ExitStatus.FAILED)
