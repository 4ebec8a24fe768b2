"""sweep.png. The first varied key runs along x, the second makes the lines, and the rest rows."""

import itertools
import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from hfisim._spelling import spell_number
from hfisim._sweep import spelling
from hfisim._sweep.grid import Axis, describe
from hfisim._sweep.measure import Figures, Outcome

_MOST_ROWS = 8
_MOST_TICKS = 12
_MOST_LEGEND_ENTRIES = 10
_LONGEST_LABEL = 28
_LOGARITHMIC_FROM_RATIO = 50
_MARKERS = "osD^v<>phP"
# Failed and skipped points have no value, and are marked along the top edge.
_EDGE_MARKS: dict[str, dict[str, Any]] = {
    "fail": {"marker": "X", "color": "#d00000", "markersize": 9, "label": "failed"},
    "skip": {"marker": "_", "color": "grey", "markersize": 9, "label": "skipped"},
}
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a user's "$x$" stays as typed
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}

Line = list[Outcome]


@dataclass(frozen=True)
class Panel:
    """One figure of each point."""

    title: str
    read: Callable[[Figures], float | None]
    spell: Callable[[float], str]
    if_empty: str = "no point has one"

    def value(self, outcome: Outcome) -> float:
        """NaN, which breaks a line, for a point that has none or is not to be trusted."""
        value = None if outcome.verdict in _EDGE_MARKS else self.read(outcome.figures)
        return math.nan if value is None else value

    def values(self, outcomes: Sequence[Outcome]) -> list[float]:
        """Those that there are."""
        return [value for value in map(self.value, outcomes) if not math.isnan(value)]


def _overflows(figures: Figures) -> int:
    return (figures.header_overflows or 0) + (figures.buffer_overflows or 0)


def _panels(outcomes: Sequence[Outcome]) -> list[Panel]:
    recovery = Panel(
        "Longest recovery", lambda f: f.recovery_ns, spelling.time, "no fault's repair was timed"
    )
    cost = Panel("Time that the faults cost", lambda f: f.fault_cost_ns, spelling.time)
    return [
        Panel("Goodput", lambda f: f.goodput_gbps, spelling.rate),
        Panel("Mean latency", lambda f: f.latency_ns, spelling.time),
        *([panel for panel in (recovery, cost) if panel.values(outcomes)] or [recovery]),
        Panel("Packets lost to full queues", _overflows, spell_number),
    ]


def _short(text: str, most: int = _LONGEST_LABEL) -> str:
    text = spelling.printable(text)
    return text if len(text) <= most else text[: most - 3] + "..."


def _line_style(index: int, count: int) -> dict[str, Any]:
    if count > _MOST_LEGEND_ENTRIES:
        return {"color": matplotlib.colormaps["viridis"](index / count), "marker": "."}
    colours = (0, 1, 2, 4, 5, 9, 6, 8, 7, 3)  # red, which means failed, comes last
    return {"color": matplotlib.colormaps["tab10"](colours[index]), "marker": _MARKERS[index]}


def _scale(area: Axes, panel: Panel, values: Sequence[float]) -> None:
    """Set from the whole grid, so that rows can be compared."""
    if not values:
        area.set_yticks([])
        area.text(0.5, 0.5, panel.if_empty, transform=area.transAxes, ha="center", color="grey")
        return
    least, most = min(values), max(values)
    smallest = min((value for value in values if value > 0), default=math.inf)
    if most > _LOGARITHMIC_FROM_RATIO * smallest:
        if least > 0:
            area.set_yscale("log")
        else:
            smallest = 10 ** math.floor(math.log10(smallest))
            # Just above it, or Matplotlib's logarithm can round down and put a tick against 0.
            area.set_yscale("symlog", linthresh=smallest * (1 + 1e-9))
        bottom = least / 2 if least > 0 else 2 * least - 0.3 * smallest
        area.set_ylim(bottom, most * (most / smallest) ** 0.15)
        area.yaxis.set_minor_formatter(NullFormatter())
    else:
        span = (max(most, 0) - min(least, 0)) or 1
        area.set_ylim(min(least, 0) - 0.04 * span, min(least, 0) + 1.15 * span)
        is_whole = panel.spell is not spelling.rate
        area.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=is_whole))
    area.yaxis.set_major_formatter(FuncFormatter(lambda value, _: panel.spell(value)))


def _draw_lines(area: Axes, panel: Panel, lines: Sequence[Line]) -> None:
    for index, line in enumerate(lines):
        # Lines are set a little apart, so that one does not hide its equal.
        shift = (index - (len(lines) - 1) / 2) * min(0.04, 0.3 / len(lines))
        style = _line_style(index, len(lines)) | {"markersize": 5}
        xs = [x + shift for x in range(len(line))]
        area.plot(xs, [panel.value(outcome) for outcome in line], linewidth=1.4, **style)
        for verdict in ("unmet", *_EDGE_MARKS):
            at = [x for x, outcome in enumerate(line) if outcome.verdict == verdict]
            if verdict == "unmet":
                ys = [panel.value(line[x]) for x in at]
                look = style | {"markerfacecolor": "white", "markersize": 7}
            else:
                ys = [0.96] * len(at)
                look = _EDGE_MARKS[verdict] | {"transform": area.get_xaxis_transform()}
            if at:
                area.plot([xs[x] for x in at], ys, linestyle="none", **look)


def _label_x(area: Axes, axis: Axis) -> None:
    """Values are evenly spaced in the order given, since they may be names or have units."""
    labels = [_short(label) for label in axis.values]
    step = math.ceil(len(labels) / _MOST_TICKS)
    is_crowded = max(map(len, labels)) * len(labels[::step]) > 36
    slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if is_crowded else {}
    area.set_xticks(range(0, len(labels), step), labels[::step], **slant)
    area.set_xlim(-0.4, len(labels) - 0.6)
    area.set_xlabel(_short(axis.key.name, 48))


def _add_legend(figure: Figure, series: Axis | None, verdicts: set[str]) -> None:
    entries = []
    if series is not None:
        labels = list(series.values)
        for at in range(0, len(labels), math.ceil(len(labels) / _MOST_LEGEND_ENTRIES)):
            name = f"{_short(series.key.name, 48)}={_short(labels[at])}"
            entries.append(Line2D([], [], label=name, **_line_style(at, len(labels))))
    hollow = {"marker": "o", "color": "grey", "markerfacecolor": "white"}
    marks = {"unmet": hollow | {"label": "[expect] or a fault unmet"}} | _EDGE_MARKS
    entries += [
        Line2D([], [], linestyle="none", **look) for name, look in marks.items() if name in verdicts
    ]
    if entries:
        columns = min(len(entries), int(figure.get_figwidth() / 2.7))
        figure.legend(handles=entries, loc="outside lower center", ncols=columns, frameon=False)


def draw(title: str, axes: Sequence[Axis], outcomes: Sequence[Outcome]) -> Figure:
    """A key with one value is only named in the title."""
    order = [at for at, axis in enumerate(axes) if len(axis.values) > 1] or [0]
    along, series, across = order[0], order[1:2], order[2:]
    rows: dict[tuple[str, ...], dict[tuple[str, ...], Line]] = {}
    for outcome in outcomes:
        row = rows.setdefault(tuple(outcome.labels[at] for at in across), {})
        row.setdefault(tuple(outcome.labels[at] for at in series), []).append(outcome)

    panels = _panels(outcomes)
    columns = len(panels) if across else math.ceil(len(panels) / 2)
    height = min(len(rows), _MOST_ROWS) if across else 2
    figure = Figure(figsize=(1 + 3.7 * columns, 1.1 + 2.8 * height), layout="constrained")
    for number, (labels, lines) in enumerate(itertools.islice(rows.items(), _MOST_ROWS)):
        for column, panel in enumerate(panels):
            area = figure.add_subplot(height, columns, number * columns + column + 1)
            setting = _short(describe([axes[at] for at in across], labels), 48)
            area.set_title(f"{panel.title}\n{setting}".strip(), loc="left", fontsize=10)
            _draw_lines(area, panel, list(lines.values()))
            _scale(area, panel, panel.values(outcomes))
            _label_x(area, axes[along])

    fixed = [axis for at, axis in enumerate(axes) if at not in order]
    notes = [_short(title, 240), _short(describe(fixed, [min(one.values) for one in fixed]), 240)]
    if len(rows) > _MOST_ROWS:
        notes.append(f"The first {_MOST_ROWS} of {len(rows)} rows; sweep.csv has every point")
    width = int(11 * figure.get_figwidth())
    figure.suptitle("\n".join(textwrap.fill(note, width) for note in notes if note), fontsize=11)
    verdicts = {str(outcome.verdict) for outcome in outcomes}
    _add_legend(figure, axes[series[0]] if series else None, verdicts)
    return figure


def write_plot(
    path: Path, title: str, axes: Sequence[Axis], outcomes: Sequence[Outcome], software: str
) -> None:
    """Raises OSError."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(title, axes, outcomes).savefig(path, dpi=110, metadata={"Software": software})
