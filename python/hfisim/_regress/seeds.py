"""Sets of seeds, kept as ranges so that their size does not matter."""

import bisect
import re
from collections.abc import Iterable, Iterator

from hfisim._errors import InputError

_END = 2**64


def parse_range(typed: str) -> range:
    """The seeds of `--seeds A:B`. Raises InputError."""
    bounds = re.fullmatch(r"\s*(\d(?:_?\d){0,30})\s*:\s*(\d(?:_?\d){0,30})\s*", typed)
    if not bounds:
        raise InputError(f"--seeds {typed}: expected A:B, such as 0:1000 for the seeds 0 to 999")
    first, end = map(int, bounds.groups())
    if end <= first:
        raise InputError(f"--seeds {typed}: that is no seed at all, since A:B means A to B-1")
    if end > _END:
        raise InputError(f"--seeds {typed}: the last seed is {_END - 1}")
    return range(first, end)


def count(ranges: Iterable[range]) -> int:
    """How many seeds they hold. `len` fails from 2**63 on."""
    return sum(seeds.stop - seeds.start for seeds in ranges)


class SeedSet:
    """Iterates over its ranges, which are in order and do not touch."""

    def __init__(self) -> None:
        self._bounds: list[int] = []  # the start and the stop of each range

    def __iter__(self) -> Iterator[range]:
        return map(range, self._bounds[::2], self._bounds[1::2])

    def add(self, seeds: range) -> None:
        """Raises ValueError if one of them is here already."""
        if self.missing(seeds) != [seeds]:
            raise ValueError(f"the seeds {seeds.start}:{seeds.stop} are not all new")
        # A bound that two ranges share is no bound any more.
        for bound in (seeds.start, seeds.stop):
            at = bisect.bisect_left(self._bounds, bound)
            if self._bounds[at : at + 1] == [bound]:
                del self._bounds[at]
            else:
                self._bounds.insert(at, bound)

    def missing(self, wanted: range) -> list[range]:
        """The parts of `wanted` that are not here."""
        starts = [wanted.start, *self._bounds[1::2]]
        stops = [*self._bounds[::2], wanted.stop]
        gaps = (
            range(max(start, wanted.start), min(stop, wanted.stop))
            for start, stop in zip(starts, stops, strict=True)
        )
        return [gap for gap in gaps if gap]
