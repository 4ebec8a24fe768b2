"""The published curve and the model's, with the error at each size below them."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from accuracy.published import CURVE, FITTED, HELD_OUT, WORST_ERROR, Curve
from accuracy.report import size_name

LOOP = {"color": "#0b62a4", "label": "hfisim, the benchmark's loop"}
SCENARIO = {"color": "#c2690a", "linestyle": "--", "label": "hfisim, a scenario"}


def draw(loop: Curve, scenario: Curve, path: Path) -> None:
    figure = Figure(figsize=(7.5, 5.5), layout="constrained")
    rates, misses = figure.subplots(2, sharex=True, height_ratios=(2, 1))

    def percent(model: Curve, sizes: Curve) -> list[float]:
        return [100 * (model[size] / CURVE[size] - 1) for size in sizes]

    for model, style in ((scenario, SCENARIO), (loop, LOOP)):
        rates.plot(list(CURVE), [model[size] for size in CURVE], **style)
        misses.plot(list(CURVE), percent(model, CURVE), **style)
    for points, use, face in ((FITTED, "fitted", "white"), (HELD_OUT, "held out", "black")):
        dots = {"marker": "o", "linestyle": "", "color": "black", "markerfacecolor": face}
        rates.plot(list(points), list(points.values()), label=f"Published, {use}", **dots)
        misses.plot(list(points), percent(loop, points), markersize=4, **dots)

    bound = 100 * WORST_ERROR
    misses.axhspan(-bound, bound, color="0.93", zorder=0)
    rates.set(yscale="log", ylabel="MB/s", title="osu_mbw_mr on Omni-Path, window 64")
    rates.legend(loc="lower right", frameon=False)
    misses.set_xscale("log", base=2)
    misses.set_xticks(list(FITTED), [size_name(size) for size in FITTED], fontsize=8)
    misses.set(xlabel="Message size", ylabel=f"Error, % (±{bound:.0f} shaded)")
    for axes in (rates, misses):
        axes.grid(color="0.85", linewidth=0.5)
    # The same figures then give the same small file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "hfisim"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
