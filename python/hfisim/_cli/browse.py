"""`hfisim list` and `hfisim show`."""

from typing import Annotated

import typer

from hfisim import _suite
from hfisim._cli.common import JSON_FORMAT, JsonOption, print_json
from hfisim._load import load_file


def list_scenarios(
    group: Annotated[str, typer.Argument(help="Only this group, such as tid.")] = "all",
    as_json: JsonOption = False,
) -> None:
    """List the bundled scenarios."""
    described = {
        name: load_file(name, path).description for name, path in _suite.find_bundled(group).items()
    }
    if as_json:
        scenarios = [{"name": name, "description": text} for name, text in described.items()]
        print_json({"format": JSON_FORMAT, "scenarios": scenarios})
        return
    width = max(map(len, described))
    for name, text in described.items():
        typer.echo(f"{name:{width}}  {text}")


def show(name: Annotated[str, typer.Argument(help="A name from `hfisim list`.")]) -> None:
    """Print a bundled scenario, to copy and edit."""
    _, path = _suite.only(name, _suite.find_bundled(name))
    typer.echo(path.read_bytes(), nl=False)
