"""Bytes arrive intact, whatever the size, the alignment and the weather."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hfisim as hs

MIB = 1 << 20
# TINY; one PIO packet; one SDMA packet; PIO or SDMA; eager or rendezvous; one and two windows.
THRESHOLDS = [8, 10176, 10240, 16384, 64000, 131072, 262144]
SIZES = [0, 1, *(size + step for size in THRESHOLDS for step in (-1, 0, 1)), 4 * MIB + 3]


def bad_weather(probability):
    return [
        hs.Drop(probability=probability),
        hs.Duplicate(probability=probability),
        hs.Delay(probability=probability, by="10us"),
        hs.Corrupt(probability=probability),
    ]


@pytest.mark.parametrize("alignment", range(4))
@pytest.mark.parametrize("size", SIZES)
def test_size_arrives_intact_under_every_fault_at_once(size, alignment):
    count = max(2, min(200, 2 * MIB // max(size, 1)))
    scenario = hs.Scenario(
        traffic=[hs.Message(src=0, dst=1, size=size, count=count, recv_offset=alignment)],
        faults=bad_weather(0.05),
    )
    result = hs.run(scenario, seed=size + alignment)
    assert result.passed, result.failure
    assert result.bytes_verified == size * count
    assert all(fault.fired for fault in result.faults)


sizes = st.builds(lambda size, step: size + step, st.sampled_from(THRESHOLDS), st.integers(-8, 8))
times = st.sampled_from(["0us", "3us", "100us", "1s"])


@st.composite
def entries(draw):
    src, dst = draw(st.permutations(range(3)))[:2]
    return draw(st.sampled_from([hs.Message, hs.PingPong]))(
        src=src,
        dst=dst,
        size=draw(sizes),
        recv_size=draw(st.none() | sizes),
        count=draw(st.integers(1, 4)),
        outstanding=draw(st.integers(1, 4)),
        at=draw(times),
        recv_at=draw(times),
        recv_offset=draw(st.integers(0, 4095)),
        segments=draw(st.sampled_from([1, 1, 3])),
        sync=draw(st.booleans()),
    )


nics = st.builds(
    hs.Nic,
    mtu=st.sampled_from([256, 2048, 4096, 10240]),
    nodes_per_nic=st.integers(1, 3),
    header_queue_entries=st.sampled_from([64, 2048]),
    header_queue_mode=st.sampled_from(["sequence", "tail"]),
    header_entry_size=st.sampled_from([64, 128]),
    eager_buffers=st.sampled_from([8, 32]),
    eager_buffer_size=st.sampled_from(["16KiB", "256KiB"]),
    one_packet_per_buffer=st.booleans(),
    expected_entries=st.sampled_from([8, 2048]),
    page_runs=st.lists(st.sampled_from([1, 2, 3, 16, 64]), min_size=1, max_size=3),
    pio_credits=st.sampled_from([16, 320]),
    sdma=st.booleans(),
    sdma_ring_entries=st.sampled_from([2, 128]),
    extended_psn=st.booleans(),
    header_suppression=st.booleans(),
)
hosts = st.builds(
    hs.Host,
    initial_psn=st.sampled_from([0, 2**24 - 3]),
    window=st.sampled_from(["8KiB", "128KiB", "4MiB"]),
    expected_tid=st.booleans(),
    flow_credits=st.sampled_from([1, 4, 64]),
)
extra_faults = st.lists(
    st.sampled_from(
        [
            hs.Mark(probability=0.2),
            hs.Truncate(probability=0.03, to=8),
            hs.Duplicate(probability=0.05, by="1ms"),
            hs.Delay(probability=0.02, by="300ms"),
            hs.Corrupt(probability=0.03, header_offset=3),
            hs.Corrupt(probability=0.03, header_offset=44),
            hs.Flag(probability=0.03, rhf=["ECC", "DC"]),
            hs.Flag(probability=0.03, rhf="KHDRLEN"),
            hs.Drop(probability=0.3, opcode=["CONNECT_REPLY", "DISCONNECT_REPLY"]),
            hs.LinkDown(node=1, at="5us", duration="2s", optional=True),
            *(
                hs.Stall(node=1, unit=unit, at="4us", duration="1ms", optional=True)
                for unit in ("host", "pio", "sdma", "receive")
            ),
        ]
    ),
    max_size=4,
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(entries(), min_size=1, max_size=4), nics, hosts, extra_faults, st.integers(0, 999))
def test_any_mix_of_settings_traffic_and_faults_passes(traffic, nic, host, faults, seed):
    scenario = hs.Scenario(
        nodes=3, seed=seed, nic=nic, host=host, traffic=traffic, faults=bad_weather(0.03) + faults
    )
    result = hs.run(scenario)
    assert result.passed, result.failure


@pytest.mark.parametrize("size", [8, 5000, 40000, 300000])
def test_a_long_stream_never_outruns_its_reused_receive_buffers(size):
    count = 5000 if size < 10000 else 400
    result = hs.run(hs.Scenario(traffic=[hs.Message(src=0, dst=1, size=size, count=count)]))
    assert result.passed, result.failure
    assert result.counters["node1.host.rx_user_num"] == count


def test_a_restart_waits_for_an_unexpected_message_to_be_received():
    late = hs.Scenario(
        protocol="rxr",
        traffic=[hs.Message(src=0, dst=1, size=17, recv_at="2s")],
        faults=[hs.Restart(node=1, at="100us")],
    )
    result = hs.run(late)
    assert result.passed, result.failure
