"""The smallest failing scenario so far, and the runs that may be spent on a smaller one."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from hfisim import _native
from hfisim._errors import BackendUnavailableError, InputError
from hfisim._isolated import Isolated
from hfisim._scenario import Table
from hfisim._shrink import edits
from hfisim._shrink.goal import Goal, is_unbounded
from hfisim._shrink.hits import Recording, read_log
from hfisim._shrink.trial import Outcome, run_trial

T = TypeVar("T")

_RUNS_TO_FINISH = 3
_LEAST_CPU_LIMIT_S = 1.0
_SLOWEST_CANDIDATE = 20  # times the slowest run that has ended
_LASTING_FIRINGS = 16
_COARSE_PIECES = 8


class OutOfRunsError(Exception):
    """The runs or the CPU time are used up."""


@dataclass
class Runner:
    """Runs scenarios, and counts what that costs."""

    child: Isolated
    options: dict[str, Any]
    cpu_limit_s: float
    most_runs: int
    most_cpu_s: float
    runs: int = 0
    cpu_s: float = 0.0
    _slowest_s: float = 0.0

    def run(self, table: Table, log: Path | None = None, limit_s: float = math.inf) -> Outcome:
        """Raises InputError and BackendUnavailableError."""
        self.runs += 1
        outcome = run_trial(self.child, table, self.options, min(limit_s, self.cpu_limit_s), log)
        self.cpu_s += outcome.cpu_s
        is_first_crash = self.runs == 1 and outcome.cpu_s < self.cpu_limit_s
        if outcome.fired is not None or is_first_crash:
            self._slowest_s = max(self._slowest_s, outcome.cpu_s)
        return outcome

    def try_out(self, table: Table, log: Path | None = None) -> Outcome | None:
        """Run a candidate, with less patience. None if it is no scenario for this backend."""
        if self.runs + _RUNS_TO_FINISH >= self.most_runs or self.cpu_s >= self.most_cpu_s:
            raise OutOfRunsError
        try:
            _native.validate(table)
            return self.run(
                table, log, max(_LEAST_CPU_LIMIT_S, _SLOWEST_CANDIDATE * self._slowest_s)
            )
        except (InputError, BackendUnavailableError):
            return None


@dataclass
class _Best:
    table: Table
    outcome: Outcome
    log: Path
    recording: Recording | None = None


class Search:
    """Starts from a failing run of `table`, whose firing log is `log`."""

    def __init__(
        self, runner: Runner, table: Table, outcome: Outcome, log: Path, tell: Callable[[], None]
    ) -> None:
        self.goal = Goal(table, outcome)
        self._runner = runner
        self._tell = tell
        # One object, so that an interrupt never parts a table from its run.
        self._best = _Best(self.goal.focus(table), outcome, log)
        self._needed = len(self.goal.needed_rules(self.table))
        self._refused: set[int] = set()
        self._passes_without_faults: bool | None = None

    @property
    def table(self) -> Table:
        """The best so far. Its rules are `optional`, and some may not fire."""
        return self._best.table

    @property
    def outcome(self) -> Outcome:
        """Of its run."""
        return self._best.outcome

    @property
    def recording(self) -> Recording:
        """Of its run."""
        best = self._best
        if best.recording is None:
            packets = read_log(best.log)
            whole = self.goal.needed_rules(best.table)
            if self.goal.is_endless:
                firings = Counter(rule for seen in packets for rule, _, _ in seen.firings)
                lasting = [
                    rule
                    for rule, times in firings.items()
                    if times > _LASTING_FIRINGS and is_unbounded(best.table["fault"][rule])
                ]
                whole |= edits.with_armers(best.table, lasting)
            best.recording = Recording(best.table, packets, best.outcome.fired, whole)
        return best.recording

    def attempt(self, *candidates: Table) -> bool:
        """Go on from the first of these that fails in the same way. False if none does."""
        for table in candidates:
            key = hash(repr(table))
            if key in self._refused or table == self.table or not self._keeps_meaning(table):
                continue
            log = self._best.log.with_name("even" if self._best.log.name != "even" else "odd")
            outcome = self._runner.try_out(table, log)
            if outcome and self.goal.is_met(table, outcome) and self._is_still_sound(table):
                self._best = _Best(table, outcome, log)
                self._tell()
                return True
            self._refused.add(key)
        return False

    def _keeps_meaning(self, table: Table) -> bool:
        steps = [len(one["expect"].get("order", [])) for one in (table, self.table)]
        return steps[0] == steps[1] and len(self.goal.needed_rules(table)) >= self._needed

    def _is_still_sound(self, table: Table) -> bool:
        """If it took faults to make the scenario fail, it still must."""
        clean, before = edits.keep_faults(table, []), edits.keep_faults(self.table, [])
        if not self.goal.is_delicate or self._needed or clean == before:
            return True
        if self._passes_without_faults is None:
            self._passes_without_faults = self._passes(before)
        return not self._passes_without_faults or self._passes(clean)

    def _passes(self, table: Table) -> bool:
        outcome = self._runner.try_out(table)
        return outcome is not None and outcome.failure is None


def remove_pieces(
    items: Callable[[], Sequence[T]], keep_only: Callable[[list[T]], bool], thorough: bool
) -> None:
    """Delta debugging: try without all, each half, each quarter, and so on.

    `items` is asked again after each success, which may have made more of them needless. Unless
    `thorough`, it stops once the pieces are so small that a pass would cost many runs.
    """
    size = len(items())
    while size > 0:
        start = 0
        while start < len(now := items()):
            if not keep_only([*now[:start], *now[start + size :]]):
                start += size
        if size == 1 or (not thorough and size * _COARSE_PIECES <= len(now)):
            return
        size = (min(size, len(now)) + 1) // 2


def lower(values: Sequence[T], works: Callable[[T], bool]) -> None:
    """Settle on an early one of `values` that works, by bisection. The first is the likeliest."""
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) // 2 if low > 0 else 0
        if works(values[middle]):
            high = middle
        else:
            low = middle + 1
