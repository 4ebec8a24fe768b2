"""Simulated time, which is deterministic, against published figures and go-back-N arithmetic."""

import re
import sys
from pathlib import Path
from statistics import mean

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "bench"))

from accuracy import published, recovery, report
from accuracy.published import CURVE, FITTED, HELD_OUT

PAGE = report.PAGE.read_text()
CHECKS = recovery.checks()


@pytest.fixture(scope="module")
def loop():
    return {size: published.bandwidth(size) for size in CURVE}


def test_every_other_point_is_held_out():
    assert list(FITTED) == [2**power for power in range(0, 23, 2)]
    assert list(HELD_OUT) == [2**power for power in range(1, 23, 2)]


def test_the_held_out_error_is_within_bounds(loop):
    misses = published.errors(loop, HELD_OUT)
    assert mean(misses) <= 0.07
    assert max(misses) <= 0.15


def test_a_wrong_parameter_is_out_of_bounds():
    slow = {size: published.bandwidth(size, host_post="300ns") for size in (2, 128)}
    assert min(published.errors(slow, {size: HELD_OUT[size] for size in slow})) > 0.15


@pytest.mark.parametrize("size", [8, 4096, 32768, 262144])
def test_more_rounds_change_nothing(size, loop):
    longer = published.bandwidth(size, rounds=4 * published.rounds_for(size))
    assert longer == pytest.approx(loop[size], rel=0.001)


def test_the_usnic_takes_its_published_time():
    assert published.usnic_latency_ns() == pytest.approx(1890, abs=5)
    assert published.usnic_latency_ns(switch_latency="0ns") == pytest.approx(1700, abs=5)


@pytest.fixture(scope="module")
def measured():
    return {check: check.measure() for check in CHECKS}


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.name)
def test_recovery_follows_the_arithmetic(check, measured):
    assert measured[check] == pytest.approx(check.expected, rel=check.tolerance)


def test_the_page_has_the_present_errors(loop, measured):
    held_out_and_fitted = report.summary(loop, loop).splitlines()[2:4]
    assert "\n".join(held_out_and_fitted) in PAGE, "run scripts/accuracy --update"
    assert report.recovery_summary(measured) in PAGE, "run scripts/accuracy --update"


def test_each_parameter_is_declared_as_sourced_fitted_or_assumed():
    def basis(key, nic):
        words = rf"(\w+) for {nic}\b|\b(Sourced|Fitted|Assumed)[.:]"
        return "".join(re.search(words, key["meaning"]).groups("")).lower()

    declared = {"sourced": set(), "fitted": set(), "assumed": set()}
    for nic in ("hfi", "usnic"):
        for name, key in published.timing_keys(nic).items():
            declared[basis(key, nic)].add(f"{nic}.{name}")

    assert declared["sourced"] == {
        f"{nic}.{name}" for nic in ("hfi", "usnic") for name in ("link_rate", "switch_latency")
    }
    fitted = ("host_post", "host_receive", "host_match", "host_copy_rate", "pio_copy_rate")
    assert declared["fitted"] == {"usnic.nic_latency", *(f"hfi.{name}" for name in fitted)}
