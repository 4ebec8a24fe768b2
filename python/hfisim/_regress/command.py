"""From the command's options to its folder's reports."""

import contextlib
import json
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from hfisim._backend import Backend
from hfisim._errors import warn
from hfisim._generate import Constraints, load_constraints
from hfisim._generate.scenario import left_out
from hfisim._regress import cluster, worker
from hfisim._regress.campaign import Campaign
from hfisim._regress.document import Document, document
from hfisim._regress.folder import DOCUMENT, PAGE, Folder
from hfisim._regress.page import page
from hfisim._regress.pool import LocalPool, Pool
from hfisim._regress.progress import say
from hfisim._regress.settings import Settings, build, library_hash


def settings_of(
    backend: str, rtl: Path | None, protocol: str | None, constraints_file: Path | None
) -> Settings:
    """Raises InputError."""
    name = Backend(name=backend, rtl=rtl).name
    constraints = load_constraints(constraints_file) if constraints_file else Constraints()
    if protocol is not None:
        constraints = constraints.narrowed([protocol])
    constraints.check(name)
    for key, choice in left_out(constraints, name):
        warn(f"{key}: {choice} is left out, since no allowed scenario on {name} can have it")
    return Settings(
        version=version("hfisim"),
        build=build(),
        backend=name,
        # As the folder will give it back.
        constraints=json.loads(json.dumps(constraints.to_data())),
        rtl_hash=library_hash(rtl) if rtl else None,
        rtl=str(rtl.absolute()) if rtl else None,
        protocol=protocol,
        constraints_file=str(constraints_file.absolute()) if constraints_file else None,
    )


@contextlib.contextmanager
def pool_of(settings: Settings, jobs: int | None, scheduler: str | None) -> Iterator[Pool]:
    """Raises InputError and BackendUnavailableError, before any folder holds these settings."""
    # A cluster's workers may have a NIC that this machine lacks.
    if scheduler is None or settings.rtl is not None:
        worker.try_backend(settings)
    if scheduler is None:
        yield LocalPool(jobs)
    else:
        with cluster.connect(scheduler, settings, jobs, say) as pool:
            yield pool


def run_seeds(folder: Folder, seeds: range, pool: Pool) -> Campaign:
    """Raises InputError and BackendUnavailableError."""
    folder.remove_reports()
    folder.ask(seeds)
    campaign = Campaign(folder, seeds, pool)
    campaign.run()
    return campaign


def write_reports(folder: Folder) -> Document:
    """Raises InputError."""
    found = document(folder)
    folder.write(DOCUMENT, json.dumps(found, indent=2) + "\n")
    folder.write(PAGE, page(folder, found))
    return found
