"""What the generator must know of each protocol, beyond what the engine's registry tells it."""

from dataclasses import dataclass, field

from hfisim._generate.knobs import KIB, MIB, Knobs

Opcodes = tuple[list[list[str]], list[list[str]]]
"""The sets that a rule may select among an entry's packets: from its `src`, and coming back."""


@dataclass(frozen=True, kw_only=True)
class Profile:
    weights: tuple[int, int]
    """Its share of the seeds, on the HFI and on the usNIC."""
    knobs: Knobs
    """Values for each of its [host] keys but the timeouts and `retry_limit`. Limits that are meant
    to end a connection or the run, such as `rnr_limit`, keep their defaults."""
    opcodes: dict[str, Opcodes]
    """By operation, with "long" for long messages. "message" stands in for any that is missing."""
    recovery: tuple[list[str], list[str]]
    """The opcodes that a loss draws from the receiver, and then from the sender."""
    connection: tuple[str, ...] = ()
    """The opcodes that open and close a connection."""
    timeouts: tuple[str, str] = ("retransmit_timeout", "max_retransmit_timeout")
    """The keys of the first and the longest wait for an ACK."""
    thresholds: dict[str, int] = field(default_factory=dict)
    """The keys at which a message changes its path, each with the size to try if it is not set."""
    long_above: str | None = None
    """The threshold above which a message waits for its receiver's leave."""


_PSM_MESSAGE = ["TINY", "SHORT", "EAGER", "LONG_RTS"]
PSM_LONG = ["EXPTID", "LONG_DATA"]
_PSM = Profile(
    # It has the most states, and it alone drives the HFI's expected receive.
    weights=(42, 6),
    knobs={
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
    opcodes={
        "message": ([_PSM_MESSAGE, _PSM_MESSAGE + PSM_LONG], [["ACK"]]),
        "long": (
            [["LONG_RTS"], PSM_LONG, PSM_LONG, PSM_LONG, PSM_LONG],
            [["LONG_CTS"], ["EXPTID_COMPLETION"], ["ACK"]],
        ),
        "active": ([["AM_REQUEST", "AM_REQUEST_NOREPLY"]], [["AM_REPLY", "ACK"]]),
    },
    recovery=(["NAK"], ["ERR_CHK", "ERR_CHK_GEN"]),
    connection=("CONNECT_REQUEST", "CONNECT_REPLY", "DISCONNECT_REQUEST", "DISCONNECT_REPLY"),
    timeouts=("ack_timeout", "max_ack_timeout"),
    thresholds={
        "tiny_limit": 8,
        "pio_limit": 16 * KIB,
        "blocking_pio_limit": 34000,
        "eager_limit": 64000,
        "window": 128 * KIB,
    },
    long_above="eager_limit",
)

_RUDP_DATA = ["FIRST", "LAST"]
_RUDP = Profile(
    weights=(3, 5),
    knobs={
        "window": (1, 2, 3, 8, 32, 16384),
        "initial_sequence": lambda dice: dice.below_wrap(dice.pick((15, 16, 16, 16)), 256),
    },
    opcodes={"message": ([_RUDP_DATA, ["LAST"]], [["ACK"]])},
    recovery=(["NAK"], _RUDP_DATA),
)

_RXD = Profile(
    weights=(7, 7),
    knobs={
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
    opcodes={
        "message": ([["start_data"], ["start_data", "data"]], [["ack", "discard", "deny"]]),
        "long": ([["start_data"], ["data"], ["data"]], [["ack", "discard", "deny"]]),
        "read": ([["start_data"], ["ack"]], [["start_data", "data", "deny"]]),
    },
    recovery=(["nack", "ack"], ["start_data", "data"]),
    connection=("connreq", "connresp"),
)

_RXR_REQUESTS = [
    f"{path}_{kind}RTM" for path in ("EAGER", "MEDIUM", "LONG", "READ") for kind in ("MSG", "TAG")
]
_RXR = Profile(
    weights=(9, 8),
    knobs={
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
    opcodes={
        "message": ([_RXR_REQUESTS], [["HANDSHAKE"], ["SRD_ACK"]]),
        "long": (
            [_RXR_REQUESTS, ["DATA", "SRD_READ_DATA", "MEDIUM_MSGRTM", "MEDIUM_TAGRTM"]],
            [["CTS", "EOR", "SRD_READ"], ["SRD_ACK"]],
        ),
        "write": (
            [["EAGER_RTW", "LONG_RTW", "READ_RTW", "DATA", "SRD_READ_DATA"]],
            [["CTS", "EOR", "SRD_READ", "SRD_RECEIPT"], ["SRD_ACK"]],
        ),
        "read": (
            [["SHORT_RTR", "LONG_RTR", "SRD_READ", "CTS"]],
            [["READRSP", "DATA", "SRD_READ_DATA"]],
        ),
        "atomic": (
            [["WRITE_RTA", "FETCH_RTA", "COMPARE_RTA"]],
            [["ATOMRSP", "SRD_RECEIPT", "SRD_ACK"]],
        ),
    },
    recovery=(["SRD_ACK", "SRD_RNR"], ["SRD_PROBE", "DATA", *_RXR_REQUESTS]),
    thresholds={
        "max_medium_message": 64 * KIB,
        "min_read_message": MIB,
        "min_read_write": 64 * KIB,
    },
    long_above="max_medium_message",
)

_CH3 = Profile(
    weights=(6, 7),
    knobs=_RUDP.knobs
    | {
        "eager_limit": lambda dice: dice.spread(0, 64 * KIB),
        "short_limit": (0, 1, 8),
        "ready_limit": lambda dice: dice.spread(0, 64 * KIB),
        "initial_request_reuse": lambda dice: dice.below_wrap(10, 4),
        "max_piece": (1, 7, 47, 48, 100, 1000, MIB),
    },
    opcodes={"message": ([_RUDP_DATA, ["LAST"]], [["ACK"], ["LAST", "ACK"]])},
    recovery=_RUDP.recovery,
    thresholds={"eager_limit": 131040, "short_limit": 16, "ready_limit": 0},
)

PROFILES = {"psm": _PSM, "rudp": _RUDP, "rxd": _RXD, "rxr": _RXR, "ch3": _CH3}
