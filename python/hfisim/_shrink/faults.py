"""The passes that leave fewer and plainer faults."""

from collections.abc import Iterator, Sequence

from hfisim._scenario import Table
from hfisim._shrink import edits
from hfisim._shrink.goal import is_unbounded
from hfisim._shrink.hits import TIMED, Hit
from hfisim._shrink.search import Search, lower, remove_pieces

FEW_HITS = 8
# Beyond this a chain of rules seldom holds, and only costs runs.
_MOST_CHAINED_HITS = 64


def remove_rules(search: Search, thorough: bool) -> None:
    """Whole rules, as they are written, which may be the way that best survives a change."""

    def removable() -> list[int]:
        needed = search.goal.needed_rules(search.table)
        return [index for index in range(len(search.table["fault"])) if index not in needed]

    def keep_only(kept: list[int]) -> bool:
        needed = search.goal.needed_rules(search.table)
        return search.attempt(edits.keep_faults(search.table, needed.union(kept)))

    if fired := search.outcome.fired:
        keep_only([index for index in removable() if fired[index]])
    remove_pieces(removable, keep_only, thorough)


def _keep_hits(search: Search, hits: Sequence[Hit]) -> bool:
    recording = search.recording
    if len(hits) > _MOST_CHAINED_HITS:
        return search.attempt(recording.counted(hits))
    return search.attempt(recording.named(hits), recording.counted(hits)) or (
        1 < len(hits) <= FEW_HITS and search.attempt(recording.chained(hits))
    )


def _guesses(hits: Sequence[Hit]) -> Iterator[Sequence[Hit]]:
    """A run ends at its failure, so the cause is often among the last."""
    for count in (1, 2, 4, 8, 16):
        if count <= len(hits) // 2:
            yield hits[-count:]


def remove_hits(search: Search, thorough: bool) -> None:
    """Single firings: the early ones, those of one action, and then any."""

    def actions() -> list[str]:
        return sorted({hit.effect["do"] for hit in search.recording.hits})

    def keep_actions(kept: list[str]) -> bool:
        return _keep_hits(
            search, [hit for hit in search.recording.hits if hit.effect["do"] in kept]
        )

    if len(search.recording.hits) > FEW_HITS:
        any(_keep_hits(search, guess) for guess in _guesses(search.recording.hits))
    if len(search.recording.hits) > FEW_HITS:
        remove_pieces(actions, keep_actions, thorough=True)
    remove_pieces(lambda: search.recording.hits, lambda kept: _keep_hits(search, kept), thorough)


def _plainer(effect: Table) -> Iterator[Table]:
    """An offset or a cut far into the payload needs a long packet."""
    for key in ("offset", "to"):
        if effect.get(key, 0) != 0:
            yield effect | {key: 0}
    if effect["do"] == "duplicate" and "by" in effect:
        yield edits.without(effect, ["by"])
    if isinstance(errors := effect.get("rhf"), list):
        yield from (effect | {"rhf": error} for error in errors)


def _begin_at_once(search: Search) -> None:
    """A rule that never stops has no hits to move, and what delays it keeps all that traffic."""
    for index in range(len(search.table["fault"])):
        rule = search.table["fault"][index]
        if rule["do"] not in TIMED and is_unbounded(rule):
            at_once = edits.without(rule, ["armed_by", "after"])
            search.attempt(edits.replaced(search.table, "fault", index, at_once))


def simplify(search: Search) -> None:
    """Make each of a few faults plain, and strike early, so that less traffic has to precede it."""
    if search.goal.is_endless and not search.goal.needed_rules(search.table):
        _begin_at_once(search)
    timed = [rule for rule in search.table["fault"] if rule["do"] in TIMED]
    if any("armed_by" in rule for rule in timed) and len(search.recording.hits) <= FEW_HITS:
        search.attempt(search.recording.chained(search.recording.hits))  # which gives them times
    for index, rule in enumerate(search.table["fault"]):
        if rule["do"] in TIMED and "at" in rule and not search.goal.needed_rules(search.table):
            search.attempt(
                edits.replaced(search.table, "fault", index, edits.without(rule, ["at"]))
            )
    if not 0 < len(search.recording.hits) <= FEW_HITS:
        return
    for place in range(len(search.recording.hits)):
        hits = search.recording.hits
        for effect in _plainer(hits[place].effect) if place < len(hits) else ():
            changed = [*hits[:place], hits[place]._replace(effect=effect), *hits[place + 1 :]]
            if search.attempt(search.recording.counted(changed)):
                break
    _strike_earlier(search)


def _strike_earlier(search: Search) -> None:
    hits = search.recording.hits
    table = search.recording.chained(hits)
    for index in range(len(table["fault"]) - len(hits), len(table["fault"])):

        def works(nth: int, index: int = index) -> bool:
            nonlocal table
            candidate = edits.replaced(table, "fault", index, table["fault"][index] | {"nth": nth})
            if worked := search.attempt(candidate):
                table = candidate
            return worked

        nth = table["fault"][index]["nth"]
        if not any(works(early) for early in range(1, min(nth, 4))):
            lower([1 << power for power in range(2, (nth - 1).bit_length())], works)
