"""A run is a function of its scenario and seed, and leaves nothing behind."""

import json
import os
import signal
import subprocess
import sys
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


def test_a_thousand_runs_do_not_grow_the_process():
    # In a process of its own, since earlier tests leave untouched pages in this one's heap.
    probe = [sys.executable, Path(__file__).with_name("memory_probe.py")]
    # Python's own allocator would hide its small objects, and add a table of 128 KiB whenever its
    # next arena happens to lie in a new region of the address space.
    counted = os.environ | {"PYTHONMALLOC": "malloc"}
    growth = json.loads(subprocess.run(probe, env=counted, check=True, capture_output=True).stdout)
    assert growth["heap_bytes"] < 8 * 1000
    assert growth["resident_kib"] < 512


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
