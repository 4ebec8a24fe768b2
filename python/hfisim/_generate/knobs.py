"""The values that each setting is drawn from: its extremes, and what lies just short of a wrap."""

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

_RUDP: Knobs = {
    "window": (1, 2, 3, 8, 32, 16384),
    "initial_sequence": lambda dice: dice.below_wrap(dice.pick((15, 16, 16, 16)), 256),
}
HOST: dict[str, Knobs] = {
    "psm": {
        "initial_psn": lambda dice: dice.below_wrap(dice.pick((11, 24, 31, 31, 31)), 128),
        "window": lambda dice: 4 * KIB * dice.pick((1, 2, 3, 4, 8, 16, 33, 256, 1024)),
        "expected_tid": (False, True),
        "flow_credits": (1, 2, 3, 4, 8, 16, 1024),
        "send_engine": ("pio", "dma"),
        "endpoint_mtu": lambda dice: 64 * dice.spread(4, 160),
        "tiny_limit": (0, 1, 4, 7),
        "pio_limit": lambda dice: dice.spread(0, 256 * KIB),
        "blocking_pio_limit": lambda dice: dice.spread(0, 256 * KIB),
        "eager_limit": (0, 100, 1000, 4096, 9000, 20000, 300_000),
        "header_interval": (1, 2, 3, 8, 256),
        "interleave_grants": (True,),
        "one_window_per_peer": (True,),
        "coalesce_acks": (False,),
        "checksum": (True,),
        "send_blocks": (1, 2, 3, 8, 64),
        "bounce_buffers": (0, 1, 4),
        "send_descriptors": (1, 2, 4),
        "tidflows": (1, 1, 2, 3, 31),
        "dma_requests": (1, 2, 64, 4096),
        "hold_limit": (0, 1, 2, 8, 32767),
        "active_slots": (3, 4, 6, 30),
        "ack_timeout_factor": (1, 3, 16),
        "stray_warning_interval": ("0us",),
        "tid_error_warning_interval": ("0us", "1ms"),
        "cca": (False,),
        "cca_prescan": (True,),
        "ccti_increase": (1, 20, 127),
        "ccti_timer": ("1us", "100us", "10ms"),
        "ccti_min": (1, 10),
        "ccti_limit": (0, 7, 30),
        "initial_msgseq": lambda dice: dice.below_wrap(dice.pick((15, 16, 16, 16))),
        "initial_generation": lambda dice: dice.below_wrap(dice.pick((13, 20, 20)), 6),
        "initial_tidflow_sequence": lambda dice: dice.below_wrap(11),
        "initial_reuse_count": lambda dice: dice.below_wrap(dice.pick((8, 16, 32, 32)), 6),
    },
    "rudp": _RUDP,
    "rxd": {
        "transmit_slots": (2, 2, 3, 8),
        "receive_slots": (2, 2, 3, 8),
        "active_transmits": (1, 2, 64, 1024),
        "credits": (1, 2, 5, 32, 65536),
        "max_grant": (1, 2, 5, 128),
        "unexpected_limit": (1, 2, 8, 1023),
        "nack": (True,),
        "zero_window_wait": ("20us", "200us", "20ms"),
        "held_packet_limit": (0, 1, 4, 512),
        "initial_sequence": lambda dice: dice.below_wrap(dice.pick((32, 54, 54, 54))),
    },
    "rxr": {
        "max_medium_message": lambda dice: dice.spread(0, 256 * KIB),
        "device_reads": (True,),
        "min_read_message": lambda dice: dice.spread(0, 128 * KIB),
        "min_read_write": lambda dice: dice.spread(0, 128 * KIB),
        "first_message_id": lambda dice: dice.below_wrap(dice.pick((31, 32, 32, 32))),
        "reorder_window": (1, 2, 3, 4, 16, 65536),
        "unexpected_limit": (0, 1000, 20_000, 200_000),
        "receive_buffers": (1, 2, 4, 32),
        "receive_credits": (1, 2, 8, 1000),
        "send_credits": (1, 2, 8, 1000),
        "min_credits": (1, 2, 8, 200),
        "window": (1, 2, 8, 256),
        "rnr_retry": (0, 1, 6, 7),
    },
    "ch3": _RUDP
    | {
        "eager_limit": lambda dice: dice.spread(0, 64 * KIB),
        "short_limit": (0, 1, 8),
        "ready_limit": lambda dice: dice.spread(0, 64 * KIB),
        "initial_request_reuse": lambda dice: dice.below_wrap(10, 4),
        "max_piece": (1, 7, 47, 48, 100, 1000, MIB),
    },
}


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
