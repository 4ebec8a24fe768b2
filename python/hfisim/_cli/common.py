"""What the commands share: exit statuses and JSON output."""

import json
from enum import IntEnum
from typing import Annotated

import typer

JSON_FORMAT = 1

JsonOption = Annotated[
    bool, typer.Option("--json", help="Print one JSON document on standard output.")
]


class ExitStatus(IntEnum):
    """Fixed, because users' scripts depend on it."""

    PASSED = 0
    FAILED = 1
    BAD_INPUT = 2
    UNAVAILABLE = 3


def print_json(document: object) -> None:
    """Write the command's one JSON document."""
    typer.echo(json.dumps(document, indent=2))
