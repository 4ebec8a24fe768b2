"""A run's counters as a table that stays small for any number of nodes."""

import re
from dataclasses import dataclass

from hfisim._result import Result

_MOST_COLUMNS = 3


@dataclass(frozen=True)
class Counter:
    """One counter, such as "nic.RxPkt", at every node."""

    name: str
    by_node: dict[int, int]
    is_accused: bool
    """The failure's message names it."""

    @property
    def total(self) -> int:
        """Its sum over the nodes."""
        return sum(self.by_node.values())

    @property
    def top_node(self) -> int:
        """The first node at which it is highest."""
        return max(self.by_node, key=self.by_node.__getitem__)


@dataclass(frozen=True)
class CounterTable:
    """What the page lists."""

    columns: list[int]
    """The nodes, or none if they are too many to have a column each."""
    shown: list[Counter]
    zero: list[str]


def tabulate(result: Result) -> CounterTable:
    """Those that the failure names come first, and then the others that are not zero."""
    values: dict[str, dict[int, int]] = {}
    for full_name, value in result.counters.items():
        node, _, name = full_name.partition(".")
        values.setdefault(name, {})[int(node.removeprefix("node"))] = value
    message = result.failure.message if result.failure else ""
    accused = set(re.findall(r"\b(?:nic|host)\.\w+", message))
    counters = [Counter(name, by_node, name in accused) for name, by_node in values.items()]
    counters.sort(key=lambda counter: (not counter.is_accused, counter.name.lower()))
    nodes = sorted({node for by_node in values.values() for node in by_node})
    return CounterTable(
        columns=nodes if len(nodes) <= _MOST_COLUMNS else [],
        shown=[counter for counter in counters if counter.total or counter.is_accused],
        zero=[counter.name for counter in counters if not (counter.total or counter.is_accused)],
    )
