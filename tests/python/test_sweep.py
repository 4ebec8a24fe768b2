"""`hfisim sweep`."""

import csv
import dataclasses
import doctest
import math
import re
import shlex
import subprocess
import sys

import pytest
from matplotlib.figure import Figure
from support import ROOT

import hfisim as hs
from hfisim._backend import Backend
from hfisim._scenario import to_table
from hfisim._sweep import grid, plot
from hfisim._sweep.measure import Meter

PAGE = (ROOT / "docs/sweep.md").read_text()
TWO_OF_EACH = hs.Scenario(
    traffic=[hs.Message(src=0, dst=1, size=8), hs.Message(src=1, dst=0, size=8)],
    faults=[hs.Stall(node=1, unit="host", duration="1us"), hs.Drop(probability=0.01)],
)


def rows_of(folder):
    with (folder / "out/sweep.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def grid_of(scenario, *options):
    table = to_table(scenario)
    axes = grid.read_axes(options, table)
    return axes, list(grid.points(axes, table))


def measure(scenario, *options, backend="model"):
    axes, points = grid_of(scenario, *options)
    meter = Meter("mine", Backend(name=backend))
    return axes, [meter.measure(point) for point in points]


def test_the_manuals_example_prints_what_is_shown(cli, tmp_path):
    (tmp_path / "incast.toml").write_text(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])
    command, shown = re.search(r"```console\n(.*?)\n(.*?)```", PAGE, re.DOTALL).groups()
    done = cli(*shlex.split(command)[2:])

    assert done.returncode == 0
    assert doctest.OutputChecker().check_output(shown, done.stdout, 0), done.stdout
    assert (tmp_path / "out/sweep.png").read_bytes().startswith(b"\x89PNG")
    for row in rows_of(tmp_path):
        nic = hs.Nic(header_queue_entries=int(row["nic.header_queue_entries"]))
        alone = hs.run(dataclasses.replace(hs.load(tmp_path / "incast.toml"), nic=nic))
        assert row["digest"] == alone.digest
        assert int(row["header_overflows"]) == alone.counters["node0.nic.RcvHdrOvr"]
        goodput = 8 * alone.bytes_verified / alone.time_ns
        assert float(row["goodput_gbps"]) == pytest.approx(goodput, rel=1e-5)


@pytest.mark.parametrize(
    ("option", "name", "places"),
    [
        ("seed=7", "seed", [("seed",)]),
        ("mtu=2KiB", "nic.mtu", [("nic", "mtu")]),
        ("window = 64 KiB", "host.window", [("host", "window")]),
        ("link_rate=25Gb/s", "timing.link_rate", [("timing", "link_rate")]),
        ("node1.nic.mtu=2048", "node1.nic.mtu", [("node1", "nic", "mtu")]),
        ("node1.mtu=2048", "node1.nic.mtu", [("node1", "nic", "mtu")]),
        ("traffic[1].size=9", "traffic[1].size", [("traffic", 1, "size")]),
        ("traffic.1.size=9", "traffic[1].size", [("traffic", 1, "size")]),
        ("traffic.size=9", "traffic[*].size", [("traffic", 0, "size"), ("traffic", 1, "size")]),
        ("count=9", "traffic[*].count", [("traffic", 0, "count"), ("traffic", 1, "count")]),
        ("probability=5%", "fault[1].probability", [("fault", 1, "probability")]),
        ("faults[0].duration=2us", "fault[0].duration", [("fault", 0, "duration")]),
        ("fault.at=2us", "fault[0].at", [("fault", 0, "at")]),
        ("expect.time.max=1s", "expect.time.max", [("expect", "time", "max")]),
    ],
)
def test_the_spellings_of_a_key(option, name, places):
    (axis,), (point,) = grid_of(TWO_OF_EACH, option)
    assert axis.key.name == name
    for place in places:
        value = point.table
        for step in place:
            value = value[step]
        assert str(value) == option.partition("=")[2].strip()


@pytest.mark.parametrize(
    ("option", "values"),
    [
        ('size=1,0x10, "2 KiB",4KiB', [1, 16, "2 KiB", "4KiB"]),
        ("cca=true,False", [True, False]),
        ('opcode=ACK,["ACK", "NAK"]', ["ACK", ["ACK", "NAK"]]),
        (
            'description=12,"a, b",it\'s,[b]x,1979-05-27',
            ["12", "a, b", "it's", "[b]x", "1979-05-27"],
        ),
    ],
)
def test_values_are_written_as_in_a_file(option, values):
    (axis,), _ = grid_of(TWO_OF_EACH, option)
    assert list(axis.values.values()) == values


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["nic.header_queue_entires=64"], 'did you mean "nic.header_queue_entries"'),
        (["protocl=psm"], 'did you mean "protocol"'),
        (["host.mtu=2048"], 'did you mean "nic.mtu"'),
        (["traffic[0].sise=1"], 'did you mean "traffic.size"'),
        (["traffic[2].size=1"], "last is traffic[1]"),
        (["at=1us"], "say which: traffic.at or fault.at"),
        (["fault.optional=true"], "say which: fault[0].optional, fault[1].optional"),
        (["node1.timing.link_rate=1Gb/s"], "only the keys of node1.nic"),
        (["nic.=1"], "expected a key"),
        (["nic=1"], "expected a key"),
        (["nic.mtu"], "expected KEY=V1,V2"),
        (["nic.mtu=2048,"], "a value is missing"),
        (["seed=1,1"], "listed twice"),
        (["size=1", "traffic[1].size=2"], "varied already"),
        (["size=1,64K"], "at traffic[*].size=64K: traffic[0].size"),
        (["protocol=psm,rudp", "cca=false"], "at protocol=rudp, host.cca=false: host.cca"),
        ([f"{key}={','.join(map(str, range(1, 300)))}" for key in ("seed", "size")], "89,401"),
    ],
)
def test_mistakes_are_named(options, cause):
    with pytest.raises(hs.InputError, match=re.escape(cause)):
        grid_of(TWO_OF_EACH, *options)


def test_a_mistake_at_the_last_point_stops_it_before_the_first(cli, tmp_path):
    for more in (["--vary", "mtu=2048,3000"], ["--vary", "seed=1,2", "--seed", "3"]):
        assert cli("sweep", "tid/clean", "--out", "out", *more).returncode == 2
        assert not (tmp_path / "out").exists()
    (tmp_path / "out").mkdir()
    (tmp_path / "out/sweep.csv").symlink_to("/dev/full")
    done = cli("sweep", "tid/clean", "--vary", "seed=1", "--out", "out")
    assert (done.returncode, done.stdout) == (2, "")
    assert "sweep.csv: No space left" in done.stderr


def test_a_sweep_that_cannot_start_leaves_the_earlier_one(cli, tmp_path):
    earlier = [tmp_path / "sweep.csv", tmp_path / "sweep.png"]
    for path in earlier:
        path.write_text("earlier")
    broken = ["--backend", "rtl", "--rtl", "missing.so"]
    assert cli("sweep", "tid/clean", "--vary", "seed=1", "--out", ".", *broken).returncode == 2
    assert [path.read_text() for path in earlier] == ["earlier"] * 2


def test_latency_runs_from_a_sends_posting_to_the_end_of_its_receive():
    message = hs.Message(src=0, dst=1, size=8, at="10us")
    _, (prompt, late) = measure(hs.Scenario(traffic=[message]), "recv_at=0us,110us")
    assert 500 < prompt.figures.latency_ns < 3000
    assert 100_000 < late.figures.latency_ns < 103_000

    # Each message of a ping-pong is posted as the one before it arrives.
    _, (outcome,) = measure(hs.Scenario(traffic=[hs.PingPong(src=0, dst=1, size=8)]), "count=50")
    assert outcome.figures.latency_ns == pytest.approx(outcome.figures.time_ns / 100, rel=0.05)


def test_recovery_and_the_cost_of_faults():
    lossy = hs.load("tid/lost-packet")
    _, (outcome,) = measure(lossy, "seed=1")
    with_fault, without = hs.run(lossy), hs.run(dataclasses.replace(lossy, faults=[], expect={}))
    assert outcome.figures.recovery_ns == with_fault.recovery[0].recover_ns
    assert outcome.figures.fault_cost_ns == with_fault.time_ns - without.time_ns > 0

    _, (outcome,) = measure(hs.load("rudp/lost-last"), "seed=1")
    assert outcome.figures.recovery_ns is None
    assert outcome.figures.fault_cost_ns > 5_000_000  # RUDP's first timeout
    _, (outcome,) = measure(hs.load("rudp/lost-last"), "seed=1", backend="udp")
    assert (outcome.figures.fault_cost_ns, outcome.digest) == (None, None)
    assert outcome.figures.latency_ns > 5_000_000


def test_a_shared_nics_overflows_count_once():
    scenario = hs.load("rhf/queue-full")
    scenario.nodes, scenario.nic.nodes_per_nic = 2, 2
    _, (outcome,) = measure(scenario, "seed=1")
    assert outcome.figures.header_overflows == hs.run(scenario).counters["node1.nic.RcvHdrOvr"] > 0


def test_an_expectation_that_a_point_cannot_have_neither_blocks_nor_passes():
    scenario = hs.Scenario(
        traffic=[hs.Message(src=0, dst=1, size=8)], expect={"node1.nic.RxTidFLSMs": 0}
    )
    _, (psm, rudp) = measure(scenario, "protocol=psm,rudp")
    assert (psm.verdict, rudp.verdict) == ("pass", "unmet")
    assert rudp.failure.message.startswith("not checked: ")
    assert rudp.figures.goodput_gbps > 0


def test_points_that_do_not_pass_are_marked_and_replay(cli, tmp_path):
    scenario = hs.Scenario(
        traffic=[hs.Message(src=0, dst=1, size=100)],
        faults=[hs.Corrupt(opcode="SHORT", offset=50, nth=1)],
    )
    scenario.save(tmp_path / "mine.toml")
    options = ["size=100,20", "undetected=false,true"]
    done = cli("sweep", "mine.toml", "--vary", options[0], "--vary", options[1], "--out", "out")
    passed, failed, unmet, _ = rows = rows_of(tmp_path)

    assert done.returncode == 1
    assert "1 passed, 1 failed, 2 unmet" in done.stdout
    assert [(row["verdict"], row["check"]) for row in rows[:3]] == [
        ("pass", ""),
        ("fail", "data"),
        ("unmet", "fault"),
    ]
    assert [bool(row["goodput_gbps"]) for row in (passed, failed, unmet)] == [True, False, True]
    replay = shlex.split(re.search("replay: (.*)", done.stdout)[1])
    assert replay[2] == f"out/{failed['replay']}"
    assert hs.run(tmp_path / replay[2]).digest == failed["digest"]

    for area in plot.draw("mine", *measure(scenario, *options)).axes:
        crosses = [line for line in area.lines if line.get_marker() == "X"]
        assert [round(x) for line in crosses for x in line.get_xdata()] == [0]
        undetected = next(line for line in area.lines if line.get_marker() == "s")
        assert math.isnan(undetected.get_ydata()[0])


@pytest.mark.parametrize("smallest", [10**power for power in range(1, 10)])
def test_a_logarithmic_axis_has_no_tick_against_its_zero(smallest):
    area = Figure().subplots()
    plot._scale(area, plot.Panel("", float, str), [0, 3 * smallest, 1000 * smallest])
    assert min(tick for tick in area.get_yticks() if tick > 0) == pytest.approx(smallest)


def test_users_text_stays_text(cli, tmp_path):
    texts = ["=1+1", "@SUM(A1)", "[/bold]:smile:", r"$\nonsense{$", "<b>\x1b[2J"]
    scenario = hs.Scenario(description=" ".join(texts), traffic=TWO_OF_EACH.traffic)
    scenario.save(tmp_path / "=mine.toml")
    done = cli("sweep", "=mine.toml", "--vary", "description=" + ",".join(texts), "--out", "out")

    assert (done.returncode, done.stderr) == (0, "")
    assert "\x1b" not in done.stdout
    assert all(done.stdout.count(text.replace("\x1b", r"\x1b")) == 2 for text in texts)
    rows = rows_of(tmp_path)
    assert [row["description"] for row in rows] == ["'=1+1", "'@SUM(A1)", *texts[2:]]
    assert rows[0]["scenario"] == "'=mine.toml"


def test_other_commands_do_not_import_matplotlib():
    code = "import sys, hfisim._cli; assert not {'matplotlib', 'hfisim._sweep'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_rule_that_never_fired_is_told_beside_its_cost(cli, tmp_path):
    rule = hs.Drop(probability=1, attempt=1)
    hs.Scenario(traffic=TWO_OF_EACH.traffic, faults=[rule]).save(tmp_path / "mine.toml")
    done = cli("sweep", "mine.toml", "--vary", "opcode=EXPTID,TINY", "--out", "out")
    idle, fired = rows_of(tmp_path)

    assert done.returncode == 0
    assert list(idle)[-2:] == ["format", "remarks"]
    assert (idle["remarks"], idle["fault_cost_ns"]) == ("never fired: fault[0] (drop)", "0")
    assert (fired["remarks"], int(fired["fault_cost_ns"]) > 0) == ("", True)
    assert re.findall(r"(\w+) +PASS.*never fired: fault\[0]", done.stdout) == ["EXPTID"]


@pytest.mark.parametrize(
    ("options", "warnings"),
    [
        (["header_queue_entries=64,128"], [("nic.header_queue_entries", "node0, node1")]),
        (["host.timer_scale=1,2"], [("host.timer_scale", "node1")]),
        (["nic.eager_buffers=8", "node0.eager_buffers=16"], [("nic.eager_buffers", "node0")]),
        (["nic.eager_buffers=8", "node0.header_queue_entries=64"], []),
    ],
)
def test_nodes_that_override_a_varied_key_are_named(capsys, options, warnings):
    nic, host = hs.Nic(header_queue_entries=512), hs.Host(timer_scale=3)
    per_node = {0: hs.NodeSettings(nic=nic), 1: hs.NodeSettings(nic=nic, host=host)}
    grid_of(hs.Scenario(traffic=TWO_OF_EACH.traffic, per_node=per_node), *options)
    assert (
        re.findall("--vary (.*): it has no effect on (.*), for", capsys.readouterr().err)
        == warnings
    )


def test_the_replay_of_an_unmet_point_shows_its_cause(cli, tmp_path):
    scenario = hs.Scenario(traffic=TWO_OF_EACH.traffic, expect={"node1.nic.RxTidFLSMs": 1})
    scenario.save(tmp_path / "mine.toml")
    cli("sweep", "mine.toml", "--vary", "protocol=psm,rudp", "--out", "out")
    for row, status in zip(rows_of(tmp_path), (1, 2), strict=True):
        done = cli("run", f"out/{row['replay']}")
        assert (row["verdict"], done.returncode) == ("unmet", status)
        assert row["message"].removeprefix("not checked: ") in done.stdout + done.stderr


@pytest.mark.parametrize("key", ["expect.order.min", "fault[0].release.opcode.first"])
def test_a_key_inside_a_list_is_a_mistake(key):
    hold = hs.Hold(opcode="TINY", release={"opcode": ["ACK"]})
    scenario = hs.Scenario(
        traffic=TWO_OF_EACH.traffic, faults=[hold], expect={"order": ["fault[0]", "node1.gap"]}
    )
    with pytest.raises(hs.InputError, match=re.escape(f"at {key}=1: ")):
        grid_of(scenario, f"{key}=1")
