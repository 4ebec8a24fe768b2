"""What the commands share: exit statuses, options and JSON output."""

import dataclasses
import json
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from hfisim._backend import BACKENDS
from hfisim._result import Result

JSON_FORMAT = 1

RTL_HELP = "rtl: yours, from `hfisim rtl build`."
TRACE_HELP = "Write report.html, timeline.json and packets.pcapng here; with rtl, also waves.fst."

BackendOption = Annotated[
    str,
    typer.Option(metavar="NAME", help=f"What the host code runs on: {', '.join(BACKENDS)}."),
]
RtlOption = Annotated[Path | None, typer.Option(metavar="LIB", help=RTL_HELP)]
JunitOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also write the results as JUnit XML.")
]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print one JSON document on standard output.")
]


class ExitStatus(IntEnum):
    """Fixed, because users' scripts depend on it."""

    PASSED = 0
    FAILED = 1
    BAD_INPUT = 2
    UNAVAILABLE = 3
    INTERRUPTED = 130


def seed_option(whose: str) -> Any:
    """`--seed`. `whose` is such as "the scenario's"."""
    return typer.Option(min=0, max=2**64 - 1, metavar="N", help=f"Replaces {whose} seed.")


def json_document(results: Sequence[Result]) -> dict[str, Any]:
    """What `--json` prints."""
    entries = [dataclasses.asdict(result) for result in results]
    for entry in entries:
        del entry["story"]
        if not entry["remarks"]:
            del entry["remarks"]
    return {"format": JSON_FORMAT, "runs": entries}


def print_json(document: object) -> None:
    """Write the command's one JSON document."""
    typer.echo(json.dumps(document, indent=2))
