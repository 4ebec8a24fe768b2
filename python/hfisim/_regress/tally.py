"""The sum of all batches. It is the same in whatever sizes and order they come."""

import bisect
import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from hfisim._regress.batch import Batch, Cause
from hfisim._regress.seeds import SeedSet

_SEEDS_LISTED = 20
_DIGEST_BYTES = 16


@dataclass
class Group:
    """The seeds that failed, or were skipped, in one way."""

    signature: str
    cause: Cause
    """That of the first seed."""
    count: int = 0
    seeds: list[int] = field(default_factory=list)
    """The lowest few, in order."""
    protocols: set[str] = field(default_factory=set)

    def add(self, seed: int, protocol: str | None, cause: Cause) -> None:
        self.count += 1
        bisect.insort(self.seeds, seed)
        del self.seeds[_SEEDS_LISTED:]
        if seed == self.seeds[0]:
            self.cause = cause
        if protocol is not None:
            self.protocols.add(protocol)


class Tally:
    """Its size depends on the kinds of result, and not on their number."""

    def __init__(self) -> None:
        self.seeds = SeedSet()
        self.verdicts: Counter[str] = Counter()
        self.protocols: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.coverage: Counter[str] = Counter()
        self.faults: Counter[str] = Counter()
        self.totals: Counter[str] = Counter()
        self.deaths: Counter[str] = Counter()
        self._groups: dict[str, dict[str, Group]] = {"fail": {}, "skip": {}}
        self._hash_sum = 0

    def add(self, batch: Batch) -> list[Group]:
        """Returns the groups of failures that are new. Raises ValueError for a repeated seed."""
        self.seeds.add(batch.seeds)
        known = len(self._groups["fail"])
        for seed, (verdict, protocol, digest, signature) in enumerate(batch.outcomes, batch.first):
            self.verdicts[verdict] += 1
            if protocol is not None:
                self.protocols[protocol][verdict] += 1
            if signature is not None:
                cause = batch.causes[signature]
                group = self._groups[verdict].setdefault(signature, Group(signature, cause))
                group.add(seed, protocol, cause)
            line = ascii((seed, verdict, digest, signature)).encode()
            self._hash_sum += int.from_bytes(hashlib.sha256(line).digest()[:_DIGEST_BYTES])
        self.coverage.update(batch.coverage)
        self.faults.update(batch.faults)
        self.totals.update(batch.totals)
        self.deaths.update(batch.deaths)
        return list(self._groups["fail"].values())[known:]

    def groups(self, verdict: str) -> list[Group]:
        """Those of "fail" or of "skip", by first seed."""
        return sorted(self._groups[verdict].values(), key=lambda group: group.seeds[0])

    @property
    def digest(self) -> str:
        """Of every seed's verdict, digest and signature. A sum, so that order does not count."""
        return f"{self._hash_sum % 256**_DIGEST_BYTES:0{2 * _DIGEST_BYTES}x}"
