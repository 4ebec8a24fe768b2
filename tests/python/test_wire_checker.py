"""The wire checker against the real stack: it never objects, and it times each recovery."""

import random

import pytest

import hfisim as hs

US = 1_000
MS = 1_000_000
SIZES = [0, 5, 100, 3001, 20_001, 40_003, 70_002, 200_003]


def stormy(seed):
    """Every kind of message and fault at once, through small queues."""
    pick = random.Random(seed)
    nodes = pick.choice([2, 2, 3])
    traffic = []
    for _ in range(pick.randint(2, 5)):
        src, dst = pick.sample(range(nodes), 2)
        traffic.append(
            hs.Message(
                src=src,
                dst=dst,
                size=pick.choice(SIZES),
                count=pick.randint(1, 12),
                recv_offset=pick.choice([0, 1, 1001, 4090]),
                sync=pick.random() < 0.2,
            )
        )
    busy = pick.choice(traffic)

    def some_time():
        return f"{int(10 ** pick.uniform(1, 5.7))}ns"

    def often():
        return pick.choice([0.01, 0.04, 0.12])

    def outage():
        node = pick.choice([busy.src, busy.dst])
        at = f"{pick.randint(0, 60)}us"
        return {"node": node, "at": at, "duration": some_time(), "optional": True}

    faults = [
        hs.Drop(probability=often()),
        hs.Drop(opcode=["ACK", "NAK", "ERR_CHK", "ERR_CHK_GEN"], probability=0.3),
        hs.Delay(by=some_time(), probability=often()),
        hs.Delay(by=some_time(), opcode=["ACK", "NAK", "ERR_CHK", "ERR_CHK_GEN"], probability=0.3),
        hs.Duplicate(probability=often()),
        hs.Duplicate(by=some_time(), probability=2 * often()),
        hs.Corrupt(probability=often()),
        hs.Corrupt(header_offset=pick.randrange(56), probability=often()),
        hs.Flag(rhf=pick.choice(["ECC", "LEN", "KHDRLEN"]), probability=often()),
        hs.Mark(probability=2 * often()),
        hs.Stall(unit=pick.choice(["host", "pio", "sdma", "receive"]), **outage()),
        hs.Stall(unit=pick.choice(["host", "pio", "sdma", "receive"]), **outage()),
        hs.LinkDown(**outage()),
    ]
    return hs.Scenario(
        seed=seed,
        watchdog="60s",
        traffic=traffic,
        faults=pick.sample(faults, pick.randint(3, 8)),
        nic=hs.Nic(
            mtu=pick.choice([1024, 4096]),
            header_queue_entries=64,
            eager_buffers=8,
            eager_buffer_size=pick.choice(["4KiB", "32KiB"]),
            page_runs=pick.choice([[16], [1, 3, 2], [64]]),
            extended_psn=pick.random() < 0.5,
            header_suppression=pick.random() < 0.8,
        ),
        host=hs.Host(
            timer_scale=pick.choice([1e-5, 1e-4, 1e-2]),
            retry_limit=1_000_000,
            initial_psn=pick.choice([0, 2**31 - 20]),
            initial_generation=pick.choice([0, 8189, 2**20 - 3]),
            initial_tidflow_sequence=pick.choice([0, 2040]),
            flow_credits=pick.choice([1, 4, 64]),
            window=pick.choice(["16KiB", "128KiB"]),
            send_engine=pick.choice(["auto", "auto", "pio", "dma"]),
            expected_tid=pick.random() < 0.8,
            coalesce_acks=pick.random() < 0.8,
            checksum=pick.random() < 0.2,
        ),
    )


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_accepts_the_stack_in_a_storm(first):
    for seed in range(first, first + 50):
        result = hs.run(stormy(seed))
        assert result.passed, (seed, result.failure)


def test_times_a_lost_packet_and_its_lost_nak():
    data, nak = hs.run("tid/lost-nak").recovery
    assert (data.fault, nak.fault) == (0, 1)
    # The next packet shows the gap. The window's 16 packets then wait 160 ms each for a probe.
    assert 0 < data.detect_ns < 20 * US
    assert nak.detect_ns == pytest.approx(16 * 160 * MS, abs=MS)
    assert 0 < nak.recover_ns - nak.detect_ns < 20 * US
    assert 0 < data.recover_ns - data.detect_ns - nak.recover_ns < 20 * US


def test_a_fault_that_needs_no_repair_has_no_times():
    traffic = [hs.Message(src=0, dst=1, size=100, count=10)]
    result = hs.run(hs.Scenario(traffic=traffic, faults=[hs.Duplicate(opcode="SHORT")]))
    assert result.passed
    assert result.recovery == []
