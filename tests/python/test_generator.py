"""Random scenarios, and the constraints on them."""

import functools
import hashlib
import json
import os
import pickle
import re
import subprocess
import sys
from collections import Counter

import pytest
from support import PROTOCOLS, ROOT

import hfisim as hs
from hfisim import _native
from hfisim._generate import Constraints, generate, load_constraints
from hfisim._generate.dice import Dice
from hfisim._generate.targets import FAULTS, OPERATIONS, TARGETS, WIRE_FAULTS
from hfisim._scenario import from_table

ANYTHING = Constraints()


@functools.cache
def sample(constraints=ANYTHING, backend="model", seeds=300):
    return [generate(seed, constraints, backend) for seed in range(seeds)]


def rules_of(tables):
    return [rule for table in tables for rule in table.get("fault", [])]


def entries_of(tables):
    return [entry for table in tables for entry in table["traffic"]]


def run(table, backend="model"):
    return hs.run(from_table(json.loads(json.dumps(table)), "generated"), backend)


@functools.cache
def results():
    return [run(table) for table in sample()]


@pytest.fixture
def written(tmp_path):
    def load(text, encoding="utf-8"):
        path = tmp_path / "limits.toml"
        path.write_bytes(text.encode(encoding))
        return load_constraints(path)

    return load


def test_the_dice_roll_as_on_every_other_python():
    # random.Random(1).random() gives 0.134..., 0.847..., 0.763..., 0.255... and 0.495...
    dice = Dice(1)
    assert dice.between(0, 999) == 134
    assert dice.pick("abcdefghij") == "i"
    assert dice.weighted({"rare": 1, "usual": 3}) == "usual"
    assert dice.spread(1, 255) == 5


def test_another_process_with_another_hash_order_makes_the_same_scenarios():
    program = (
        "import hashlib, json; from hfisim._generate import *;"
        "tables = [generate(seed, Constraints()) for seed in reversed(range(300))][::-1];"
        "print(hashlib.sha256(json.dumps(tables).encode()).hexdigest())"
    )
    environment = os.environ | {"PYTHONHASHSEED": "12345"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.strip() == hashlib.sha256(json.dumps(sample()).encode()).hexdigest()


def test_changing_a_table_changes_no_later_one():
    def empty(value):
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                empty(item)
            value.clear()

    before = json.dumps(sample())
    for seed in range(300):
        empty(generate(seed, ANYTHING))
    assert json.dumps([generate(seed, ANYTHING) for seed in range(300)]) == before


def test_every_scenario_is_valid():
    for table in [*sample(seeds=3000), generate(2**64 - 1, ANYTHING)]:
        _native.validate(table)


def test_every_protocol_has_a_profile():
    assert list(ANYTHING.protocols) == PROTOCOLS, "add it to hfisim/_generate/profiles.py"


def test_each_target_offers_what_the_manual_says():
    """Written out, since the generator learns it from the engine."""
    own = {
        "psm": {"active"},
        "rudp": set(),
        "rxd": {"write", "read"},
        "rxr": {"write", "read", "atomic", "restart"},
        "ch3": {"revoke"},
    }
    common = {"message", "pingpong", "drop", "delay", "duplicate", "corrupt", "truncate", "hold"}
    common |= {"stall", "link_down"}
    of_an_hfi = {"mark", "flag", "reset"}
    known = common.union(of_an_hfi, *own.values())
    for target in (it for it in TARGETS if it.protocol in own):
        has_hfi = target.nic == "hfi" or target.protocol == "psm"
        wanted = common | own[target.protocol] | (of_an_hfi if has_hfi else set())
        assert {*target.operations, *target.faults} & known == wanted, target


def test_scenarios_pass():
    assert [(it.seed, it.failure) for it in results() if not it.passed] == []


def test_faults_fire_in_most_seeds_and_most_rules_do():
    hit = [any(fault.fired for fault in result.faults) for result in results()]
    assert sum(hit) > 0.9 * len(hit)
    faults = [fault for result in results() for fault in result.faults]
    made = Counter(fault.do for fault in faults)
    fired = Counter(fault.do for fault in faults if fault.fired)
    assert {kind for kind in FAULTS if fired[kind] > 0.4 * made[kind]} == set(FAULTS)


def test_a_saved_scenario_replays(tmp_path):
    for seed in range(20):
        table = generate(seed, ANYTHING)
        direct = _native.run(table, {"backend": "model"})
        from_table(table, "generated").save(tmp_path / "seed.toml")
        assert hs.run(tmp_path / "seed.toml").digest == direct["digest"]


def test_every_rule_stops_and_none_may_rightly_fail():
    for rule in rules_of(sample(seeds=3000)):
        assert rule["do"] in FAULTS
        assert "undetected" not in rule
        assert rule["do"] not in WIRE_FAULTS or "nth" in rule or "until" in rule


def test_every_protocol_meets_each_of_its_operations_and_faults_on_both_nics():
    for target in TARGETS:
        tables = [
            table
            for table in sample(seeds=3000)
            if (table["protocol"], table["nic"]["kind"]) == (target.protocol, target.nic)
        ]
        assert {entry["op"] for entry in entries_of(tables)} == set(target.operations)
        assert {rule["do"] for rule in rules_of(tables)} == set(target.faults)


def test_every_declared_key_is_varied_or_left_out_on_purpose():
    tables = sample(seeds=3000)
    left_out = {"tid_error_limit", "unexpected_budget", "rnr_limit"}
    for group in _native.schema():
        if group["kind"] in ("traffic", "operation"):
            used = entries_of(tables)
        elif group["kind"] == "host" and group["variant"]:
            used = [it.get("host", {}) for it in tables if it["protocol"] == group["variant"]]
        elif group["kind"] in ("nic", "host", "switch", "timing"):
            used = [table.get(group["kind"], {}) for table in tables]
        else:
            continue
        unvaried = {key["name"] for key in group["keys"]} - set().union(*used)
        assert unvaried <= left_out, "give it values in hfisim/_generate/profiles.py or knobs.py"


def test_seeds_use_different_subsets_of_the_faults():
    subsets = {frozenset(rule["do"] for rule in rules_of([table])) for table in sample()}
    assert len(subsets) > 100


def test_scenarios_for_the_rtl_run_on_it():
    assert {table["nic"]["kind"] for table in sample(backend="rtl")} == {"hfi"}
    assert all(run(table, "rtl").passed for table in sample(backend="rtl")[:20])


def test_scenarios_for_a_real_port_run_on_one():
    tables = sample(backend="udp")
    assert not any("timing" in table or "switch" in table for table in tables)
    assert [run(table, "udp").failure for table in tables[:6]] == [None] * 6


def test_the_manuals_constraints_are_obeyed(written):
    manual = (ROOT / "docs" / "regression.md").read_text()
    tables = sample(
        written(re.search(r"```toml constraints\n(.*?)```", manual, re.DOTALL)[1]), seeds=150
    )
    assert {table["protocol"] for table in tables} == {"psm"}
    assert {table["nodes"] for table in tables} == {2, 3, 4}
    assert all(64 << 10 <= entry["size"] <= 1 << 20 for entry in entries_of(tables))
    assert {rule["do"] for rule in rules_of(tables)} == {"drop", "corrupt", "flag"}
    assert {table["nic"]["mtu"] for table in tables} == {"4KiB", "8KiB"}
    for table in tables:
        for own in [table, *(table.get(f"node{node}", {}) for node in range(4))]:
            assert own.get("nic", {}).get("header_suppression", True)
            assert own.get("host", {}).get("tidflows", 2) == 2
    assert all(run(table).passed for table in tables[:15])


@pytest.mark.parametrize(
    "text",
    [
        *(f'operations = "{operation}"' for operation in OPERATIONS),
        *(f'faults = "{kind}"' for kind in ("hold", "reset", "revoke", "restart")),
        "faults = []",
        "size = 0",
        "size = 7",
        "size = { min = 32, max = 33 }",
        "nodes = 20",
        'nics = "hfi"\n[nic]\neager_buffer_size = "4KiB"',
        "[nic]\npage_runs = [1, 2]",
        "[nic]\npage_runs = [[1], [2, 3]]",
        'nics = "hfi"\n[nic]\nshared_context = true\nnodes_per_nic = 8',
        '[host]\nsend_engine = "DMA"\ncca_prescan = true',
        '[host]\ntimer_scale = "10%"\nretry_limit = 1000',
        '[host]\nmax_ack_timeout = "200us"\nretry_limit = 100000',
        "[host]\ntimer_scale = 100",
    ],
)
def test_narrow_constraints_still_give_scenarios_that_pass(written, text):
    constraints = written(text)
    tables = sample(constraints, seeds=60)
    for table in tables:
        _native.validate(table)
    least, most = constraints.size
    assert all(least <= entry["size"] <= most for entry in entries_of(tables))
    assert {entry["op"] for entry in entries_of(tables)} <= set(constraints.operations)
    assert {rule["do"] for rule in rules_of(tables)} <= set(constraints.faults)
    assert [run(table).failure for table in tables[:6]] == [None] * 6


def test_constraints_survive_json_and_pickle(written):
    constraints = written('size = "1KiB"\n[nic]\npage_runs = [1, 2]\nmtu = [1024, "4KiB"]')
    assert Constraints.from_data(json.loads(json.dumps(constraints.to_data()))) == constraints
    assert pickle.loads(pickle.dumps(constraints)) == constraints
    assert Constraints.from_data(ANYTHING.to_data()) == ANYTHING == written("")


def test_a_file_as_people_type_it_equals_a_clean_one(written):
    typed = 'protocols = [" RxD", "PSM", "psm"]\r\nsize = { max = "1.5 kB" }\r\n'
    clean = 'protocols = ["psm", "rxd"]\nsize = { min = 0, max = 1500 }\n'
    assert written(typed, "utf-8-sig") == written(clean)


def test_protocols_are_narrowed_within_the_file(written):
    constraints = written('protocols = ["psm", "ch3"]')
    assert {it["protocol"] for it in sample(constraints.narrowed(["CH3"]), seeds=20)} == {"ch3"}
    with pytest.raises(hs.InputError, match="--protocol rxd: the constraints allow only psm, ch3"):
        constraints.narrowed(["rxd"])
    with pytest.raises(hs.InputError, match='--protocol psn: unknown name; did you mean "psm"'):
        constraints.narrowed(["psn"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 2\nlater = 1", "limits.toml: format = 2: .* needs a newer one"),
        ("protocols = [", "limits.toml: not valid TOML"),
        ('protocol = "psm"', 'protocol: unknown key; did you mean "protocols"'),
        ('faults = ["dorp"]', 'faults = "dorp": unknown name; did you mean "drop"'),
        ('faults = ["inject"]', "never generated"),
        ("protocols = []", "give at least one"),
        ("nics = [1]", "nics: expected a list of names"),
        ("nodes = 1", "nodes: expected 2 to 64"),
        ('nodes = "4B"', "nodes.*with no unit"),
        ('nodes = { max = "4 bytes" }', "nodes.max.*with no unit"),
        ('format = "1B"', "format.*with no unit"),
        ("nodes = [2, 4]", "nodes: expected one value, or a range"),
        ("nodes = { min = 5, max = 4 }", "min is above max"),
        ("nodes = { least = 5 }", "nodes.least: unknown key"),
        ('size = "64K"', "size.*64K"),
        ('size = { max = "1GiB" }', "size.max: expected 0 to 64MiB"),
        ("nic = 3", r"write \[nic\]"),
        ("[nic]\nmut = 4096", 'nic.mut: unknown key; did you mean "mtu"'),
        ("[host]\nmtu = 4096", r"host.mtu: it belongs in \[nic\]"),
        ('[nic]\nkind = "hfi"', "write nics ="),
        ("[nic]\nnodes = 2", "it belongs before the tables"),
        ("[nic]\nmtu = { min = 256 }", "nic.mtu: expected a value, or a list"),
        ("[nic]\nmtu = []", "give at least one value"),
        ("[nic]\nmtu = [4096, 1500]", "for psm on hfi, nic.mtu = 1500: expected one of"),
        ('[host]\nwindow = "64KiB"', "for rudp on hfi, host.window.*narrow `protocols` or `nics`"),
        ('protocols = "rudp"\n[host]\ncca = true', "none of the allowed protocols"),
        ('[nic]\nsdma = false\n[host]\nsend_engine = "dma"', "host.send_engine: the other"),
        ('protocols = "rudp"\noperations = "read"', "operations: none of read is possible"),
        ('operations = "atomic"\nsize = 4096', "at the allowed sizes"),
        ('protocols = "psm"\nfaults = "revoke"', "faults: none of revoke is possible"),
    ],
)
def test_bad_constraints_are_refused_with_their_cause(written, text, message):
    with pytest.raises(hs.InputError, match=message):
        written(text).check("model")


def test_a_backend_that_the_constraints_rule_out_is_refused(written):
    with pytest.raises(hs.InputError, match="the RTL is an HFI's"):
        written('nics = "usnic"').check("rtl")
    with pytest.raises(hs.InputError, match="random scenarios run on model, rtl, udp, verbs"):
        ANYTHING.check("hfi1")
