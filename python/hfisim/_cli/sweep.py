"""`hfisim sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from hfisim._backend import Backend
from hfisim._cli.common import ExitStatus


def sweep(
    name: Annotated[str, typer.Argument(metavar="SCENARIO", help="A file or a bundled scenario.")],
    vary: Annotated[
        list[str],
        typer.Option(
            metavar="KEY=V1,V2...",
            help="Any scenario key, such as nic.mtu=2KiB,4KiB. Repeat it for a grid.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Write sweep.csv and sweep.png here.")],
    backend: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="What the host code runs on: model, rtl, verbs, udp, hfi1."
        ),
    ] = "model",
    rtl: Annotated[
        Path | None, typer.Option(metavar="LIB", help="rtl: yours, from `hfisim rtl build`.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=2**64 - 1, metavar="N", help="Replaces the scenario's seed."),
    ] = None,
) -> None:
    """Run a scenario over a grid of settings, for goodput, latency, recovery and overflows."""
    from hfisim._sweep.command import run_sweep  # only here, since it is slow to import

    verdicts = run_sweep(name, vary, out, Backend(name=backend, rtl=rtl), seed)
    if verdicts["fail"] or verdicts["unmet"]:
        raise typer.Exit(ExitStatus.FAILED)
    raise typer.Exit(ExitStatus.PASSED if verdicts["pass"] else ExitStatus.UNAVAILABLE)
