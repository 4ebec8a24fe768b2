"""Recovery times and goodput under loss: go-back-N arithmetic beside what the simulator does.

The arithmetic uses the rules of docs/spec/ and the timing keys, and no result of a run.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import hfisim as hs
from accuracy.published import USNIC_LATENCY_NS, default

US = 1e3
MS = 1e6
CLOCK_NS = 1.242


@dataclass(frozen=True)
class Check:
    kind: str
    """The row of the manual that it counts in. The checks of one kind have one tolerance."""
    name: str
    unit: str
    expected: float
    tolerance: float
    measure: Callable[[], float]


def _run(scenario: hs.Scenario, faults: Sequence[hs.Fault] = ()) -> hs.Result:
    result = hs.run(replace(scenario, faults=list(faults)))
    assert result.passed, result.failure
    return result


def _messages(size: int | str, count: int = 1) -> list[hs.Traffic]:
    return [hs.Message(src=0, dst=1, size=size, count=count)]


def _delay(unit_ns: float, scenario: hs.Scenario, *faults: hs.Fault) -> float:
    """How much later the faults make a run end."""
    return (_run(scenario, faults).time_ns - _run(scenario).time_ns) / unit_ns


def _probe_time_ms(packets: int, probe: int) -> float:
    """ERR-2 and ERR-3: when a block's probe of this number leaves."""
    waits = [160 * packets]
    while len(waits) < probe:
        waits.append(min(2 * waits[-1], 640))
    return sum(waits)


def _timeouts() -> list[Check]:
    def check(name: str, ms: float, scenario: hs.Scenario, *faults: hs.Fault) -> Check:
        return Check("Timeouts", name, "ms", ms, 0.001, partial(_delay, MS, scenario, *faults))

    def probes(opcode: str, lost: int) -> list[hs.Fault]:
        return [hs.Drop(opcode=opcode, src=0, nth=list(range(1, lost + 1)))] if lost else []

    packet = hs.Scenario(traffic=_messages(64)), hs.Drop(opcode="SHORT", nth=1)
    sixteen = hs.Scenario(nic=hs.Nic(mtu=8192), traffic=_messages("128KiB"))
    window = sixteen, hs.Drop(opcode="EXPTID", nth=16)
    rudp = hs.Scenario(protocol="rudp", traffic=_messages(64))
    return [
        *(
            check(
                f"PSM, a lone packet and {lost} of its probes lost",
                _probe_time_ms(1, lost + 1),
                *packet,
                *probes("ERR_CHK", lost),
            )
            for lost in range(4)
        ),
        *(
            check(
                f"PSM, the last of a window of 16 and {lost} of its probes lost",
                _probe_time_ms(16, lost + 1),
                *window,
                *probes("ERR_CHK_GEN", lost),
            )
            for lost in range(2)
        ),
        check("RUDP, a lone packet lost", 5, rudp, hs.Drop(opcode="LAST", nth=1)),
        check("RUDP, and 2 resends too", 5 + 10 + 20, rudp, hs.Drop(opcode="LAST", nth=[1, 2, 3])),
    ]


def _hfi_one_way_ns(link_latency: float, link_rate: float) -> float:
    """A bare header by PIO, from one host's first write until the other has handled it."""
    bits = 64 * 8
    host = bits / default("pio_copy_rate") + default("host_poll") + default("host_receive")
    bus = 2 * default("bus_latency") + bits / default("bus_rate")
    fabric = 2 * link_latency + default("switch_latency") + bits / link_rate
    return host + bus + fabric + default("receive_depth") * CLOCK_NS


def _nak_round_trips() -> list[Check]:
    """The first of two packets is lost. The second shows the gap, and the NAK fetches the first."""

    def psm(link_latency: float) -> float:
        timing = hs.Timing(link_latency=f"{link_latency}ns")
        scenario = hs.Scenario(timing=timing, traffic=_messages(8, count=2))
        (recovery,) = _run(scenario, [hs.Drop(opcode="TINY", nth=1)]).recovery
        assert recovery.recover_ns is not None
        return recovery.recover_ns / US

    kind = "A NAK's round trip"
    spacing = default("host_post") + default("host_send") + 64 * 8 / default("pio_copy_rate")
    rudp = hs.Scenario(protocol="rudp", traffic=_messages(8, count=2))
    return [
        *(
            Check(
                kind,
                f"PSM, a NAK's round trip over links of {latency:g} ns",
                "us",
                (spacing + 2 * _hfi_one_way_ns(latency, default("link_rate"))) / US,
                0.05,
                partial(psm, latency),
            )
            for latency in (default("link_latency"), 5000)
        ),
        Check(
            kind,
            "RUDP, a NAK's round trip",
            "us",
            # A batch of two has no hint (VIC-2), which costs the NIC a second read.
            2 * (USNIC_LATENCY_NS + default("bus_latency", "usnic")) / US,
            0.05,
            partial(_delay, US, rudp, hs.Drop(opcode="LAST", nth=1)),
        ),
    ]


# The link must set the pace for the arithmetic to hold, so PSM's is slowed to the usNIC's. Short
# timers let NAKs and timeouts both weigh in the result.
LINK_GBITS = 10
LINK_LATENCY_NS = 5000
TIMEOUT_NS = 200 * US
PACKETS = 20_000
LOSS_RATES = (0.001, 0.01, 0.05)
PSM_BYTES = 4096
RUDP_BYTES = 1438
RUDP_WINDOW = 32
SHORT_TIMERS = "Goodput at 0.1% to 5% loss, with short timeouts"


def _goodput(scenario: hs.Scenario, opcode: str, loss: float) -> float:
    result = _run(scenario, [hs.Drop(opcode=opcode, probability=loss)])
    return 1e3 * result.bytes_verified / result.time_ns


def _mean_ns(slot: float, loss: float, wasted: int, stalls: Sequence[float]) -> float:
    """For one packet. Its first loss wastes some slots. A gap draws one NAK, so each further loss
    of the same packet costs the next of the stalls."""
    further = sum(loss**nth * stall for nth, stall in enumerate(stalls, start=2))
    return slot * (1 + loss * wasted) + further


def _psm_goodput(
    engine: str,
    loss: float,
    timeout: float = TIMEOUT_NS,
    tolerance: float = 0.08,
    cca: bool = False,
    kind: str = SHORT_TIMERS,
) -> Check:
    slot = (PSM_BYTES + 64) * 8 / LINK_GBITS
    round_trip = 2 * _hfi_one_way_ns(LINK_LATENCY_NS, LINK_GBITS)
    # What the NIC already has cannot be called back: a PIO ring of 320 blocks, or GBN-9's requests.
    queued = 320 // (1 + PSM_BYTES // 64) if engine == "pio" else 8
    wasted = 2 + math.ceil(round_trip / slot) + queued
    # ERR-6: the first probe finds a wide gap, so its NAK has BECN. Unless it ignores that (CCA-1),
    # the sender pauses for 3/4 of the doubled timeout on average, and sends one packet (GBN-20).
    pause = 0.75 * 2 * timeout if cca else 0
    stalls = [timeout + pause, timeout, timeout]
    scenario = hs.Scenario(
        timing=hs.Timing(link_rate=f"{LINK_GBITS}Gb/s", link_latency=f"{LINK_LATENCY_NS}ns"),
        host=hs.Host(send_engine=engine, cca=cca, timer_scale=timeout / (160 * MS)),
        traffic=_messages(PSM_BYTES, PACKETS),
    )
    return Check(
        kind,
        f"PSM's {engine.upper()} flow, {100 * loss:g}% loss, timeout {timeout / MS:g} ms",
        "MB/s",
        1e3 * PSM_BYTES / _mean_ns(slot, loss, wasted, stalls),
        tolerance,
        partial(_goodput, scenario, "SHORT", loss),
    )


def _rudp_goodput(loss: float) -> Check:
    slot = (1500 + 24) * 8 / LINK_GBITS
    # The whole window is in the work queue. The timer runs while that drains, and then doubles.
    first_stall = TIMEOUT_NS - RUDP_WINDOW * slot + 2 * USNIC_LATENCY_NS
    stalls = [first_stall, 2 * TIMEOUT_NS, 4 * TIMEOUT_NS]
    scenario = hs.Scenario(
        protocol="rudp",
        host=hs.Host(window=RUDP_WINDOW, timer_scale=TIMEOUT_NS / (5 * MS)),
        traffic=_messages(RUDP_BYTES, PACKETS),
    )
    return Check(
        SHORT_TIMERS,
        f"RUDP, {100 * loss:g}% loss, timeout {TIMEOUT_NS / MS:g} ms",
        "MB/s",
        1e3 * RUDP_BYTES / _mean_ns(slot, loss, RUDP_WINDOW, stalls),
        0.08,
        partial(_goodput, scenario, "LAST", loss),
    )


def checks() -> list[Check]:
    defaults = "Goodput at 10% loss, with PSM's defaults"
    return [
        *_timeouts(),
        *_nak_round_trips(),
        *(_psm_goodput(engine, loss) for engine in ("pio", "dma") for loss in LOSS_RATES),
        # All of this run's time is in about 200 timeouts, a number that varies by 7%.
        _psm_goodput("pio", 0.1, timeout=160 * MS, tolerance=0.2, cca=True, kind=defaults),
        *(_rudp_goodput(loss) for loss in LOSS_RATES),
    ]
