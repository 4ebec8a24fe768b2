"""What consecutive seeds found: a worker's answer, and a line of the folder's journal.

The fields are the folder's format. A new one needs a default, and none may change its meaning.
"""

from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

_LONGEST_MESSAGE = 4000


class Outcome(NamedTuple):
    """One seed's result."""

    verdict: Literal["pass", "fail", "skip"]
    protocol: str | None
    """None if the seed gave no scenario."""
    digest: str | None
    signature: str | None
    """What groups a failure or a skip."""


class Cause(NamedTuple):
    """Why a seed failed or was skipped."""

    check: str
    message: str


@dataclass
class Batch:
    """The seeds from `first` on."""

    first: int
    outcomes: list[Outcome] = field(default_factory=list)
    causes: dict[str, Cause] = field(default_factory=dict)
    """By signature, that of the first seed which has it."""
    coverage: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    """How often each kind fired."""
    totals: Counter[str] = field(default_factory=Counter)
    """Sums of packets, bytes_verified and cpu_us."""
    deaths: Counter[str] = field(default_factory=Counter)
    """How workers ended when no seed was to blame."""

    @property
    def seeds(self) -> range:
        return range(self.first, self.first + len(self.outcomes))

    def append(self, outcome: Outcome, cause: Cause | None = None) -> None:
        """Record the next seed."""
        self.outcomes.append(outcome)
        if outcome.signature is not None and cause is not None:
            short = Cause(cause.check, cause.message[:_LONGEST_MESSAGE])
            self.causes.setdefault(outcome.signature, short)

    def extend(self, later: "Batch") -> None:
        """Take in the seeds that follow."""
        self.outcomes += later.outcomes
        self.causes = later.causes | self.causes
        for sums in _SUMS:
            getattr(self, sums).update(getattr(later, sums))

    def to_data(self) -> dict[str, Any]:
        """What `json` can write."""
        return {key.name: value for key in fields(self) if (value := getattr(self, key.name)) != {}}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Batch":
        """Raises KeyError, TypeError or ValueError if that is not what `to_data` made."""
        batch = cls(
            first=data["first"],
            outcomes=[Outcome(*outcome) for outcome in data["outcomes"]],
            causes={name: Cause(*cause) for name, cause in dict(data.get("causes", {})).items()},
            **{sums: Counter(dict(data.get(sums, {}))) for sums in _SUMS},
        )
        for outcome in batch.outcomes:
            explained = outcome.signature in batch.causes
            if outcome.verdict not in (("fail", "skip") if explained else ("pass",)):
                raise ValueError(f"{outcome} does not agree with its cause")
        return batch


_SUMS = ("coverage", "faults", "totals", "deaths")
