"""The scenario object, and its conversion to and from the tables of a TOML file."""

import copy
import dataclasses
import functools
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hfisim import _native
from hfisim._errors import InputError
from hfisim._keys import (
    FAULTS,
    FORMAT,
    TRAFFIC,
    Fault,
    Host,
    Nic,
    Switch,
    Timing,
    TopKeys,
    Traffic,
    WireFault,
)

Table = dict[str, Any]
Selector = int | str | Sequence[str]

LONGEST_RANGE = 20_000_000

_SETTINGS = {"nic": Nic, "host": Host, "switch": Switch, "timing": Timing}
_fields_of: Callable[[type], tuple[dataclasses.Field[Any], ...]] = functools.cache(
    dataclasses.fields
)


@dataclass(kw_only=True, slots=True)
class Hold(WireFault):
    """Holds the packet back until a later one is sent."""

    do = "hold"
    release: Mapping[str, Selector]
    """Selects the later packet, with the keys that select packets, one "nth", and "same": fields in
    which the two must agree."""
    by: str = "0us"
    """How long after the packet that releases it the held one follows."""


@dataclass(kw_only=True, slots=True)
class NodeSettings:
    """What sets one node apart from the scenario's `nic` and `host`."""

    nic: Nic = field(default_factory=Nic)
    host: Host = field(default_factory=Host)


@dataclass(kw_only=True, slots=True)
class Scenario(TopKeys):
    """What to run, what to break, and what must hold at the end.

    The names are those of a scenario file, except that its `[[fault]]` tables are `faults`,
    and its `[node1.nic]` and `[node1.host]` are `per_node[1]`. Each `op` and `do` is a class,
    such as `PingPong` or `LinkDown`. A field left at None has its default, and setting one that
    does not exist is an AttributeError.
    """

    nic: Nic = field(default_factory=Nic)
    host: Host = field(default_factory=Host)
    switch: Switch = field(default_factory=Switch)
    timing: Timing = field(default_factory=Timing)
    per_node: dict[int, NodeSettings] = field(default_factory=dict)
    traffic: list[Traffic] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    expect: dict[str, int | Mapping[str, int | str] | Sequence[str]] = field(default_factory=dict)
    """By counter, such as "node1.nic.RxTidFLSMs": its value, or "min", "max" or both. Also "time",
    with the same bounds, and "order", a list of events."""
    name: str = field(default="", compare=False)
    """What results call it. `load` sets it, and `save` leaves it out."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a scenario file. An invalid scenario raises InputError and writes nothing."""
        table = to_table(self)
        _native.validate(table)
        Path(path).write_bytes(to_toml(table).encode())


def to_toml(table: Table) -> str:
    """The text of a scenario file, as a person would write it. The table is not checked."""
    import tomlkit  # only here, since it is slow to import

    table = copy.deepcopy(table)
    for section in (table.get("expect", {}), *table.get("fault", [])):
        for key, value in section.items():
            if isinstance(value, dict):
                section[key] = tomlkit.inline_table()
                section[key].update(value)
    return tomlkit.dumps(table)


def plain(value: Any) -> Any:
    """The value as dicts, lists and scalars, without the fields that are at their defaults."""
    if isinstance(value, str | int | float | bytes):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        table = {kind: getattr(value, kind) for kind in ("op", "do") if hasattr(value, kind)}
        for key in _fields_of(type(value)):
            given = getattr(value, key.name)
            if given is not None and (type(given) is not type(key.default) or given != key.default):
                table[key.name] = plain(given)
        return table
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if hasattr(value, "tolist") and not isinstance(value, type):  # NumPy's numbers and arrays
        listed = value.tolist()
        return listed if type(listed) is type(value) else plain(listed)  # a longdouble stays one
    if isinstance(value, range) and value[LONGEST_RANGE:]:
        raise InputError(f"{value}: a range has at most {LONGEST_RANGE:,} items")
    if isinstance(value, Collection):
        return [plain(item) for item in value]
    return value


def to_table(scenario: Scenario, seed: int | None = None) -> Table:
    """The scenario as a file would hold it, with another seed if one is given."""
    if seed is not None:
        scenario = dataclasses.replace(scenario, seed=seed)
    tables = plain(scenario)
    for key in ("traffic", "faults"):
        if tables.get(key) and isinstance(tables[key], dict):
            raise InputError(f"{key}: expected a list, even of one, as in {key}=[...]")
    per_node = tables.pop("per_node", {})
    if not isinstance(per_node, dict) or not all(type(own) is dict for own in per_node.values()):
        raise InputError("per_node: expected a NodeSettings for each node's number, in a dict")
    for node, own in per_node.items():
        tables[f"node{node}"] = {key: value for key, value in own.items() if value}
    return {"format": FORMAT} | {
        "fault" if key == "faults" else key: value
        for key, value in tables.items()
        if key != "name" and value not in ({}, [])
    }


def _dotted(table: Table, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and not value.keys() <= {"min", "max"}:
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _entries(tables: list[Table], kind_key: str, classes: Mapping[str, Any]) -> list[Any]:
    default_kind = next(iter(classes))
    return [classes[keys.pop(kind_key, default_kind).strip().lower()](**keys) for keys in tables]


def from_table(table: Table, name: str) -> Scenario:
    """Take a file's tables apart into a scenario. Raises InputError."""
    _native.validate(table)
    table.pop("format", None)
    special = {key: table.pop(key) for key in list(table) if re.fullmatch(r"node\d+", key)}
    return Scenario(
        name=name,
        per_node={
            int(key.removeprefix("node")): NodeSettings(
                nic=Nic(**own.get("nic", {})), host=Host(**own.get("host", {}))
            )
            for key, own in special.items()
        },
        traffic=_entries(table.pop("traffic", []), "op", TRAFFIC),
        faults=_entries(table.pop("fault", []), "do", FAULTS | {Hold.do: Hold}),
        expect=dict(_dotted(table.pop("expect", {}))),
        **{key: settings(**table.pop(key, {})) for key, settings in _SETTINGS.items()},
        **table,
    )
