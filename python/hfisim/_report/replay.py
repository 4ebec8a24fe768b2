"""The command that repeats a traced run, from any working folder."""

import dataclasses
import hashlib
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from hfisim import _suite
from hfisim._errors import InputError
from hfisim._files import write_keeping_edits
from hfisim._load import load
from hfisim._result import Result
from hfisim._scenario import Scenario, to_table, to_toml
from hfisim._turns import BenchError


@dataclasses.dataclass(frozen=True)
class Replay:
    """How to repeat a run."""

    command: str | None
    """None if only the user's script can."""
    scenario: str = ""
    """As TOML."""


def _lasting_name(scenario: Scenario) -> str | None:
    """A bundled name or a whole path under which this very scenario is found, if there is one."""
    name = scenario.name
    if os.path.lexists(name):
        path = Path(name).resolve()
        if not path.is_file():  # a pipe cannot be read twice
            return None
        name = str(path)
    elif name not in _suite.bundled():
        return None
    try:
        is_same = to_table(load(name), scenario.seed) == to_table(scenario)
    except InputError:
        return None
    return name if is_same and name.isprintable() else None


def replay_of(result: Result, flags: Sequence[str], folder: Path) -> Replay:
    """A scenario that no name finds is saved in `folder`. Raises InputError."""
    try:
        scenario = result.replay
    except BenchError:  # a Bench has changed the run, or had no traffic
        return Replay(None)
    table = to_table(scenario)
    table.pop("seed", None)
    text = to_toml(table)
    name = _lasting_name(scenario)
    if name is None:
        # Named by its content, so that it overwrites no scenario and is never taken for another.
        content = text.encode(errors="backslashreplace")
        path = folder / f"replay-{hashlib.sha256(content).hexdigest()[:8]}.toml"
        write_keeping_edits(path, content)
        name = str(path)
    return Replay(shlex.join(["hfisim", "run", name, *flags, "--seed", str(result.seed)]), text)
