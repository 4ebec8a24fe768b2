"""Running one scenario."""

import os

from hfisim import _native
from hfisim._load import load
from hfisim._result import Failure, FaultReport, Result
from hfisim._scenario import Scenario, to_table


def run(
    scenario: Scenario | str | os.PathLike[str], backend: str = "model", *, seed: int | None = None
) -> Result:
    """Run a scenario, or whatever `load` finds under that name. `seed` replaces its own.

    A run that fails is returned like any other. Raises InputError and BackendUnavailableError.
    """
    if not isinstance(scenario, Scenario):
        scenario = load(scenario)
    table = to_table(scenario)
    if seed is not None:
        table["seed"] = seed

    found = _native.run(table, backend)
    failure = found.pop("failure")
    fired = zip(table.get("fault", []), found.pop("fired"), strict=True)
    return Result(
        scenario=scenario.name,
        failure=Failure(*failure) if failure else None,
        faults=[FaultReport(rule["do"], times) for rule, times in fired],
        **found,
    )
