"""The values that each setting is drawn from: its extremes, and what lies just short of a wrap.

Those of [host] are in each protocol's profile.
"""

from collections.abc import Callable
from typing import Any

from hfisim._generate.dice import Dice

KIB = 1 << 10
MIB = 1 << 20

Knobs = dict[str, tuple[Any, ...] | Callable[[Dice], Any]]

HFI: Knobs = {
    "header_queue_entries": (64, 64, 64, 96, 128, 416, 512, 16352),
    "header_queue_mode": ("tail",),
    "header_entry_size": (64,),
    "eager_buffers": (8, 8, 8, 16, 24, 64, 256),
    "eager_buffer_size": (4 * KIB, 4 * KIB, 8 * KIB, 16 * KIB, 32 * KIB, 64 * KIB, 128 * KIB),
    "one_packet_per_buffer": (True,),
    "pio_credits": (16, 16, 17, 32, 63, 128, 2047),
    "initial_pio_count": lambda dice: dice.below_wrap(11, 512),
}
HFI_MTUS = (256, 512, 1024, 2048, 4096, 4096, 8192, 10240)
HFI_FOR_PSM: Knobs = {
    "expected_entries": (8, 8, 16, 24, 64, 256),
    "page_runs": lambda dice: [dice.spread(1, 600) for _ in range(dice.spread(1, 4))],
    "sdma": (False, True),
    "sdma_ring_entries": (2, 2, 3, 8, 4096),
    "initial_sdma_descriptor": lambda dice: dice.below_wrap(11, 128),
    "extended_psn": (False,),
    "header_suppression": (False,),
    "ecc_erratum": (True,),
}
USNIC: Knobs = {
    "work_queue_entries": (32, 32, 64, 256, 4096),
    "receive_queue_entries": (32, 32, 64, 256),
    "completion_queue_entries": (64, 64, 128, 1024),
    "receive_buffer_size": lambda dice: dice.spread(72, 16383),
}
USNIC_MTUS = (576, 577, 1000, 1500, 1500, 4096, 9000)


def _nanoseconds(least: int, most: int) -> Callable[[Dice], str]:
    return lambda dice: f"{dice.spread(least, most)}ns"


_TIMING: Knobs = {
    "host_post": _nanoseconds(0, 2000),
    "host_poll": _nanoseconds(1, 1000),
    "host_receive": _nanoseconds(0, 3000),
    "host_send": _nanoseconds(0, 2000),
    "host_match": _nanoseconds(0, 1000),
    "host_copy_rate": ("10Gb/s", "40Gb/s", "1Tb/s"),
    "bus_rate": ("10Gb/s", "50Gb/s", "1Tb/s"),
    "bus_latency": _nanoseconds(0, 3000),
    "link_rate": ("10Gb/s", "25Gb/s", "400Gb/s"),
    "link_latency": _nanoseconds(0, 5000),
    "switch_latency": _nanoseconds(0, 1000),
}
TIMING: dict[str, Knobs] = {
    "hfi": _TIMING
    | {
        "pio_copy_rate": ("10Gb/s", "1Tb/s"),
        "system_call": _nanoseconds(0, 5000),
        "tid_page": _nanoseconds(0, 500),
        "sdma_packet": _nanoseconds(0, 1000),
        "context_lock": _nanoseconds(0, 1000),
        "sdma_start": _nanoseconds(0, 10_000),
        "receive_depth": (1, 100, 1000),
        "receive_interval": (1, 50, 500),
        "register_access": (1, 100, 1000),
    },
    "usnic": _TIMING | {"nic_latency": _nanoseconds(0, 2000)},
}
SWITCH: dict[str, Knobs] = {
    "hfi": {"buffer": (16 * KIB, MIB), "fecn_threshold": (0, 4 * KIB, 1 << 30)},
    "usnic": {"buffer": (16 * KIB, MIB)},
}


def turn(dice: Dice, knobs: Knobs, share: float) -> dict[str, Any]:
    """Values for about that share of the knobs."""
    return {
        key: dice.pick(values) if isinstance(values, tuple) else values(dice)
        for key, values in dice.subset(knobs.items(), share)
    }
