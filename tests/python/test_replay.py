"""A run is a function of its scenario and seed, and leaves nothing behind."""

import gc
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import hfisim as hs


def test_equal_seeds_give_equal_runs_across_processes(cli):
    for elsewhere in reversed(cli.json("run", "all", "--seed", 11)["runs"]):
        here = hs.run(elsewhere["scenario"], seed=11)
        assert (here.digest, here.counters) == (elsewhere["digest"], elsewhere["counters"])


def test_the_digest_shows_a_change_of_seed_or_of_one_clock():
    scenario = hs.load("fabric/noisy-link")
    digests = {hs.run(scenario, seed=seed).digest for seed in range(1, 9)}
    scenario.timing.link_latency = "777ns"
    assert len(digests | {hs.run(scenario).digest}) == 9


def test_threads_take_turns():
    with ThreadPoolExecutor(4) as pool:
        digests = set(pool.map(lambda _: hs.run("fabric/noisy-link").digest, range(16)))
    assert digests == {hs.run("fabric/noisy-link").digest}


def resident_kib():
    gc.collect()
    return int(Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0])


def test_a_thousand_runs_do_not_grow_the_process():
    passing = hs.load("tid/lost-nak")
    abandoned = hs.load("tid/lost-nak")
    abandoned.faults = [hs.Corrupt(opcode="EXPTID", nth=2, undetected=True)]

    def run_pairs(pairs):
        for seed in range(pairs):
            assert hs.run(passing, seed=seed).passed
            assert not hs.run(abandoned, seed=seed).passed
        return resident_kib()

    warm = run_pairs(50)
    assert run_pairs(500) - warm < 512


def test_an_interrupt_ends_a_long_run_and_the_next_is_clean():
    before = hs.run("tid/lost-nak").digest
    endless = hs.Scenario(traffic=[hs.Message(src=0, dst=1, size="1MiB", count=10**9)])
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            hs.run(endless)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert hs.run("tid/lost-nak").digest == before
