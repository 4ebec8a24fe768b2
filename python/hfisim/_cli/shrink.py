"""`hfisim shrink`."""

import os
import shlex
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from hfisim import _suite
from hfisim._backend import Backend
from hfisim._cli.common import ExitStatus, RtlOption, seed_option
from hfisim._errors import InputError
from hfisim._files import spare_inputs, write_file, writing
from hfisim._load import load_file
from hfisim._scenario import Table, to_table, to_toml
from hfisim._spelling import counted


def _extent(table: Table) -> str:
    rules, entries = len(table.get("fault", [])), len(table.get("traffic", []))
    return f"{counted(rules, 'fault rule')}, {counted(entries, 'traffic entry', 'traffic entries')}"


def _check_out(out: Path) -> None:
    """Before the search, so that its work is not lost to a slip of the keyboard."""
    with writing(out):
        if out.is_dir():
            raise InputError(f"--out {out}: that is a folder; name a file")
        if not out.exists():
            out.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=out.parent).close()
        elif not os.access(out, os.W_OK):
            raise InputError(f"cannot write {out}: Permission denied")


def shrink(
    name: Annotated[str, typer.Argument(metavar="FILE", help="A scenario that fails.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the small one.")],
    seed: Annotated[int | None, seed_option("the scenario's")] = None,
    backend: Annotated[
        str, typer.Option(metavar="NAME", help="What it fails on: model or rtl.")
    ] = "model",
    rtl: RtlOption = None,
) -> None:
    """Reduce a failing scenario to a small one that fails in the same way.

    Nodes, entries and rules are renumbered. The seed stays only if it matters, and of the
    expectations only the one that failed.
    """
    from hfisim import _shrink  # only here, to start up quickly

    chosen = Backend(name=backend, rtl=rtl)
    if not chosen.is_simulated:
        raise InputError(
            f"--backend {chosen.name}: shrinking needs runs that repeat exactly; use model or rtl"
        )
    name, source = _suite.only(name, _suite.find(name))
    table = to_table(load_file(name, source), seed)
    spare_inputs("--out", out, [source, rtl])
    _check_out(out)
    shown = ""

    def show(runs: int, best: Table) -> None:
        nonlocal shown
        if _extent(best) != shown:
            shown = _extent(best)
            typer.echo(f"run {runs}: {shown}", err=True)

    shrunk = _shrink.shrink(table, chosen, on_progress=show)
    if shrunk is None:
        raise InputError(f"{name} passes on {chosen.name}, so there is no failure to shrink")
    write_file(out, to_toml(shrunk.table).encode())
    typer.echo(f"Shrunk to {_extent(shrunk.table)} in {shrunk.runs} runs")
    if shrunk.note:
        typer.echo(f"It may not be the smallest: {shrunk.note}")
    typer.echo(f"{shrunk.failure.check}: {shrunk.failure.message}")
    typer.echo(f"Replay: {shlex.join(['hfisim', 'run', str(out), *chosen.flags()])}")
    if shrunk.was_interrupted:
        raise typer.Exit(ExitStatus.INTERRUPTED)
