"""A longer run allocates no more often, and holds no more of the heap, than a shorter one.

That holds for messages. A fault that fires does allocate, and so does each write, read or atomic.
"""

import sys
from pathlib import Path

import pytest
from support import PROTOCOLS

import hfisim as hs

sys.path.insert(0, str(Path(__file__).parents[1] / "bench"))

from speed import isolated

# Each count is past the point where the entry starts to reuse its buffers.
TRAFFIC = {
    "short": (hs.Message, {"size": 8}, 12_000),
    "one packet": (hs.Message, {"size": 1024}, 6000),
    "long": (hs.Message, {"size": "512KiB", "outstanding": 4}, 30),
    "pingpong": (hs.PingPong, {"size": 8}, 2500),
}
# Python's own heap varies this much from call to call.
SPARE_ALLOCATIONS = 16
SPARE_BYTES = 16 * 1024


def growth(*pairs):
    """For each pair of scenarios, how much more the second costs."""
    assert isolated.HEAP_COUNTER.exists(), "run `ninja -C build/release heap_counter`"
    scenarios = [scenario for pair in pairs for scenario in pair]
    _, *costs = isolated.measure([scenarios[0], *scenarios], count_heap=True)
    return [
        isolated.Cost(*(b - a for a, b in zip(short, long, strict=True)))
        for short, long in zip(costs[::2], costs[1::2], strict=True)
    ]


def two_lengths(kind, keys, count, **scenario):
    return [
        hs.Scenario(traffic=[kind(src=0, dst=1, count=length, **keys)], **scenario)
        for length in (count, 2 * count)
    ]


def assert_steady(more, name=""):
    assert more.packets > 1000, name
    assert more.allocations <= SPARE_ALLOCATIONS, name
    assert more.heap_bytes <= SPARE_BYTES, name


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_messages_allocate_nothing(protocol):
    pairs = [two_lengths(*entry, protocol=protocol) for entry in TRAFFIC.values()]
    for name, more in zip(TRAFFIC, growth(*pairs), strict=True):
        assert_steady(more, name)


def test_active_messages_allocate_nothing():
    assert_steady(*growth(two_lengths(hs.ActiveMessage, {"size": 100, "reply": True}, 1000)))


def test_the_other_nic_allocates_nothing():
    usnic, hfi = hs.Nic(kind="usnic"), hs.Nic(kind="hfi")
    for more in growth(
        two_lengths(*TRAFFIC["long"], protocol="psm", nic=usnic),
        two_lengths(*TRAFFIC["long"], protocol="rudp", nic=hfi),
    ):
        assert_steady(more)


def test_the_counter_sees_what_does_grow():
    # Each write has a target buffer of its own.
    (more,) = growth(two_lengths(hs.Write, {"size": 8}, 1000, protocol="rxr"))
    assert more.allocations >= 1000
    assert more.heap_bytes > 4 * SPARE_BYTES
