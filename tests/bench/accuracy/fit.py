"""Fits the HFI's timing to the points that it is given, and the usNIC's to its one latency."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from accuracy.published import USNIC_LATENCY_NS, Curve, bandwidth, usnic_latency_ns

Vector = NDArray[np.float64]

POINT_SPREAD = 0.03  # about the scatter of the published times at 1 to 64 bytes
STEP = 0.05  # wide enough to step over the roughness that whole clocks and poll batches cause
UNDETERMINED = 0.9  # of a parameter's uncertainty, left after the fit


@dataclass(frozen=True)
class Parameter:
    key: str
    unit: str
    least: float
    guess: float
    most: float

    @property
    def spread(self) -> float:
        """Of its logarithm before the fit, with the bounds taken as four deviations apart."""
        return math.log(self.most / self.least) / 4


# Short messages fix host_post + host_receive + 2 x host_match, but not the shares. They cannot tell
# which end is the slower: the fit settles on the receiver, which only bounds host_send. The slope
# from 256 bytes to 16 KiB gives host_copy_rate, and less firmly pio_copy_rate. From 128 KiB up the
# link decides, so the curve says little of bus_rate, and next to nothing of the rest.
PARAMETERS = [
    Parameter("host_post", "ns", 20, 100, 500),
    Parameter("host_poll", "ns", 5, 20, 100),
    Parameter("host_receive", "ns", 20, 80, 300),
    Parameter("host_send", "ns", 20, 80, 300),
    Parameter("host_match", "ns", 10, 30, 150),
    Parameter("host_copy_rate", "Gb/s", 40, 96, 200),
    Parameter("pio_copy_rate", "Gb/s", 30, 80, 115),
    Parameter("system_call", "ns", 100, 400, 2000),
    Parameter("tid_page", "ns", 5, 30, 300),
    Parameter("sdma_packet", "ns", 10, 50, 500),
    # No slower than the link, and no faster than PCIe gen3 x16 with 256 bytes of data in 276.
    Parameter("bus_rate", "Gb/s", 100, 115.2, 117),
    Parameter("bus_latency", "ns", 100, 250, 500),
    Parameter("sdma_start", "ns", 300, 1000, 3000),
    Parameter("link_latency", "ns", 10, 50, 200),
]


@dataclass(frozen=True)
class Estimate:
    parameter: Parameter
    value: float
    uncertainty_left: float
    """1 if the points say nothing about the parameter, and 0 if they fix it."""

    @property
    def is_fitted(self) -> bool:
        return self.uncertainty_left < UNDETERMINED


def _solve(points: Curve, free: Sequence[Parameter]) -> list[Estimate]:
    """Least squares in logarithms. With more parameters than points, each guess is a term too."""
    guesses = np.array([p.guess for p in free])
    spreads = np.array([p.spread for p in free])

    def misses(logs: Vector) -> Vector:
        values = {p: p.guess for p in PARAMETERS}
        values.update(zip(free, guesses * np.exp(logs), strict=True))
        timing = {p.key: f"{value:.2f}{p.unit}" for p, value in values.items()}
        ratios = [bandwidth(size, None, **timing) / figure for size, figure in points.items()]
        return np.concatenate([np.log(ratios) / POINT_SPREAD, logs / spreads])

    def slopes(logs: Vector) -> Vector:
        steps = STEP * np.eye(len(free))
        return np.array([misses(logs + s) - misses(logs - s) for s in steps]).T / (2 * STEP)

    bounds = np.log(np.array([(p.least, p.most) for p in free]).T / guesses)
    best = least_squares(misses, np.zeros(len(free)), slopes, bounds, ftol=1e-2, x_scale=spreads)
    left = np.sqrt(np.diag(np.linalg.inv(best.jac.T @ best.jac))) / spreads
    return [Estimate(*row) for row in zip(free, guesses * np.exp(best.x), left, strict=True)]


def fit_hfi(points: Curve) -> list[Estimate]:
    """Fits all parameters, returns those that the points hardly bear on to their guesses, and fits
    the others again."""
    first = _solve(points, PARAMETERS)
    second = _solve(points, [estimate.parameter for estimate in first if estimate.is_fitted])
    values = {estimate.parameter: round(estimate.value) for estimate in second}
    return [replace(e, value=values.get(e.parameter, e.parameter.guess)) for e in first]


def fit_usnic() -> int:
    """The `nic_latency` that gives the published total. A frame pays it at both ends."""
    return round((USNIC_LATENCY_NS - usnic_latency_ns(nic_latency="0ns")) / 2)
