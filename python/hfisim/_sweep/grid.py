"""The points of a sweep, from its --vary options."""

import copy
import itertools
import math
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hfisim import _native
from hfisim._errors import InputError, warn
from hfisim._scenario import Table
from hfisim._sweep.keys import Key, resolve

MOST_POINTS = 10_000
_MOST_LIST_ITEMS = 256
# A value such as "096" or "05", after one that is not padded, may be the rest of that number.
_NUMBER_WITH_COMMA = re.compile(r"(?:^|,)\s*((?:0|[1-9][0-9]{0,2}),0[0-9]+)")


@dataclass(frozen=True)
class Axis:
    """A varied key, with its values by the words that the outputs show for them."""

    key: Key
    values: dict[str, object]


@dataclass(frozen=True)
class Point:
    """One setting of every varied key."""

    labels: tuple[str, ...]
    table: Table
    """What runs."""
    whole: Table
    """The same, but with the scenario's [expect] in any case."""
    unchecked: str | None
    """Why `table` has no [expect]: it names what this point does not have."""


def _as_toml(text: str) -> object | None:
    try:
        value = tomllib.loads(f"value = {text}")["value"] if text.isprintable() else None
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, str | int | float | list | dict) else None


def _split(text: str) -> Iterator[str]:
    """At each comma that is not inside a string, a list or a table."""
    pieces = text.split(",")
    start = 0
    while start < len(pieces):
        end = start + 1
        if closing := {"[": "]", "{": "}", '"': '"', "'": "'"}.get(pieces[start].strip()[:1]):
            for last in range(start, min(start + _MOST_LIST_ITEMS, len(pieces))):
                closes = pieces[last].rstrip().endswith(closing)
                if closes and _as_toml(",".join(pieces[start : last + 1])) is not None:
                    end = last + 1
                    break
        yield ",".join(pieces[start:end]).strip()
        start = end


def _read_value(text: str, key: Key) -> tuple[str, object]:
    """As in a file, except that text needs no quotes, which a shell would take away."""
    value = _as_toml(text.lower() if text.lower() in ("true", "false") else text)
    if isinstance(value, str):
        return value, value
    return text, text if value is None or key.is_text or "#" in text else value


def _read_axis(option: str, table: Table) -> Axis:
    typed, has_values, listed = option.partition("=")
    try:
        if not has_values:
            raise InputError("expected KEY=V1,V2..., such as nic.mtu=2048,4096")
        axis = Axis(resolve(typed, table), {})
        if not axis.key.is_text and (number := _NUMBER_WITH_COMMA.search(listed)):
            warn(
                f"--vary {typed}: {number[1]} is taken as two values; "
                "write one number as 4096, 4_096 or 0.05"
            )
        for text in _split(listed):
            if not text:
                raise InputError("a value is missing; separate the values by commas, with no space")
            label, value = _read_value(text, axis.key)
            if label in axis.values:
                raise InputError(f"{label} is listed twice")
            axis.values[label] = value
    except InputError as cause:
        raise InputError(f"--vary {typed}: {cause}") from None
    return axis


def _warn_of_overrides(axes: Sequence[Axis], base: Table) -> None:
    table = copy.deepcopy(base)
    for axis in axes:
        axis.key.set(table, None)
    nodes = [name for name in table if re.fullmatch(r"node[0-9]+", name)]
    for axis in axes:
        section, _, key = axis.key.name.partition(".")
        if deaf := [node for node in nodes if key in table[node].get(section, {})]:
            warn(
                f"--vary {axis.key.name}: it has no effect on {', '.join(deaf)}, "
                f"for which a key such as {deaf[0]}.{axis.key.name} overrides it"
            )


def read_axes(options: Sequence[str], table: Table) -> list[Axis]:
    """Raises InputError, also for too large a grid."""
    axes = [_read_axis(option.encode(errors="replace").decode(), table) for option in options]
    for one, other in itertools.combinations(axes, 2):
        for first, second in itertools.product(one.key.places, other.key.places):
            if first[: len(second)] == second[: len(first)]:
                raise InputError(f"--vary {other.key.name}: {one.key.name} is varied already")
    if (count := count_points(axes)) > MOST_POINTS:
        raise InputError(f"the grid has {count:,} points, and the limit is {MOST_POINTS:,}")
    _warn_of_overrides(axes, table)
    return axes


def count_points(axes: Sequence[Axis]) -> int:
    """The size of the grid."""
    return math.prod(len(axis.values) for axis in axes)


def describe(axes: Sequence[Axis], labels: Sequence[str]) -> str:
    """Such as "nic.mtu=4096, seed=2"."""
    return ", ".join(f"{axis.key.name}={label}" for axis, label in zip(axes, labels, strict=True))


def _objection(table: Table) -> str | None:
    try:
        _native.validate(table)
    except InputError as cause:
        return str(cause)
    return None


def points(axes: Sequence[Axis], base: Table) -> Iterator[Point]:
    """In the order of nested loops, the last key innermost. Raises InputError at an invalid one."""
    varies_expect = any(axis.key.places[0][0] == "expect" for axis in axes)
    for labels in itertools.product(*(axis.values for axis in axes)):
        table = copy.deepcopy(base)
        for axis, label in zip(axes, labels, strict=True):
            axis.key.set(table, copy.deepcopy(axis.values[label]))
        whole = dict(table)
        cause = unchecked = _objection(table)
        if cause and not varies_expect and table.pop("expect", None):
            cause = _objection(table)
        if cause:
            raise InputError(f"at {describe(axes, labels)}: {cause}")
        yield Point(labels, table, whole, unchecked)
