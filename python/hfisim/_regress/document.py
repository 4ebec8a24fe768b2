"""What a folder's seeds found, as JSON. The text, the page and the JUnit file are made from it."""

import shlex
from typing import Any

from hfisim import _coverage
from hfisim._regress.folder import Folder, scenario_file, shrunk_file
from hfisim._regress.one_seed import COVERAGE_CHECK
from hfisim._regress.tally import Group, Tally

FORMAT = 1

Document = dict[str, Any]


def legal_bins(folder: Folder) -> list[_coverage.Bin]:
    """Without those of parts that are ruled out, and those that a later release has added."""
    settings = folder.settings
    models_usnic = settings.backend == "model" and "usnic" in settings.constraints["nics"]
    units = _coverage.units(settings.constraints["protocols"], models_usnic)
    known = {name for name in folder.bins if name.partition(".")[0] in units}
    return [each for each in _coverage.catalogue() if each.name in known and not each.illegal]


def document(folder: Folder) -> Document:
    """A released format, which docs/commands.md lists.

    A group's `check` and `message` are its lowest seed's. Its `scenario` and `shrunk` are paths
    within the folder, or null if there is no such file. A hole's `reason` is null if none is
    written. `faults` has every kind that the constraints allow, and `hits` only bins that were hit.
    """
    settings, tally, missing = folder.settings, folder.tally, folder.missing
    bins = legal_bins(folder)
    holes = [each for each in bins if not tally.coverage[each.name]]
    return {
        "format": FORMAT,
        "verdict": _verdict(tally, missing),
        "seeds": [[seeds.start, seeds.stop] for seeds in tally.seeds],
        "backend": settings.backend,
        "runs": tally.verdicts.total(),
        **_counts(tally.verdicts),
        "missing": missing,
        "digest": tally.digest,
        "groups": [_failures(folder, group) for group in tally.groups("fail")],
        "skips": [
            {"reason": group.cause.message, "count": group.count, "seeds": group.seeds}
            for group in tally.groups("skip")
        ],
        "protocols": {name: _counts(tally.protocols[name]) for name in sorted(tally.protocols)},
        "faults": {
            kind: tally.faults[kind]
            for kind in sorted({*settings.constraints["faults"], *tally.faults})
        },
        "packets": tally.totals["packets"],
        "bytes_verified": tally.totals["bytes_verified"],
        "cpu_s": tally.totals["cpu_us"] / 1e6,
        "worker_deaths": dict(sorted(tally.deaths.items())),
        "coverage": {"hit": len(bins) - len(holes), "total": len(bins)},
        "holes": [
            {"bin": hole.name, "rules": list(hole.rules), "reason": hole.reason} for hole in holes
        ],
        "hits": dict(sorted(tally.coverage.items())),
    }


def _verdict(tally: Tally, missing: int) -> str:
    if tally.verdicts["fail"]:
        return "fail"
    if missing:
        return "incomplete"
    return "pass" if tally.verdicts["pass"] else "skip"


def _counts(verdicts: dict[str, int]) -> dict[str, int]:
    names = {"passed": "pass", "failed": "fail", "skipped": "skip"}
    return {name: verdicts.get(verdict, 0) for name, verdict in names.items()}


def _failures(folder: Folder, group: Group) -> dict[str, Any]:
    seed = group.seeds[0]
    scenario, shrunk = (
        name if folder.has(name) else None for name in (scenario_file(seed), shrunk_file(seed))
    )
    return {
        "signature": group.signature,
        "check": group.cause.check,
        "message": group.cause.message,
        "count": group.count,
        "seeds": group.seeds,
        "protocols": sorted(group.protocols),
        "scenario": scenario,
        "shrunk": shrunk,
        # Only a regression judges coverage.
        "replay": _run_command(folder, scenario)
        if scenario and group.cause.check != COVERAGE_CHECK
        else _regress_command(folder, seed),
        "replay_shrunk": shrunk and _run_command(folder, shrunk),
    }


def _run_command(folder: Folder, name: str) -> str:
    file = folder.path.absolute() / name
    return shlex.join(["hfisim", "run", str(file), *folder.settings.chosen_backend().flags()])


def _regress_command(folder: Folder, seed: int) -> str:
    words = ["hfisim", "regress", "--seeds", f"{seed}:{seed + 1}", *folder.settings.flags()]
    return f'{shlex.join(words)} --out "$(mktemp -d)"'
