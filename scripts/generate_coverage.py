"""Write the tables of docs/coverage.md from the bins that the build declares.

Run it with .venv/bin/python after changing a bin or a hole. A test fails while its output is stale.
"""

from collections.abc import Iterator
from pathlib import Path

from hfisim import _coverage, _native

PAGE = Path(__file__).resolve().parent.parent / "docs/coverage.md"
MARK = "<!-- The rest is written by scripts/generate_coverage.py. Do not edit it. -->"


def _code(pattern: str) -> str:
    return "`" + pattern.replace("|", "\\|") + "`"


def _groups() -> Iterator[str]:
    legal = [each for each in _coverage.catalogue() if not each.illegal]
    explained = sum(each.reason is not None for each in legal)
    yield from ("## Groups", "")
    yield f"There are {len(legal)} legal bins, of which {explained} are [known holes](#holes)."
    yield from ("", "| Group | Bins | Rules | Samples |", "|---|---|---|---|")
    for group in _coverage.groups():
        count = sum(not each.illegal for each in group.bins)
        yield f"| `{group.name}` | {count} | {', '.join(group.rules)} | {group.meaning} |"


def _holes() -> Iterator[str]:
    patterns: dict[str, list[str]] = {}
    for group in _coverage.groups():
        for labels, reason in _coverage.known_holes().get(group.name, {}).items():
            patterns.setdefault(reason, []).append(_code(f"{group.name}.{labels}"))
    yield from ("## Holes", "", "| Why a regression misses them | Bins |", "|---|---|")
    yield from (f"| {reason} | {', '.join(bins)} |" for reason, bins in patterns.items())


def _illegal() -> Iterator[str]:
    claims = {name: illegal for name, _, _, _, illegal, _ in _native.cover_groups()}
    yield from ("## Illegal bins", "", "| Bins | Why they cannot occur |", "|---|---|")
    for group in _coverage.groups():
        for labels, reason in claims[group.name].items():
            yield f"| {_code(f'{group.name}.{labels}')} | {reason} |"


def page() -> str:
    """The text that the page should have."""
    prose = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return prose + "\n".join((MARK, "", *_groups(), "", *_holes(), "", *_illegal())) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
