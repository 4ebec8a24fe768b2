"""PSM's settings on the timed model: congestion control, and that each key changes a run."""

import dataclasses

import pytest

import hfisim as hs

SENDERS = range(1, 9)


def passing(traffic, faults=(), **host):
    result = hs.run(hs.Scenario(traffic=traffic, faults=list(faults), host=hs.Host(**host)))
    assert result.passed, result.failure
    return result


@pytest.mark.parametrize("engine", ["pio", "dma"])
@pytest.mark.parametrize(("index", "share"), [(4, 1 / 2), (8, 1 / 3), (28, 1 / 8)])
def test_the_index_leaves_each_engine_its_share_of_the_link(engine, index, share):
    stream = [hs.Message(src=0, dst=1, size=61440, count=30)]
    result = passing(stream, send_engine=engine, ccti_min=index)
    assert result.bytes_verified * 8 / result.time_ns == pytest.approx(100 * share, rel=0.07)


def rate_to_a_bystander(at_us, cca):
    """Node 1's rate in Gb/s, for a burst that it sends `at_us` after an incast began.

    The burst goes to a second process on the incast's NIC, so it takes the same path.
    """
    incast = [
        hs.Message(src=2 * node, dst=0, size="32KiB", count=20, outstanding=4) for node in SENDERS
    ]
    burst = hs.Message(src=2, dst=1, size="32KiB", count=4, at=f"{at_us}us")
    scenario = hs.Scenario(
        traffic=[*incast, burst],
        nic=hs.Nic(nodes_per_nic=2),
        host=hs.Host(cca=cca, ccti_timer="100us"),
    )
    result = hs.run(scenario)
    assert result.passed, result.failure
    assert result.counters["node0.nic.SwFecnMarked"] > 0
    return 4 * 32768 * 8 / (result.time_ns - 1000 * at_us)


def test_an_incast_lowers_a_senders_rate_and_time_restores_it():
    soon, later = 1500, 20000
    full = rate_to_a_bystander(later, cca=False)
    assert rate_to_a_bystander(soon, cca=False) == pytest.approx(full, rel=0.02)
    assert rate_to_a_bystander(soon, cca=True) < 0.6 * full
    assert rate_to_a_bystander(later, cca=True) == pytest.approx(full, rel=0.02)


def test_in_the_bundled_incast_every_index_rises_and_returns_and_fewer_packets_are_marked():
    scenario = hs.load("cca/incast")
    on = hs.run(scenario).counters
    off = hs.run(dataclasses.replace(scenario, host=hs.Host(cca=False))).counters
    for node in SENDERS:
        host = f"node{node}.host."
        assert on[host + "ccti_lowered"] == on[host + "ccti_raised"] >= 20
        assert on[host + "paced_packets"] > 0
        assert off[host + "ccti_raised"] == off[host + "paced_packets"] == 0
    assert on["node0.nic.SwFecnMarked"] < 0.8 * off["node0.nic.SwFecnMarked"]


MIXED = [hs.Message(src=0, dst=1, size=size, count=3) for size in (60000, 5, 3000, 20000, 400000)]
TROUBLE = [
    hs.Drop(opcode="EXPTID", nth=3),
    hs.Mark(opcode="EAGER", nth=[1, 2, 3]),
    hs.Drop(opcode="ERR_CHK", nth=[1, 2, 3], optional=True),
]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("send_engine", "pio"),
        ("send_engine", "dma"),
        ("endpoint_mtu", 2048),
        ("tiny_limit", 4),
        ("pio_limit", 100),
        ("eager_limit", 30000),
        ("interleave_grants", True),
        ("one_window_per_peer", True),
        ("coalesce_acks", False),
        ("checksum", True),
        ("send_blocks", 2),
        ("send_descriptors", 1),
        ("tidflows", 2),
        ("dma_requests", 1),
        ("hold_limit", 1),
        ("ack_timeout", "1ms"),
        ("max_ack_timeout", "200ms"),
        ("ack_timeout_factor", 3),
        ("cca", False),
        ("cca_prescan", True),
        ("ccti_increase", 40),
        ("ccti_timer", "1ms"),
        ("ccti_limit", 4),
        ("initial_msgseq", 65535),
        ("initial_generation", 0xFFFFE),
        ("initial_tidflow_sequence", 2047),
        ("initial_reuse_count", 0xFFFFFFFF),
    ],
)
def test_each_key_changes_a_run_that_still_passes(key, value):
    base = {"tidflows": 4}
    changed = passing(MIXED, TROUBLE, **{**base, key: value})
    assert changed.digest != passing(MIXED, TROUBLE, **base).digest


def test_header_interval_sets_how_many_headers_of_a_pio_window_are_seen():
    window = [hs.Message(src=0, dst=1, size="128KiB")]
    result = passing(window, send_engine="pio", endpoint_mtu=4096, header_interval=4)
    assert result.counters["node1.nic.RxHdrSuppressed"] == 24


def test_the_tid_error_limit_fails_the_run_and_says_why():
    scenario = hs.load("rhf/tid-error")
    assert any("drops a packet with a TID error" in line for line in hs.run(scenario).story)
    failure = hs.run(dataclasses.replace(scenario, host=hs.Host(tid_error_limit=1))).failure
    assert failure.check == "tid_errors"
    assert "tid_error_limit" in failure.message


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('[host]\nack_timeout = "1s"', "max_ack_timeout"),
        ("[host]\nccti_min = 9\nccti_limit = 8", "ccti_limit"),
        ("[host]\ncca = false\ncca_prescan = true", "cca_prescan"),
        ("[nic]\nnodes_per_nic = 2\nshared_context = true\n[host]\ncca_prescan = true", "shared"),
        ('[nic]\nsdma = false\n[host]\nsend_engine = "dma"', "send_engine"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(settings, cause, cli):
    done = cli.run_text(f"{settings}\n[[traffic]]\nsrc = 0\ndst = 1\nsize = 1\n")
    assert done.returncode == 2
    assert cause in done.stderr
