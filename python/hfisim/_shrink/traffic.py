"""The passes that leave fewer entries, nodes, bytes and settings."""

import functools
import math
import re
from collections.abc import Callable, Sequence

from hfisim import _native
from hfisim._scenario import Table
from hfisim._shrink import edits
from hfisim._shrink.faults import FEW_HITS
from hfisim._shrink.search import Search, lower, remove_pieces

Change = Callable[[Table], Table]
Place = tuple[str | int, ...]

_ESSENTIAL = ("op", "src", "dst", "size", "count")
# Each of these keys is chosen to suit the others of its group, so that one alone, removed, can
# make a sound scenario stall or give up.
_MATCHING = re.compile(r"(recv_)?(tag|src|mask)|tagged|communicator|context")
_POSTING = re.compile(r"(recv_)?(cancel_)?at|status|recv_size|ready|probe|blocking|outstanding")
_PATIENCE = re.compile(r"watchdog|timer_scale|retry_limit|.*timeout.*|.*_wait|unexpected_.*")
_FINER_SIZES = 8


def _attempt(search: Search, change: Change) -> bool:
    """Other traffic gives other packets, so a few faults are also tried by their names."""
    if search.attempt(change(search.table)):
        return True
    hits = search.recording.hits
    return 0 < len(hits) <= FEW_HITS and search.attempt(change(search.recording.named(hits)))


def remove_entries(search: Search, thorough: bool) -> None:
    """Whole `[[traffic]]` tables."""
    remove_pieces(
        lambda: range(len(search.table["traffic"])),
        lambda kept: _attempt(search, lambda table: edits.keep_traffic(table, kept)),
        thorough,
    )


def remove_answers(search: Search) -> None:
    """Messages in one direction or the other, in place of round trips."""
    for index, entry in enumerate(search.table["traffic"]):
        if entry["op"] == "pingpong":
            there = entry | {"op": "message"}
            back = there | {"src": entry["dst"], "dst": entry["src"]}
            search.attempt(
                *(edits.replaced(search.table, "traffic", index, one) for one in (there, back))
            )


def remove_nodes(search: Search) -> None:
    """Those that do nothing, and then those whose work another can take over."""

    def attempt(places: dict[int, int]) -> bool:
        numbers = {old: new for new, old in enumerate(sorted(set(places.values())))}
        places = {node: numbers[place] for node, place in places.items()}
        return search.attempt(edits.move_nodes(search.table, places))

    def unmoved() -> dict[int, int]:
        return {node: node for node in edits.nodes_in_use(search.table)}

    if len(unmoved()) >= 2:
        attempt(unmoved())
    while len(nodes := unmoved()) > 2 and not search.goal.is_delicate:
        *others, last = nodes
        if not any(attempt(nodes | {last: other}) for other in others[:3]):
            return


def _spell_size(size: int) -> int | str:
    for unit, shift in (("MiB", 20), ("KiB", 10)):
        if size and size % (1 << shift) == 0:
            return f"{size >> shift}{unit}"
    return size


def _number(entry: Table, key: str) -> int:
    return _native.size_bytes({key: entry.get(key, 1)})


def _sooner(search: Search, new: int, old: int) -> Table:
    """The faults as much earlier as the traffic is shorter, so that a last packet stays last."""
    table = search.recording.counted(search.recording.hits)
    for index, rule in enumerate(table["fault"]):
        if isinstance(rule.get("nth"), int):
            nth = math.ceil(rule["nth"] * new / old)
            table = edits.replaced(table, "fault", index, rule | {"nth": nth})
    return table


def _set(search: Search, index: int, key: str, value: int) -> bool:
    entry = search.table["traffic"][index]
    if key == "count":
        changed = entry | {key: value} if value > 1 else edits.without(entry, [key])
    else:
        changed = entry | {key: _spell_size(value)}
        if "recv_size" in entry:  # a buffer stays too short, or long enough
            spare = _number(entry, "recv_size") - _number(entry, key)
            changed["recv_size"] = _spell_size(max(value + spare, value // 2))

    def change(table: Table) -> Table:
        return edits.replaced(table, "traffic", index, changed)

    return _attempt(search, change) or (
        0 < len(search.recording.hits) <= FEW_HITS
        and search.attempt(change(_sooner(search, value, _number(entry, key))))
    )


def remove_bytes(search: Search) -> None:
    """Fewer and shorter messages: a power of two if one will do, and then some eighths less."""
    for key in ("count", "size"):
        for index in range(len(search.table["traffic"])):
            works = functools.partial(_set, search, index, key)
            now = _number(search.table["traffic"][index], key)
            lower([1 << power for power in range(max(now - 1, 0).bit_length())], works)
            now = _number(search.table["traffic"][index], key)
            half = 1 << max(now - 1, 1).bit_length() - 1
            step = max(1, half // _FINER_SIZES)
            lower(range(half + step, now, step), works)


def _places(table: Table) -> list[Place]:
    """Where the keys are that a scenario can do without."""
    sections: list[Place] = [(name,) for name in ("nic", "host", "switch", "timing")]
    sections += [(node, name) for node in edits.node_tables(table) for name in table[node]]
    places: list[Place] = [(key,) for key in ("seed", "watchdog", "nodes") if key in table]
    for first, *inner in sections:
        section = table.get(str(first), {})
        places += [(first, *inner, key) for key in (section[inner[0]] if inner else section)]
    for index, entry in enumerate(table["traffic"]):
        places += [("traffic", index, key) for key in entry if key not in _ESSENTIAL]
    return places


def _groups(search: Search) -> list[list[Place]]:
    """The places that go together, if at all."""
    groups: dict[object, list[Place]] = {}
    for place in _places(search.table):
        group: object = place
        for kind in (_MATCHING, _POSTING, _PATIENCE) if search.goal.is_delicate else ():
            if kind.fullmatch(str(place[-1])):
                group = kind
        groups.setdefault(group, []).append(place)
    return list(groups.values())


def _less(table: Table, place: Place) -> Table:
    first, *inner = place
    if first == "traffic":
        index = int(inner[0])
        return edits.replaced(table, first, index, _less(table[first][index], place[2:]))
    if inner and (rest := _less(table[str(first)], place[1:])):
        return table | {str(first): rest}
    return edits.without(table, [str(first)])


def remove_settings(search: Search, thorough: bool) -> None:
    """Every key that has a default."""

    def keep_only(kept: Sequence[list[Place]]) -> bool:
        gone = [place for group in _groups(search) if group not in kept for place in group]
        return search.attempt(functools.reduce(_less, gone, search.table))

    remove_pieces(lambda: _groups(search), keep_only, thorough)
