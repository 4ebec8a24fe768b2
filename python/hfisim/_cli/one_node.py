"""`hfisim run --node N --rendezvous HOST:PORT`: one node of a run that spans processes."""

import hashlib
import json
from importlib.metadata import version

import typer

from hfisim import _native, _rendezvous
from hfisim._backend import Backend
from hfisim._errors import InputError
from hfisim._result import Result
from hfisim._run import run_table
from hfisim._scenario import Scenario, to_table


def run_node(scenario: Scenario, seed: int | None, backend: Backend, address: str) -> Result:
    """The joint result of all the nodes."""
    table = to_table(scenario, seed)
    options = backend.native_options()
    try:
        nodes = _native.check_options(table, options)
    except InputError as error:
        raise InputError(f"{scenario.name}: {error}") from None
    _rendezvous.parse_address(address)
    _native.describe_backend(options)  # now, rather than after the wait for the others

    content = {key: value for key, value in table.items() if key not in ("description", "seed")}
    identity = {
        "scenario": hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest(),
        "seed": table.get("seed", scenario.seed),
        "backend": backend.name,
        "version of hfisim": version("hfisim"),
    }
    node = options["node"]
    typer.echo(f"node {node}: waiting for the other nodes at {address}", err=True)
    with _rendezvous.meet(address, node, nodes, identity) as rendezvous:
        typer.echo(f"node {node}: all {nodes} nodes are here", err=True)
        options |= {"rendezvous": rendezvous, "bind_address": rendezvous.local_address}
        flags = ["--node", str(node), "--rendezvous", address]
        return run_table(scenario.name, table, options, backend, flags)
