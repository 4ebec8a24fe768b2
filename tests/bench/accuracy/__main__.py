"""What scripts/accuracy runs. It exits with 1 if a figure is out of bounds."""

import argparse
import sys
from collections.abc import Iterator
from statistics import mean

from accuracy import fit, plot, published, recovery, report
from accuracy.published import CURVE, FITTED, HELD_OUT, MEAN_ERROR, ROOT, WORST_ERROR


def compare(update: bool) -> Iterator[str]:
    """Prints the figures and draws the plot. Yields what is wrong."""
    loop = {size: published.bandwidth(size) for size in CURVE}
    scenario = {size: published.scenario_bandwidth(size) for size in CURVE}
    measured = {check: check.measure() for check in recovery.checks()}
    tables = {
        "summary": report.summary(loop, scenario),
        "usnic": report.usnic(published.usnic_latency_ns()),
        "recovery": report.recovery_summary(measured),
    }
    picture = ROOT / ("docs" if update else "build") / "accuracy.svg"
    plot.draw(loop, scenario, picture)
    if update:
        report.PAGE.write_text(report.with_tables(report.PAGE.read_text(), tables))
    points = report.curve(loop, scenario), report.recovery(measured)
    print(*points, *tables.values(), f"The plot is {picture}", sep="\n\n", flush=True)

    misses = published.errors(loop, HELD_OUT)
    if mean(misses) > MEAN_ERROR or max(misses) > WORST_ERROR:
        yield f"the held-out error is {mean(misses):.1%} on average and {max(misses):.1%} at worst"
    for check, value in measured.items():
        if abs(value / check.expected - 1) > check.tolerance:
            yield f"out of tolerance: {check.name}"


def refit() -> Iterator[str]:
    """Prints the fit. Yields the defaults that differ from it."""
    estimates = fit.fit_hfi(FITTED)
    rows = [
        (
            p.key,
            f"{p.least:g} to {p.most:g} {p.unit}",
            f"{p.guess:g}",
            f"{estimate.value:g}" if estimate.is_fitted else "undetermined",
            f"{estimate.uncertainty_left:.0%}",
        )
        for estimate in estimates
        for p in [estimate.parameter]
    ]
    nic_latency = fit.fit_usnic()
    heads = ["Key", "Bounds", "Guess", "Fit", "Uncertainty left"]
    print("", report.table(heads, rows), "", f"The usNIC's nic_latency: {nic_latency} ns", sep="\n")

    values = [("hfi", estimate.parameter.key, estimate.value) for estimate in estimates]
    for nic, key, value in [*values, ("usnic", "nic_latency", nic_latency)]:
        if (default := published.default(key, nic)) != value:
            yield f"the default {key} is {default:g}, and the fit gives {value:g}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/accuracy")
    parser.add_argument("--fit", action="store_true", help="repeat the fit, which takes a minute")
    parser.add_argument("--update", action="store_true", help="rewrite docs/accuracy.md's figures")
    options = parser.parse_args()
    faults = [*compare(options.update), *(refit() if options.fit else [])]
    sys.exit("\n".join(faults) or None)


main()
