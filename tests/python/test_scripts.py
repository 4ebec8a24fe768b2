"""on_packet: what a script sees, what it can do, and what happens when it goes wrong."""

import dataclasses
import os
import random
import re
import signal
import sys
import threading
import typing
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import PROTOCOLS

import hfisim as hs
from hfisim import _keys, _native, _suite

# PSM on the usNIC shows its packets to the script from inside a simulated host.
PLACES = [("model", "hfi"), ("model", "usnic"), ("rtl", "hfi"), ("udp", "hfi")]


def transfer(size="128KiB", count=1, kind=None, **keys):
    traffic = [hs.Message(src=0, dst=1, size=size, count=count)]
    return hs.Scenario(traffic=traffic, nic=hs.Nic(kind=kind), **keys)


@pytest.fixture(autouse=True)
def _next_run_is_clean():
    before = hs.run("tid/lost-nak").digest
    yield
    assert hs.run("tid/lost-nak").digest == before


def seen(scenario, backend="model", **select):
    packets = []
    assert hs.run(scenario, backend, on_packet=packets.append, select=select).passed
    return packets


def test_a_packet_has_its_fields_and_none_for_those_it_lacks():
    rts, *rest = seen(transfer())
    data = [packet for packet in rest if packet.opcode == "EXPTID"]
    assert (rts.opcode, rts.src, rts.dst, rts.entry, rts.attempt) == ("LONG_RTS", 0, 1, 0, 1)
    assert (rts.message_length, rts.psn, rts.generation, rts.tid) == (128 << 10, 0, None, None)
    assert [packet.sequence for packet in data] == list(range(len(data)))
    assert sum(len(packet.payload) for packet in data) == 128 << 10
    assert 0 < rts.time_ns < data[0].time_ns
    assert rts.ack_req is True
    assert str(rts) == "LONG_RTS (flow 0, PSN 0) from node 0 to node 1"
    assert "message_length=131072" in repr(rts)
    assert _native.decode_header(rts.data.hex())[1] == rts.fields
    with pytest.raises(AttributeError, match='did you mean "generation"'):
        _ = rts.generaton
    with pytest.raises(AttributeError):
        rts.psn = 3


@pytest.mark.filterwarnings("ignore:on_packet was never called")
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_field_that_one_packet_has_is_none_on_the_others(protocol):
    kinds = {}

    def keep_one_of_each_kind(packet):
        kinds[tuple(packet.fields)] = packet

    for name in _suite.find_bundled({"psm": "tid"}.get(protocol, protocol)):
        hs.run(name, on_packet=keep_one_of_each_kind, select={"until": "100us"})
    packets = kinds.values()
    names = {name for packet in packets for name in packet.fields}
    assert len(names) > 5
    assert [name for name in names if not all(hasattr(packet, name) for packet in packets)] == []


def test_select_filters_and_shows_connection_packets_only_if_asked():
    assert [p.sequence for p in seen(transfer(), opcode="EXPTID", sequence=2)] == [2]
    assert not any("CONNECT" in packet.opcode for packet in seen(transfer()))
    assert len(seen(transfer(), opcode=["CONNECT_REQUEST", "DISCONNECT_REQUEST"], src=0)) == 2


@pytest.mark.parametrize("kind", ["hfi", "usnic"])
def test_watching_changes_nothing(kind):
    scenario = transfer(kind=kind, faults=[hs.Drop(probability=0.1)])
    assert hs.run(scenario, on_packet=lambda _: None).digest == hs.run(scenario).digest


def test_a_script_that_was_never_called_is_warned_of():
    script = {"on_packet": lambda _: hs.Drop(), "select": {"opcode": "NAK"}}
    for run in (hs.run, lambda *given, **keys: hs.Bench(*given, **keys).finish()):
        with pytest.warns(RuntimeWarning, match="never called.*NAK") as warned:
            assert run(transfer(), **script).passed
        assert [warning.filename for warning in warned] == [__file__]


def havoc(seed, has_hfi):
    chance = random.Random(seed)

    def on_packet(packet):
        faults = [hs.Drop(), hs.Delay(by="3us"), hs.Duplicate(), hs.Duplicate(), hs.Corrupt()]
        faults += [hs.Delay(by=f"{chance.randrange(1, 9000)}ns")]
        faults += [hs.Mark(), hs.Flag(rhf="ECC")] * has_hfi
        if len(packet.payload) > 200:
            faults += [hs.Corrupt(offset=200), hs.Truncate(to=100)]
        return chance.sample(faults, chance.choice([0] * 12 + [1, 2]))

    return on_packet


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(("backend", "kind"), PLACES[:3])
def test_a_scripted_run_replays_from_a_file(protocol, backend, kind, tmp_path):
    scenario = transfer(kind=kind, protocol=protocol, faults=[hs.Delay(by="1us", every=7)])
    scenario.traffic += [hs.Message(src=1, dst=0, size=size, count=20) for size in (8, 3000)]
    result = hs.run(scenario, backend, seed=5, on_packet=havoc(5, kind == "hfi"))
    assert result.passed, result.failure
    assert len(result.faults) > 4
    assert len(scenario.faults) == 1
    result.replay.save(tmp_path / "replay.toml")
    again = hs.run(tmp_path / "replay.toml", backend)
    assert (again.digest, again.faults, again.verdict) == (result.digest, result.faults, "pass")


def test_a_failure_and_lost_connection_packets_replay_too():
    def on_packet(packet):
        if packet.opcode == "EXPTID":
            return hs.Corrupt(undetected=True)
        return hs.Drop() if packet.attempt == 1 else None

    result = hs.run(transfer(), on_packet=on_packet, select={"opcode": ["CONNECT_REPLY", "EXPTID"]})
    again = hs.run(result.replay)
    assert result.failure.check == "data"
    assert (again.digest, again.failure) == (result.digest, result.failure)


def test_a_script_can_hold_a_packet():
    def on_packet(packet):
        return hs.Hold(release={"opcode": "EXPTID_COMPLETION"}) if packet.attempt == 1 else None

    result = hs.run(transfer(), on_packet=on_packet, select={"sequence": 2})
    assert result.passed
    assert result.counters["node1.nic.RxTIDInvalid"] == 1
    assert hs.run(result.replay).digest == result.digest


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_what_a_script_did_on_a_real_port_is_recorded(protocol):
    calls = iter(range(10**6))
    scenario = transfer(protocol=protocol, host=hs.Host(timer_scale=0.2))
    result = hs.run(
        scenario,
        "udp",
        on_packet=lambda _: hs.Drop() if next(calls) == 3 else None,
        select={"src": 0},
    )
    assert result.passed, result.failure
    assert result.faults == hs.run(result.replay).faults == [hs.FaultReport("drop", 1)]


def test_the_record_is_one_readable_rule_for_each_kind_of_deed():
    result = hs.run(
        transfer(),
        on_packet=lambda p: hs.Drop() if p.attempt == 1 and p.sequence in (2, 3) else None,
    )
    assert result.replay.faults == [hs.Drop(src=0, dst=1, opcode="EXPTID", nth=[3, 4])]
    assert "replay" not in "".join(dataclasses.asdict(result))


class Mine(BaseException):
    pass


@pytest.mark.parametrize(("backend", "kind"), PLACES)
def test_an_exception_comes_back_as_it_was_raised(backend, kind):
    error = Mine()

    def on_packet(packet):
        if packet.sequence == 3:
            raise error

    with pytest.raises(Mine) as caught:
        hs.run(transfer(kind=kind), backend, on_packet=on_packet)
    assert caught.value is error
    assert caught.traceback[-1].name == "on_packet"


@pytest.mark.parametrize(("backend", "kind"), PLACES)
@pytest.mark.parametrize("select", [{}, {"opcode": "NAK"}], ids=["in the script", "in the engine"])
def test_ctrl_c(backend, kind, select):
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        timer.start()
        hs.run(transfer(8, 10**9, kind), backend, on_packet=lambda _: None, select=select)


def test_a_script_has_the_whole_stack_of_its_thread():
    def descend(depth):
        return depth and max(map(descend, [depth - 1]))  # through C, a few hundred bytes each

    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(100_000)
    try:
        result = hs.run(transfer(8, kind="usnic"), on_packet=lambda _: descend(5000) or None)
    finally:
        sys.setrecursionlimit(limit)
    assert result.passed


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"on_packet": lambda _: True}, "on_packet returned True; expected a fault"),
        ({"on_packet": lambda _: hs.Drop}, "expected a fault such as hs.Drop()"),
        ({"on_packet": lambda _: hs.Drop(nth=2)}, "takes no selector, trigger or armed_by"),
        ({"on_packet": lambda _: hs.Drop(opcode="NAK")}, "takes no selector"),
        ({"on_packet": lambda _: hs.Delay(by="5")}, 'on_packet.by = "5"'),
        ({"on_packet": lambda _: hs.Truncate(to=9)}, "LONG_RTS (flow 0, PSN 0): the packet is too"),
        ({"on_packet": lambda _: hs.Reset(node=0)}, "reset does not act on a packet"),
        ({"on_packet": print, "select": {"opcode": "NACK"}}, 'did you mean "NAK"'),
        ({"on_packet": print, "select": {"dst": 2}}, "select.dst = 2: the scenario has nodes"),
        ({"on_packet": print, "select": "NAK"}, "expected a dict"),
        ({"on_packet": hs.Drop()}, "expected a function"),
        ({"backend": print}, 'expected a name, such as "model"'),
        ({"backend": "udp", "port_mtu": "512"}, "'512': expected 256 to 65536"),
        ({"select": {"opcode": "NAK"}}, "on_packet, which is missing"),
    ],
)
def test_refusals(keys, told):
    with pytest.raises(hs.InputError, match=re.escape(told)):
        hs.run(transfer(), **keys)


def test_a_script_cannot_do_what_the_nic_lacks():
    with pytest.raises(hs.InputError, match="HFI"):
        hs.run(transfer(protocol="rudp"), on_packet=lambda _: hs.Mark())


def test_a_simulation_inside_a_script_is_refused():
    with pytest.raises(hs.BenchError, match="this call comes from inside one"):
        hs.run(transfer(), on_packet=lambda _: hs.run(transfer()))


def test_a_script_that_waits_for_another_threads_simulation_gets_an_error():
    with (
        ThreadPoolExecutor() as pool,
        pytest.raises(hs.BenchError, match="stopped in its on_packet"),
    ):
        hs.run(transfer(), on_packet=lambda _: pool.submit(hs.run, transfer()).result())


def test_scripted_runs_in_several_threads_take_turns():
    def digest(seed):
        return hs.run(transfer(), on_packet=havoc(seed, True)).digest

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(digest, range(8))) == [digest(seed) for seed in range(8)]


def test_every_fault_and_operation_has_a_public_class():
    names = {kind.__name__ for kind in (_keys.FAULTS | _keys.TRAFFIC).values()}
    assert names <= set(hs.__all__), "import it in hfisim/__init__.py, and list it in __all__"


def test_the_lazy_names_are_as_public_as_the_others():
    assert all(getattr(hs, name).__doc__ and name in dir(hs) for name in hs.__all__)
    assert typing.get_type_hints(hs.Bench.finish)["return"] is hs.Result
    with pytest.raises(AttributeError):
        _ = hs.Bnech
