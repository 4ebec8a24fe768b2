"""What every Endpoint must do, on every device. A stack joins by being registered.

The engine's checkers judge each run: bytes, guards, lengths, statuses, matching order, and that
every buffer, descriptor and credit comes back.
"""

import dataclasses
import re

import pytest
from support import PROGRAM, PROTOCOLS, ROOT, in_guest, message

import hfisim as hs

NICS = ["hfi", "usnic"]

WEATHER = [
    hs.Drop(probability=0.05),
    hs.Duplicate(probability=0.05),
    hs.Delay(probability=0.05, by="30us"),
    hs.Corrupt(probability=0.05),
]
SIZES = [0, 1, 8, 9, 929, 930, 1438, 1439, 10220, 10241, 64001, 300003]


CASES = {
    "sizes": [message(size, recv_offset=size % 4) for size in SIZES],
    "many in order": [message(100, count=600)],
    "both ways at once": [message(40000, count=6), message(40000, src=1, dst=0, count=6)],
    "pingpong": [hs.PingPong(src=0, dst=1, size=3000, count=20)],
    "late receives": [message(size, count=2, recv_at="150ms") for size in (0, 2000, 70000)],
    "scattered": [message(size, segments=n) for size in (5, 3000, 90000) for n in (2, 8, 50)],
    "truncated": [
        message(size, recv_size=room) for size in (2, 5000, 90000) for room in (0, 1, size - 1)
    ],
    "roomy buffers": [message(size, count=4, recv_size=100000) for size in (0, 7, 70001)],
    "any sender": [message(20000, src=src, dst=0, count=4, recv_src="any") for src in (1, 2, 3)],
    "all to all": [
        message(9000, src=src, dst=dst, count=2)
        for src in range(4)
        for dst in range(4)
        if src != dst
    ],
}
SHORT = ["both ways at once", "truncated", "any sender"]


def scenario(protocol, nic, case, **keys):
    return hs.Scenario(
        protocol=protocol, nic=hs.Nic(kind=nic), traffic=CASES[case], faults=WEATHER, **keys
    )


def hurried(base, backend):
    """On real ports the timeouts pass in wall time."""
    if backend in ("model", "rtl") or base.protocol != "psm":
        return base
    return dataclasses.replace(base, host=hs.Host(timer_scale=0.01), watchdog="30s")


everywhere = pytest.mark.parametrize(
    ("protocol", "nic", "backend"),
    [(p, nic, backend) for p in PROTOCOLS for nic in NICS for backend in ("model", "udp")],
)


@everywhere
@pytest.mark.parametrize("case", CASES)
def test_traffic_arrives_in_bad_weather(protocol, nic, backend, case):
    for seed in range(5 if backend == "model" else 1):
        result = hs.run(hurried(scenario(protocol, nic, case), backend), backend, seed=seed)
        assert result.passed, (seed, result.failure)
        assert sum(fault.fired for fault in result.faults) > 0


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("case", SHORT)
def test_on_the_rtl(protocol, case):
    result = hs.run(scenario(protocol, "hfi", case), "rtl")
    assert result.passed, result.failure


def test_on_verbs(tmp_path):
    for protocol in PROTOCOLS:
        for nic in NICS:
            for case in SHORT:
                run = scenario(protocol, nic, case)
                run.host.timer_scale = 0.1 if protocol == "psm" else None
                run.save(tmp_path / f"{protocol} on {nic}, {case}.toml")
    runs = in_guest(PROGRAM, "run", ".", "--backend", "verbs", "--json", cwd=tmp_path)["runs"]
    verdicts = [run["verdict"] for run in runs]
    assert verdicts == ["pass"] * len(PROTOCOLS) * len(NICS) * len(SHORT)


@everywhere
@pytest.mark.parametrize("size", [1000, 200000])
def test_a_dead_peer_fails_its_sends_in_bounded_time_and_spares_the_living(
    protocol, nic, backend, size
):
    dead = hs.Scenario(
        protocol=protocol,
        nic=hs.Nic(kind=nic),
        traffic=[message(size, count=3, status="unreachable"), message(size, dst=2, count=3)],
        faults=[hs.Drop(dst=1)],
    )
    if backend != "model":
        dead.host = hs.Host(retry_limit=8, timer_scale=0.1)
    result = hs.run(dead, backend)
    assert result.passed, result.failure
    assert result.counters["node0.host.unreachable_peers"] == 1
    assert result.time_ns < 300e9


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("nic", NICS)
@pytest.mark.parametrize("recv_at", ["0us", "1s"])
def test_a_peer_that_dies_at_any_stage_of_a_send_fails_it(protocol, nic, recv_at):
    for microseconds in (1, 2, 3, 4, 6, 10, 20, 50):
        dying = hs.Scenario(
            protocol=protocol,
            nic=hs.Nic(kind=nic),
            traffic=[message("1MiB", recv_at=recv_at, status="unreachable")],
            faults=[hs.Drop(src=1, after=f"{microseconds}us")],
        )
        result = hs.run(dying)
        assert result.passed, (microseconds, result.failure)
        assert result.time_ns < 300e9


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_living_peer_may_post_its_receive_long_after_the_retry_limit(protocol):
    traffic = [message("1MiB", recv_at="500s"), message(1000, dst=2, status="unreachable")]
    result = hs.run(hs.Scenario(protocol=protocol, traffic=traffic, faults=[hs.Drop(dst=2)]))
    assert result.passed, result.failure


@everywhere
@pytest.mark.parametrize(
    "fault",
    [
        hs.LinkDown(node=1, duration="100ms"),
        hs.LinkDown(node=0, duration="100ms"),
        hs.Stall(node=1, unit="host", duration="100ms"),
        hs.Stall(node=1, unit="receive", duration="100ms"),
    ],
    ids=lambda fault: f"{fault.do} {getattr(fault, 'unit', fault.node)}",
)
def test_an_outage_holds_traffic_up_and_no_more(protocol, nic, backend, fault):
    outage = hs.Scenario(
        protocol=protocol, nic=hs.Nic(kind=nic), traffic=[message(100000, count=3)], faults=[fault]
    )
    result = hs.run(outage, backend)
    assert result.passed, result.failure
    assert result.time_ns >= 100e6


@everywhere
def test_undetected_corruption_is_caught_by_the_scoreboard(protocol, nic, backend):
    result = hs.run(
        hs.Scenario(
            protocol=protocol,
            nic=hs.Nic(kind=nic),
            traffic=[message(1000)],
            faults=[hs.Corrupt(offset=999, undetected=True)],
        ),
        backend,
    )
    assert result.failure.check == "data"
    assert "byte 999 of 1000" in result.failure.message


@everywhere
@pytest.mark.parametrize("raw", [False, True])
def test_junk_of_any_length_harms_nothing(protocol, nic, backend, raw):
    junk = [hs.Inject(dst=1, hex="a5" * n, raw=raw) for n in (1, 19, 20, 46, 60, 1400, 16000)]
    result = hs.run(
        hs.Scenario(protocol=protocol, nic=hs.Nic(kind=nic), traffic=[message(5000)], faults=junk),
        backend,
    )
    assert result.passed, result.failure


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("nic", NICS)
def test_a_seed_replays_with_or_without_tracing(protocol, nic, tmp_path):
    noisy = scenario(protocol, nic, "both ways at once")
    digest = hs.run(noisy).digest
    assert hs.run(noisy, seed=2).digest != digest
    assert hs.run(noisy, trace=tmp_path).digest == digest


@pytest.mark.parametrize("protocol", ["rudp", "rxd", "rxr"])
def test_the_specification_lists_exactly_the_counters(protocol):
    counters = hs.run(hs.Scenario(protocol=protocol, traffic=[message(1)])).counters
    table = (ROOT / f"docs/spec/{protocol}.md").read_text().split("## Counters")[1]
    listed = set(
        re.findall(r"`([a-z_]+)`", "".join(re.findall(r"^\|(.*?)\|", table, re.MULTILINE)))
    )
    prefix = "node0.host."
    assert listed == {name.removeprefix(prefix) for name in counters if name.startswith(prefix)}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"traffic": [message(1, tag=5)]}, "rudp has no tags"),
        ({"traffic": [message(1, recv_tag="any")]}, "rudp has no tags"),
        ({"traffic": [message(1, sync=True)]}, "rudp has no synchronous send"),
        ({"faults": [hs.Drop(opcode="EXPTID")]}, '"EXPTID": unknown name'),
        ({"faults": [hs.Drop(generation=0)]}, "generation: unknown key"),
        ({"faults": [hs.Mark()]}, "mark needs an HFI"),
        ({"faults": [hs.Flag(rhf="ECC")]}, "flag needs an HFI"),
        ({"faults": [hs.Stall(node=0, unit="pio", duration="1us")]}, "pio needs an HFI"),
        ({"host": hs.Host(initial_psn=1)}, "initial_psn: unknown key"),
        ({"nic": hs.Nic(eager_buffers=8)}, "eager_buffers: unknown key"),
        ({"expect": {"node0.nic.RxTidFLSMs": 0}}, "no such counter"),
    ],
)
def test_what_a_protocol_or_nic_lacks_is_refused_before_time_starts(keys, cause):
    with pytest.raises(hs.InputError, match=cause):
        hs.run(hs.Scenario(protocol="rudp", **({"traffic": [message(1)]} | keys)))
