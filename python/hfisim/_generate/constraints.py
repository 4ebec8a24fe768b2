"""What a regression's scenarios may contain, and the file that says so."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hfisim import _native
from hfisim._errors import InputError
from hfisim._generate.targets import (
    FAULTS,
    NEVER_GENERATED,
    NICS,
    OPERATIONS,
    PROTOCOLS,
    TARGETS,
    Target,
)
from hfisim._toml import read_table

FORMAT = 1
SECTIONS = ("nic", "host")

Pins = tuple[tuple[str, tuple[Any, ...]], ...]
"""Keys in alphabetical order, each with the values that it may take."""

_NAMES = {"protocols": PROTOCOLS, "nics": NICS, "operations": OPERATIONS, "faults": FAULTS}
_RANGES = {"nodes": (2, 64), "size": (0, 64 << 20)}


@dataclass(frozen=True, kw_only=True)
class Constraints:
    """The defaults allow everything. `from_data` checks its input, and the constructor does not."""

    protocols: tuple[str, ...] = PROTOCOLS
    nics: tuple[str, ...] = NICS
    operations: tuple[str, ...] = OPERATIONS
    faults: tuple[str, ...] = FAULTS
    nodes: tuple[int, int] = _RANGES["nodes"]
    size: tuple[int, int] = _RANGES["size"]
    nic: Pins = ()
    host: Pins = ()

    @classmethod
    def from_data(cls, table: Mapping[str, Any]) -> Self:
        """From a constraints file's tables, or from `to_data`. Raises InputError."""
        _check_format(table.get("format", FORMAT))
        fields: dict[str, Any] = {}
        for key, value in table.items():
            if key in _NAMES:
                fields[key] = _read_names(key, value)
            elif key in _RANGES:
                fields[key] = _read_range(key, value)
            elif key not in ("format", *SECTIONS):
                known = ["format", *_NAMES, *_RANGES, *SECTIONS]
                raise InputError(f"{key}: unknown key; {_native.suggest(key, known)}")
        targets = cls(**fields).targets()
        pins = {name: _read_pins(name, table.get(name, {}), targets) for name in SECTIONS}
        return cls(**fields | pins)

    def to_data(self) -> dict[str, Any]:
        """The tables of a file that says the same. Equal constraints give equal data."""
        data: dict[str, Any] = {"format": FORMAT}
        data |= {key: list(getattr(self, key)) for key in _NAMES}
        data |= {key: dict(zip(("min", "max"), getattr(self, key), strict=True)) for key in _RANGES}
        return data | {name: {key: thaw(v) for key, v in getattr(self, name)} for name in SECTIONS}

    def narrowed(self, protocols: Iterable[str]) -> Self:
        """With only these protocols, as `--protocol` names them. None narrows nothing."""
        if not (typed := list(protocols)):
            return self
        wanted = _read_names("protocols", typed, "--protocol")
        for name in wanted:
            if name not in self.protocols:
                allowed = ", ".join(self.protocols)
                raise InputError(f"--protocol {name}: the constraints allow only {allowed}")
        return dataclasses.replace(self, protocols=wanted)

    def check(self, backend: str = "model") -> None:
        """Raises InputError unless every choice that is left can make a scenario there."""
        from hfisim._generate.scenario import usable_targets  # which imports this module

        usable_targets(self, backend)

    def targets(self) -> list[Target]:
        return [it for it in TARGETS if it.protocol in self.protocols and it.nic in self.nics]


def load_constraints(path: str | os.PathLike[str]) -> Constraints:
    """Read a constraints file. Raises InputError."""
    try:
        return Constraints.from_data(read_table(Path(path)))
    except InputError as error:
        raise InputError(f"{os.fspath(path)}: {error}") from None


def thaw(value: Any) -> Any:
    return [thaw(item) for item in value] if isinstance(value, tuple) else value


def _check_format(given: Any) -> None:
    number = _native.whole_number({"format": given})
    if number > FORMAT:
        raise InputError(
            f"format = {number}: this hfisim reads format {FORMAT}; it needs a newer one"
        )
    if number != FORMAT:
        raise InputError(f"format: expected {FORMAT}")


def _read_names(key: str, value: Any, flag: str | None = None) -> tuple[str, ...]:
    known = _NAMES[key]
    given = value if isinstance(value, list) else [value]
    if not all(isinstance(name, str) for name in given):
        raise InputError(f"{key}: expected a list of names, out of {', '.join(known)}")
    names = [name.strip().lower() for name in given]
    for typed, name in zip(given, names, strict=True):
        where = f"{flag} {typed}" if flag else f'{key} = "{typed}"'
        if key == "faults" and name in NEVER_GENERATED:
            raise InputError(f"{where}: it is never generated, since {NEVER_GENERATED[name]}")
        if name not in known:
            raise InputError(f"{where}: unknown name; {_native.suggest(name, list(known))}")
    if not names and key != "faults":
        raise InputError(f"{key} = []: give at least one, or leave the key out to allow all")
    return tuple(name for name in known if name in names)


def _read_range(key: str, value: Any) -> tuple[int, int]:
    least, most = _RANGES[key]

    def read(path: str, bound: Any) -> int:
        number = (_native.size_bytes if key == "size" else _native.whole_number)({path: bound})
        if not least <= number <= most:
            limit = f"{most >> 20}MiB" if key == "size" else most
            raise InputError(f"{path}: expected {least} to {limit}")
        return number

    if isinstance(value, list):
        raise InputError(f"{key}: expected one value, or a range such as {{ min = 2, max = 8 }}")
    if not isinstance(value, dict):
        return (read(key, value),) * 2
    for name in value:
        if name not in ("min", "max"):
            raise InputError(f"{key}.{name}: unknown key; a range has min and max")
    low = read(f"{key}.min", value.get("min", least))
    high = read(f"{key}.max", value.get("max", most))
    if low > high:
        raise InputError(f"{key}: min is above max")
    return low, high


def _read_pins(section: str, table: Any, targets: Sequence[Target]) -> Pins:
    if not isinstance(table, dict):
        raise InputError(f"{section}: expected a table; write [{section}]")
    known = {name: key for it in targets for name, key in it.keys_of(section).items()}
    pins = []
    for name, value in sorted(table.items()):
        path = f"{section}.{name}"
        if path == "nic.kind":
            raise InputError(f'{path}: write nics = ["hfi"] or ["usnic"] before the tables')
        if name in _NAMES or name in _RANGES:
            raise InputError(f"{path}: it belongs before the tables")
        if name not in known:
            if any(name in it.keys_of(section) for it in TARGETS):
                raise InputError(f"{path}: none of the allowed protocols and NICs has this key")
            other = "host" if section == "nic" else "nic"
            if any(name in it.keys_of(other) for it in TARGETS):
                raise InputError(f"{path}: it belongs in [{other}]")
            raise InputError(f"{path}: unknown key; {_native.suggest(name, list(known))}")
        pins.append((name, _read_choices(path, value, known[name]["is_list"])))
    return tuple(pins)


def _read_choices(path: str, value: Any, takes_list: bool) -> tuple[Any, ...]:
    """Where a value is itself a list, as for `page_runs`, only a list of lists is a choice."""

    def read(choice: Any) -> Any:
        if takes_list and isinstance(choice, list) and all(map(is_scalar, choice)):
            return tuple(choice)
        if not is_scalar(choice):
            raise InputError(f"{path}: expected a value, or a list of values to choose from")
        return choice

    def is_scalar(item: Any) -> bool:
        return isinstance(item, str | int | float)

    if value == []:
        raise InputError(f"{path} = []: give at least one value")
    if not isinstance(value, list) or (takes_list and all(map(is_scalar, value))):
        value = [[value]] if takes_list and is_scalar(value) else [value]
    return tuple(read(choice) for choice in value)
