"""Settings that only matter together, and that independent draws would seldom bring together."""

from dataclasses import dataclass, field

from hfisim._generate.dice import Dice
from hfisim._generate.knobs import KIB, MIB, Knobs
from hfisim._generate.targets import PROTOCOLS, Target


@dataclass(frozen=True, kw_only=True, eq=False)
class Focus:
    """A key that the protocol or NIC lacks is passed over."""

    weight: float
    protocols: tuple[str, ...] = PROTOCOLS
    needs_modelled_hfi: bool = False
    nic: Knobs = field(default_factory=dict)
    host: Knobs = field(default_factory=dict)
    timing: Knobs = field(default_factory=dict)
    nodes: int | None = None
    packets: tuple[int, int] = (32, 2000)
    """The range of the scenario's budget of data packets."""
    long_share: float = 0
    """How many of the entries, at least, get long messages."""
    flood: tuple[int, int] | None = None
    """The range of the count of added entries whose messages are all in flight at once."""
    flood_sizes: tuple[int, int] = (0, 64)
    faults: tuple[str, ...] = ()
    """Kinds that are used whenever they are allowed."""
    rules: tuple[Knobs, ...] = ()
    """Rules that are added if their kind is allowed, and act on the early traffic."""
    recv_offsets: tuple[int, int] | None = None


NONE = Focus(weight=60)
LONG_RUN = Focus(weight=1.5, packets=(4000, 16000))
MARATHON = Focus(weight=0.2, protocols=("rxr",), nodes=2, flood=(66_000, 67_000))
"""One entry passes a 16-bit count that no key can start near its end."""

WINDOWS = Focus(
    weight=25,
    protocols=("psm",),
    nic={"header_suppression": (True, True, False)},
    host={
        "expected_tid": (True,),
        "eager_limit": (0, 1000, 9000),
        "window": (8 * KIB, 16 * KIB, 64 * KIB, 128 * KIB),
    },
    long_share=0.8,
    faults=("drop",),
)
HUGE_PAGES = Focus(
    weight=4,
    protocols=("psm",),
    nic={"page_runs": lambda dice: dice.some((1, 512, 3, 32, 64, 16, 1024))},
    host={"expected_tid": (True,), "window": (256 * KIB, MIB, 4 * MIB)},
    packets=(500, 3000),
    long_share=1,
    faults=("drop",),
)
SLIVERS = Focus(
    weight=3,
    protocols=("psm",),
    nic={
        "page_runs": lambda dice: [1, dice.between(1, 3)],
        "expected_entries": (8,),
        "ecc_erratum": (True,),
        "header_suppression": (True,),
    },
    host={"expected_tid": (True,), "eager_limit": (1000,), "initial_tidflow_sequence": (0,)},
    packets=(32, 300),
    long_share=1,
    flood=(4, 12),
    flood_sizes=(32 * KIB, 128 * KIB - 1),
    rules=(
        {
            "do": ("flag",),
            "rhf": ("ECC",),
            "opcode": ("EXPTID",),
            "sequence": (0,),
            "attempt": (1,),
        },
    ),
    recv_offsets=(4060, 4095),
)
"""A window starts with a packet so short that the ECC erratum could hide its error."""

LYING_HEADERS = Focus(
    weight=3,
    protocols=("psm",),
    host={"expected_tid": (True,), "eager_limit": (1000,), "window": (32 * KIB, 128 * KIB)},
    packets=(200, 1000),
    long_share=1,
    rules=(
        {
            "do": ("corrupt",),
            "opcode": ("EXPTID",),
            "header_offset": (11, 32, 36, 40, 44, 44, 44, 48, 52),
            "xor": (1, 2, 3),
            "probability": (0.05, 0.15),
        },
        {"do": ("drop",), "opcode": ("EXPTID",), "probability": (0.05,)},
    ),
)
"""A damaged header names a neighbour of its own descriptor or sequence, which also exists."""

STALE_COPIES = Focus(
    weight=3,
    protocols=("psm",),
    needs_modelled_hfi=True,
    nic={"nodes_per_nic": (2,), "shared_context": (True,)},
    host={
        "expected_tid": (True,),
        "eager_limit": (1000,),
        "window": (16 * KIB, 64 * KIB),
        "one_window_per_peer": (True,),
    },
    packets=(100, 600),
    long_share=1,
    rules=(
        {
            "do": ("duplicate",),
            "opcode": ("EXPTID",),
            "by": ("10us", "20us", "50us"),
            "probability": (0.3,),
        },
    ),
)
"""A copy arrives when its TID has gone to a later window, on a context that suppresses nothing."""

DIVERSION = Focus(
    weight=6,
    protocols=("psm",),
    nic={"eager_buffers": (8,), "one_packet_per_buffer": (True,), "header_suppression": (True,)},
    host={"expected_tid": (True,), "eager_limit": (1000,), "cca": (True,)},
    timing={"host_receive": ("100ns", "1us", "3us")},
    long_share=0.8,
    faults=("mark", "flag", "duplicate"),
)
"""Marked expected packets go to an eager ring that is often full."""

PRESSURE = Focus(
    weight=10,
    nic={"header_queue_entries": (64,), "receive_queue_entries": (32,)},
    host={"flow_credits": (64, 1024), "eager_limit": (1000, 9000)},
    timing={"host_receive": ("100ns", "1us", "3us")},
    packets=(300, 2000),
    long_share=0.5,
    flood=(70, 300),
    faults=("stall",),
)
"""Floods of short messages fill the queues of a slow host, while other traffic goes on."""

REORDERING = Focus(
    weight=6,
    host={"send_engine": ("auto", "dma"), "unexpected_limit": (1, 2), "coalesce_acks": (True,)},
    timing={"host_receive": ("1us", "3us", "10us")},
    packets=(32, 200),
    faults=("delay", "duplicate"),
)
"""A slow host finds a gap, what fills it and copies of both in one poll."""

DAMAGE = Focus(weight=4, packets=(32, 400), faults=("corrupt", "flag"))
"""Several errors meet on one packet."""

CROWD = Focus(
    weight=0.6,
    protocols=("psm",),
    needs_modelled_hfi=True,
    nic={"nodes_per_nic": (8,), "shared_context": (True,), "header_queue_entries": (64,)},
    timing={"host_receive": ("3us", "10us")},
    nodes=16,
    packets=(200, 600),
)
"""So many nodes connect at once that their shared queue overflows."""

DEVICE_READS = Focus(
    weight=20,
    protocols=("rxr",),
    host={
        "device_reads": (True,),
        "max_medium_message": (0, 2000, 12000),
        "min_read_message": (0, 4000),
        "min_read_write": (0, 4000),
    },
    long_share=0.3,
)

_ALL = (
    NONE,
    LONG_RUN,
    MARATHON,
    WINDOWS,
    HUGE_PAGES,
    SLIVERS,
    LYING_HEADERS,
    STALE_COPIES,
    DIVERSION,
    PRESSURE,
    REORDERING,
    DAMAGE,
    CROWD,
    DEVICE_READS,
)


def draw_focus(dice: Dice, target: Target, simulated: bool) -> Focus:
    return dice.weighted(
        {
            focus: focus.weight
            for focus in _ALL
            if target.protocol in focus.protocols
            and (target.nic == "hfi" or not focus.needs_modelled_hfi)
            and (simulated or not (focus.nodes or focus is LONG_RUN))
        }
    )
