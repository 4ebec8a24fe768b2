"""An earlier verdict never passes for a refused command's, and the user's own files are kept."""

import os
import subprocess

import pytest

import hfisim as hs

TRACES = ["packets.pcapng", "timeline.json", "waves.fst"]
TRACED = ["report.html", "packets.pcapng", "timeline.json", "hfisim.lua"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.toml").write_text("junk")


@pytest.mark.parametrize(
    ("command", "output", "mistakes"),
    [
        ("run --junit=x --trace=t {} eager/tiny", "x", ["bad.toml", "--seed=-1", "--sede 1"]),
        ("run eager/tiny {} --junit x --trace t", "x", ["--seed", "--backend", "--json=1"]),
        ("regress --out=o --junit=o/x --seeds=0:1 {}", "o/x", ["--protocol=a,b", "--jobs=0"]),
        ("exec {} --result=x --trace=t -- true", "x", ["--backend=udp", "--seed=-1", "--sede 1"]),
    ],
    ids=["run", "run, slip first", "regress", "exec"],
)
def test_a_refused_command_leaves_no_earlier_verdict(cli, tmp_path, command, output, mistakes):
    assert cli(*command.format("").split()).returncode == 0
    report = tmp_path / "t/report.html"
    earlier = {path: path.read_bytes() for path in (tmp_path / output, report) if path.exists()}
    assert cli(*command.format("--help").split()).returncode == 0
    assert earlier == {path: path.read_bytes() for path in earlier}

    for mistake in mistakes:
        for path, content in earlier.items():
            path.write_bytes(content)
        assert cli(*command.format(mistake).split()).returncode == 2
        assert (tmp_path / output).read_bytes() == b"", mistake
        if "--trace" in command:
            assert "has no verdict" in report.read_text()
            assert (tmp_path / "t/report.earlier.html").read_bytes() == earlier[report]


@pytest.mark.parametrize(
    "command",
    [
        "run bad.toml --junit=report.html --trace=.",
        "regress --out=o --seeds=7:7 --junit=report.html",
        "exec --faults=bad.toml --result=report.html --trace=. -- true",
        "run eager/tiny --junit=report.html --trace=bad.toml",
        "run eager/tiny --backend=rtl --rtl=missing.so --trace=.",
    ],
)
def test_a_refused_command_keeps_a_file_that_is_not_hfisims(cli, tmp_path, command):
    (tmp_path / "report.html").write_text("mine")
    assert cli(*command.split()).returncode == 2
    assert (tmp_path / "report.html").read_text() == "mine"


@pytest.mark.parametrize("start", [hs.run, hs.Bench])
def test_an_earlier_report_is_set_aside_until_there_is_a_new_one(tmp_path, start):
    hs.run("eager/tiny", trace="t")
    earlier = (tmp_path / "t/report.html").read_bytes()
    for _ in range(2):
        with pytest.raises(hs.InputError):
            start("bad.toml", trace="t")
    assert "has no verdict" in (tmp_path / "t/report.html").read_text()
    assert (tmp_path / "t/report.earlier.html").read_bytes() == earlier
    hs.run("eager/tiny", trace="t")
    assert not (tmp_path / "t/report.earlier.html").exists()


def test_a_file_with_the_name_of_a_report_set_aside_is_kept(tmp_path):
    (tmp_path / "report.earlier.html").write_text("mine")
    for _ in range(2):
        hs.run("eager/tiny", trace=".")
    assert (tmp_path / "report.earlier.html").read_text() == "mine"


def test_the_options_of_a_program_are_not_taken_for_execs(cli, tmp_path):
    cli("exec", "--result=x", "true")
    assert cli("exec", "true", "--result", "x").returncode == 0
    assert "runs" in (tmp_path / "x").read_text()


def test_a_pipe_gets_the_verdict(cli, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(["cat", "pipe"], stdout=subprocess.PIPE) as reader:
        assert cli("run", "eager/tiny", "--junit=pipe").returncode == 0
        assert b"<testsuite" in reader.stdout.read()


def test_traces_that_hfisim_did_not_write_are_never_removed(cli, tmp_path):
    for name in TRACES:
        (tmp_path / name).write_text("mine")
    for _ in range(2):  # the second finds hfisim's own report there
        assert cli("run", "eager/tiny", "eager/tiny", "--trace=.").returncode == 0
        assert [(tmp_path / name).read_text() for name in TRACES] == ["mine"] * 3

    hs.run("eager/tiny", trace=".")
    (tmp_path / "timeline.json").write_text("mine")
    assert cli("run", "eager/tiny", "eager/tiny", "--trace=.").returncode == 0
    kept = {name: path.read_text() for name in TRACES if (path := tmp_path / name).exists()}
    assert kept == {"timeline.json": "mine", "waves.fst": "mine"}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("run e.cfg --junit e.cfg", "e.cfg"),
        ("run e.cfg --junit link", "e.cfg"),
        ("run eager/tiny --backend rtl --rtl my.so --junit ./my.so", "my.so"),
        ("run eager/tiny --backend rtl --rtl waves.fst --trace .", "waves.fst"),
        ("exec --result job -- ./job", "job"),
        ("exec --result job -- sh job", "job"),
        ("exec --faults e.cfg --result link -- true", "e.cfg"),
        ("exec --backend rtl --rtl my.so --result my.so -- true", "my.so"),
        ("regress --seeds 0:1 --out o --constraints e.cfg --junit link", "e.cfg"),
        ("shrink eager/tiny --backend rtl --rtl my.so --out my.so", "my.so"),
        ("sweep sweep.csv --vary seed=1 --out .", "sweep.csv"),
        ("sweep eager/tiny --vary seed=1 --backend rtl --rtl sweep.png --out .", "sweep.png"),
        ("rtl build my.so --top mine --out my.so", "my.so"),
        ("rtl check waves.fst --trace .", "waves.fst"),
    ],
)
def test_no_output_overwrites_an_input(cli, tmp_path, command, name):
    content = b"\x7fELF" if name == "my.so" else b"[[traffic]]\nsrc = 0\ndst = 1\nsize = 8\n"
    (tmp_path / name).write_bytes(content)
    (tmp_path / name).chmod(0o755)
    (tmp_path / "link").hardlink_to(name)
    done = cli(*command.split())
    assert (done.returncode, "would overwrite" in done.stderr) == (2, True), done.stderr
    assert (tmp_path / name).read_bytes() == content


def test_a_device_or_a_result_may_be_named_twice(cli):
    assert cli("exec", "--faults=/dev/null", "--result=/dev/null", "true").returncode == 0
    for _ in range(2):
        assert cli("exec", "--result=x", "--", "echo", "x").returncode == 0


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("run eager/tiny --trace t", TRACED),
        ("run rudp/lost-packet --backend udp --trace t", TRACED),
        ("run eager/tiny eager/tiny --trace t", ["report.html"]),
        ("exec --trace t true", TRACED),
        ("sweep eager/tiny --vary seed=1 --out t", ["sweep.csv", "sweep.png"]),
        ("regress --seeds 0:1 --out t", ["report.html", "report.json"]),
        ("regress --out t", ["report.html", "report.json"]),
    ],
)
def test_a_users_file_with_an_outputs_name_is_moved_aside(cli, tmp_path, command, names):
    folder = tmp_path / "t"
    cli(*command.replace("regress --out", "regress --seeds 0:1 --out").split())
    assert cli(*command.split()).returncode == 0
    assert not list(folder.glob("*.kept*")), "hfisim knows its own"

    kept = {}
    for number in (1, 2):
        moved = {name: name.replace(".", f".kept-{number}.") for name in names}
        for name in names:
            (folder / name).write_text(kept.setdefault(moved[name], f"my {name} {number}"))
        done = cli(*command.split())
        assert done.returncode == 0
        assert all(name in done.stderr for name in moved.values())
        assert not any((folder / name).read_bytes().startswith(b"my ") for name in names)
    assert {path.name: path.read_text() for path in folder.glob("*.kept*")} == kept


@pytest.mark.parametrize("kind", ["point", "replay"])
def test_edits_to_a_saved_scenario_are_kept(cli, tmp_path, kind):
    scenario = hs.Scenario(traffic=[hs.Message(src=0, dst=1, size=8)], faults=[hs.Drop(nth=99)])
    scenario.save(tmp_path / "mine.toml")
    scenario.faults[0].nth = 98

    def save_it():
        if kind == "point":
            cli("sweep", "mine.toml", "--vary=seed=1", "--out=t")
        else:
            hs.run(scenario, trace=tmp_path / "t")

    save_it()
    save_it()
    [saved] = (tmp_path / "t").glob(f"{kind}-*.toml")
    ours = saved.read_text()
    saved.write_text(f"# my notes\n{ours}")
    save_it()
    assert saved.read_text() == ours
    assert saved.with_suffix(".kept-1.toml").read_text() == f"# my notes\n{ours}"
