"""The conformance suite of the optional interfaces, each on the protocols that offer it."""

import dataclasses

import pytest
from support import PROGRAM, PROTOCOLS, in_guest, message
from test_conformance import NICS, WEATHER, hurried

import hfisim as hs

SIZES = [0, 3, 900, 20000, 150001]
INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
REALS = ["float", "double", "long_double"]
ON_ANY = ["sum", "product", "lor", "land", "lxor", "read", "write", "cswap", "cswap_ne"]
ON_ORDERED = ["min", "max", "cswap_le", "cswap_lt", "cswap_ge", "cswap_gt"]
ON_BITS = ["bor", "band", "bxor", "mswap"]
BAD = ["key", "range", "permission"]


def between(kind, size, **keys):
    return kind(src=0, dst=1, size=size, **keys)


def atomics(datatypes, operations):
    return [
        between(hs.Atomic, 96, count=4, segments=2, datatype=datatype, atomic=op, fetch=n % 2 == 0)
        for datatype in datatypes
        for n, op in enumerate(operations)
    ]


TAGGED = "psm rxd rxr ch3"
# By name: who offers it, its traffic, and any fault that belongs to it.
CASES = {
    "wildcards": (TAGGED, [message(size, count=2, recv_tag="any") for size in SIZES]),
    "masks": (
        "psm rxd rxr",
        [message(s, tag=0x20 + n, recv_tag=0x20, recv_mask=0xF0) for n, s in enumerate(SIZES)]
        + [message(7, tag=0x30, recv_at="100ms")],
    ),
    "blocking": (
        " ".join(PROTOCOLS),
        [message(size, count=3, blocking=True, recv_size=150001) for size in SIZES],
    ),
    "synchronous": ("psm rxd ch3", [message(size, sync=True, recv_at="100ms") for size in SIZES]),
    "ready": ("ch3", [message(size, ready=True, at="100ms") for size in SIZES]),
    "buffered": ("rxd", [message(size, count=3, buffered=True) for size in SIZES]),
    "untagged": (
        "rxd rxr",
        [message(s, tagged=False, count=2, recv_at="100ms") for s in SIZES]
        + [message(5, recv_tag="any")],
    ),
    "remote data": ("rxd rxr", [message(size, count=2, remote_data=True) for size in SIZES]),
    "probe": (
        TAGGED,
        [
            message(size, count=3, probe=how, recv_at=at)
            for size in SIZES
            for how, at in (("peek", "0s"), ("claim", "0s"), ("claim", "100ms"))
        ],
    ),
    "probe any": (
        TAGGED,
        [
            message(
                s, src=n, dst=0, probe="claim", recv_src="any", recv_tag="any", recv_size=150001
            )
            for s in SIZES
            for n in (1, 2)
        ],
    ),
    "discard": ("rxd rxr", [message(s, count=2, probe="discard") for s in SIZES] + [message(9)]),
    "cancel receive": (
        TAGGED,
        [message(size, count=2, recv_cancel_at="0s", at="100ms") for size in SIZES],
    ),
    "cancel too late": (TAGGED, [message(50, count=20, recv_cancel_at="1s", status="ok")]),
    "cancel send": (
        "ch3",
        [message(9, tag=1, recv_at="1s")]
        + [message(size, tag=1, cancel_at="0s", recv_at="1s", recv_size=150001) for size in SIZES],
    ),
    "write": (
        "rxd rxr",
        [
            between(hs.Write, size, count=2, segments=n, remote_data=n == 3)
            for size in SIZES
            for n in (1, 3, 9)
        ],
    ),
    "read": (
        "rxd rxr",
        [between(hs.Read, size, count=2, segments=n) for size in SIZES for n in (1, 3, 9)]
        + [hs.Read(src=1, dst=0, size=20000, count=20)],
    ),
    "denied": (
        "rxd rxr",
        [
            between(kind, size, segments=3, bad_access=bad)
            for kind in (hs.Write, hs.Read)
            for size in SIZES
            for bad in BAD
        ]
        + [between(hs.Write, 100), message(100)],
    ),
    "atomics": (
        "rxr",
        atomics(INTEGERS, ON_ANY + ON_ORDERED + ON_BITS)
        + atomics(REALS, ON_ANY + ON_ORDERED)
        + atomics([f"{real}_complex" for real in REALS], ON_ANY),
    ),
    "denied atomics": (
        "rxr",
        [
            between(hs.Atomic, 32, segments=2, atomic=op, bad_access=bad)
            for op in ("sum", "read", "cswap")
            for bad in BAD
        ]
        + [between(hs.Atomic, 8, count=50)],
    ),
    "active": (
        "psm",
        [
            between(hs.ActiveMessage, size, count=3, arguments=n, reply=size % 2 == 1)
            for size in (0, 1, 8, 16, 17, 899)
            for n in (0, 1, 2, 3, 10)
        ],
    ),
    "communicators": (
        "ch3",
        [
            hs.Message(src=2, dst=1, size=20000 + n, tag=1, communicator=c, context=n)
            for c in (0, 1, 4095)
            for n in range(6)
        ],
    ),
    "revoke": (
        "ch3",
        [
            message(size, communicator=1, context=n, at="200ms", status="revoked")
            for n, size in enumerate(SIZES)
        ]
        + [message(20000, at="200ms"), message(9, communicator=1, tag=30, at="200ms")],
        hs.Revoke(node=1, communicator=1, at="100ms"),
    ),
}
OFFERED = [
    (protocol, case)
    for case, (protocols, *_) in CASES.items()
    for protocol in PROTOCOLS
    if protocol in protocols.split()
]


def scenario(protocol, nic, case):
    _, traffic, *faults = CASES[case]
    return hs.Scenario(
        protocol=protocol, nic=hs.Nic(kind=nic), traffic=traffic, faults=WEATHER + faults
    )


@pytest.mark.parametrize("backend", ["model", "udp"])
@pytest.mark.parametrize("nic", NICS)
@pytest.mark.parametrize(("protocol", "case"), OFFERED)
def test_works_in_bad_weather(protocol, case, nic, backend):
    run = hurried(scenario(protocol, nic, case), backend)
    for seed in range(4 if backend == "model" else 1):
        result = hs.run(run, backend, seed=seed)
        assert result.passed, (seed, result.failure)


@pytest.mark.parametrize(("protocol", "case"), OFFERED)
def test_on_the_rtl(protocol, case):
    result = hs.run(scenario(protocol, "hfi", case), "rtl")
    assert result.passed, result.failure


def test_on_verbs(tmp_path):
    short = [pair for pair in OFFERED if pair[1] in ("probe any", "denied atomics", "active")]
    short += [(protocol, "denied") for protocol in ("rxd", "rxr")]
    for protocol, case in short:
        run = scenario(protocol, "usnic", case)
        run.host.timer_scale = 0.1 if protocol == "psm" else None
        run.save(tmp_path / f"{protocol}, {case}.toml")
    runs = in_guest(PROGRAM, "run", ".", "--backend", "verbs", "--json", cwd=tmp_path)["runs"]
    assert [run["verdict"] for run in runs] == ["pass"] * len(short)


@pytest.mark.parametrize(
    ("protocol", "case"),
    [(p, case) for p in PROTOCOLS for case in CASES if (p, case) not in OFFERED],
)
def test_a_protocol_that_lacks_it_says_so(protocol, case):
    """If it does offer this, name it in that row of CASES."""
    with pytest.raises(hs.InputError, match=f"{protocol} has no "):
        hs.run(scenario(protocol, "hfi", case))


@pytest.mark.parametrize("backend", ["model", "udp"])
@pytest.mark.parametrize(
    ("protocol", "entry"),
    [(p, between(k, s)) for p in ("rxd", "rxr") for k in (hs.Write, hs.Read) for s in (8, 200000)]
    + [("rxr", between(hs.Atomic, 8, fetch=fetch)) for fetch in (False, True)]
    + [("psm", between(hs.ActiveMessage, 8, reply=True))],
    ids=lambda value: getattr(value, "op", value),
)
def test_a_dead_peer_fails_it_in_bounded_time(protocol, entry, backend):
    dead = hs.Scenario(
        protocol=protocol,
        traffic=[dataclasses.replace(entry, count=3, status="unreachable")],
        faults=[hs.Drop(src=1)],
    )
    if backend == "udp":
        dead.host = hs.Host(retry_limit=8, timer_scale=0.1)
    result = hs.run(dead, backend)
    assert result.passed, result.failure
    assert result.time_ns < 300e9


@pytest.mark.parametrize("fetch", [False, True])
@pytest.mark.parametrize("by", ["0us", "3us", "50ms"])
def test_an_atomic_takes_effect_once_when_every_packet_is_duplicated(fetch, by):
    traffic = [between(hs.Atomic, 16, count=200, fetch=fetch)]
    result = hs.run(hs.Scenario(protocol="rxr", traffic=traffic, faults=[hs.Duplicate(by=by)]))
    assert result.passed, result.failure
    assert result.faults[0].fired >= 200


@pytest.mark.parametrize(
    ("protocol", "entry", "cause"),
    [
        ("rxd", between(hs.Write, 1, tag=3), r"tag: it is for messages that are matched"),
        ("rxd", between(hs.Read, 1, remote_data=True), "it is for messages and writes"),
        ("rxd", between(hs.Write, 1, status="denied"), "needs a write, read or atomic with bad_a"),
        ("rxd", between(hs.Write, 1, status="ok", bad_access="key"), "cannot be"),
        ("rxd", message(1, tagged=False, tag=1), "it needs a tagged message"),
        ("rxr", between(hs.Atomic, 12), "elements of 8 bytes"),
        ("rxr", between(hs.Atomic, 8, datatype="double", atomic="bor"), "integer datatype"),
        ("rxr", between(hs.Atomic, 8, datatype="float_complex", atomic="min"), "no order"),
        ("rxr", between(hs.Atomic, "1MiB"), r"at most \d+ bytes on this link"),
        ("psm", between(hs.ActiveMessage, "1MiB"), r"at most \d+ bytes on this link"),
        ("psm", message(1, status="cancelled"), "needs cancel_at or recv_cancel_at"),
        ("psm", message(1, recv_at="2us", recv_cancel_at="1us"), "before `recv_at`"),
        ("ch3", message(1, tag=1 << 28), "no tag above 268435455"),
        ("ch3", message(1, sync=True, ready=True), "only one of"),
        ("ch3", message(1, count=65, cancel_at="1us"), "raise `outstanding`"),
    ],
    ids=lambda value: getattr(value, "op", value),
)
def test_an_entry_that_makes_no_sense_is_refused(protocol, entry, cause):
    with pytest.raises(hs.InputError, match=cause):
        hs.run(hs.Scenario(protocol=protocol, traffic=[entry]))


def test_a_cancel_that_comes_too_late_fails_the_run_unless_that_is_expected():
    result = hs.run(hs.Scenario(traffic=[message(1, recv_cancel_at="1s")]))
    assert "ended as ok, but cancelled was expected" in result.failure.message


def test_a_blocking_send_holds_up_the_other_sends_of_its_node():
    def time_ns(blocking):
        traffic = [
            message(1, sync=True, recv_at="1ms", blocking=blocking),
            message("32MiB", dst=2),
        ]
        return hs.run(hs.Scenario(traffic=traffic)).time_ns

    assert time_ns(True) - time_ns(False) > 0.9e6


def test_a_node_can_have_settings_of_its_own(cli, tmp_path):
    text = """
        [nic]
        mtu = 8192
        [node1.nic]
        mtu = 1024
        [node2.host]
        expected_tid = false
        [[traffic]]
        src = 0
        dst = 1
        size = "1MiB"
        [[traffic]]
        src = 0
        dst = 2
        size = "1MiB"
        [expect]
        node1.nic.RxPkt = { min = 1024 }
        node2.nic.RxPkt = { max = 200 }
        node1.host.tid_windows_recv = 8
        node2.host.tid_windows_recv = 0
    """
    for backend in ("model", "udp"):
        done = cli.run_text(text, "--backend", backend)
        assert done.returncode == 0, done.stdout
    loaded = hs.load(tmp_path / "mine.toml")
    assert loaded.per_node[1] == hs.NodeSettings(nic=hs.Nic(mtu=1024))
    loaded.save(tmp_path / "copy.toml")
    assert hs.load(tmp_path / "copy.toml") == loaded


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[node2.host]\nwindow = 4096", "node2: the scenario has nodes 0 to 1"),
        ("[node1.host]\nwindw = 4096", 'node1.host.windw: unknown key; did you mean "window"'),
        ("[node1.host]\ninitial_psn = 1", "all nodes must agree on it"),
        ("[node1.timing]\npost = 1", "node1.timing: unknown key"),
        ("[node01.host]\nwindow = 4096", "node01: unknown table"),
        ("[nic]\nnodes_per_nic = 2\n[node1.nic]\nmtu = 1024", "shares the NIC of node 0"),
    ],
)
def test_settings_that_cannot_apply_to_a_node_are_refused(cli, text, cause):
    done = cli.run_text(f"{text}\n[[traffic]]\nsrc = 0\ndst = 1\nsize = 1")
    assert done.returncode == 2
    assert cause in done.stderr
