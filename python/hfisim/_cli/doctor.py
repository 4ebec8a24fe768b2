"""`hfisim doctor`."""

import textwrap

import typer

from hfisim import _native
from hfisim._backend import BACKENDS, Backend
from hfisim._cli.common import JSON_FORMAT, JsonOption, print_json
from hfisim._errors import BackendUnavailableError, InputError
from hfisim._keys import Message
from hfisim._run import run
from hfisim._scenario import Scenario


def _examine(name: str) -> tuple[bool, str]:
    """A backend works if a transfer really passes on it."""
    try:
        what = _native.describe_backend(Backend(name=name).native_options())
        transfer = Scenario(traffic=[Message(src=0, dst=1, size="1MiB")])
        transfer.expect = {"node1.host.tid_windows_recv": {"min": 1}}
        failure = run(transfer, name).failure
    except (BackendUnavailableError, InputError) as lack:
        return False, str(lack)
    return (False, f"{what}, but a transfer failed: {failure.message}") if failure else (True, what)


def doctor(as_json: JsonOption = False) -> None:
    """Say which backends work here, and what each of the others lacks."""
    findings = {name: _examine(name) for name in BACKENDS}
    if as_json:
        backends = [
            {"name": name, "available": works, "detail": detail}
            for name, (works, detail) in findings.items()
        ]
        print_json({"format": JSON_FORMAT, "backends": backends})
        return
    for name, (works, detail) in findings.items():
        state = typer.style("works  " if works else "missing", fg="green" if works else "yellow")
        typer.echo(f"{name:6} {state}  {textwrap.indent(detail, ' ' * 16).lstrip()}")
