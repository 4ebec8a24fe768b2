"""The figures as Markdown, which the command prints. docs/accuracy.md holds the summaries."""

import re
from collections.abc import Iterable, Mapping, Sequence
from statistics import mean

from accuracy.published import CURVE, FITTED, HELD_OUT, ROOT, USNIC_LATENCY_NS, Curve, errors
from accuracy.recovery import Check

PAGE = ROOT / "docs/accuracy.md"


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in (heads, *rows)]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def size_name(size: int) -> str:
    unit = (size.bit_length() - 1) // 10
    return f"{size >> 10 * unit} {('B', 'KiB', 'MiB')[unit]}"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def _miss(value: float, reference: float) -> str:
    return f"{value / reference - 1:+z.1%}"


def summary(loop: Curve, scenario: Curve) -> str:
    rows = [
        (name, str(len(points)), f"{mean(misses):.1%}", f"{max(misses):.1%}")
        for name, model, points in [
            ("The benchmark's loop, **held-out** sizes", loop, HELD_OUT),
            ("The benchmark's loop, fitted sizes", loop, FITTED),
            ("A plain scenario, all sizes", scenario, CURVE),
        ]
        for misses in [errors(model, points)]
    ]
    return table(["Against the published curve", "Points", "Mean error", "Worst error"], rows)


def curve(loop: Curve, scenario: Curve) -> str:
    rows = [
        (
            size_name(size),
            "held out" if size in HELD_OUT else "fitted",
            _figure(published),
            *(f"{_figure(m[size])} ({_miss(m[size], published)})" for m in (loop, scenario)),
        )
        for size, published in CURVE.items()
    ]
    return table(["Size", "Use", "Published MB/s", "The benchmark's loop", "A scenario"], rows)


def usnic(latency_ns: float) -> str:
    row = ("Half a round trip, **fitted**", f"{USNIC_LATENCY_NS:,} ns", f"{latency_ns:,.0f} ns")
    return table(["Through one switch", "Published", "Model"], [row])


def recovery(measured: Mapping[Check, float]) -> str:
    rows = [
        (
            check.name,
            f"{_figure(check.expected)} {check.unit}",
            f"{_figure(value)} ({_miss(value, check.expected)})",
            f"{100 * check.tolerance:g}%",
        )
        for check, value in measured.items()
    ]
    return table(["Case", "Arithmetic", "Simulated", "Tolerance"], rows)


def recovery_summary(measured: Mapping[Check, float]) -> str:
    rows = []
    for kind in dict.fromkeys(check.kind for check in measured):
        checks = [check for check in measured if check.kind == kind]
        worst = max(abs(measured[check] / check.expected - 1) for check in checks)
        (tolerance,) = {check.tolerance for check in checks}
        rows.append((kind, str(len(checks)), f"{worst:.1%}", f"{100 * tolerance:g}%"))
    return table(["What", "Cases", "Worst error", "Tolerance"], rows)


def with_tables(page: str, tables: Mapping[str, str]) -> str:
    """Replaces the table that follows each `<!-- name -->`."""
    for name, text in tables.items():
        page, found = re.subn(rf"(?<=<!-- {name} -->\n)(\|.*\n)*", text + "\n", page)
        assert found == 1, f"the page has {found} places for the table {name}"
    return page
