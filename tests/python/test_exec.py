"""`hfisim exec` as a command: its verdict, its signals, what it leaves, and what it refuses."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import pytest
from exec_rig import PROGRAMS
from support import PATIENCE_S, PROGRAM, wait_until

import hfisim

CALLS = [sys.executable, "-IS", PROGRAMS / "device_calls.py"]
HOLD = " ".join(f"'{word}'" for word in [*CALLS, "hold"])
LIBRARY = Path(hfisim._native.__file__).with_name("hfisim_preload.so")
NOBODY = 65534


def is_gone(process):
    return not Path(f"/proc/{process}").exists()


def test_a_command_that_never_opens_the_device_keeps_its_status_and_is_no_pass(execute):
    done = execute.finish(execute.start("sh", "-c", 'cat; echo "$0"', "--seed"), "typed ")
    assert (done.status, done.stdout, done.run["verdict"]) == (0, "typed --seed\n", "skip")
    assert "nothing opened the device" in done.stderr
    assert "PASS" not in done.stderr


@pytest.mark.parametrize(("script", "status"), [("exit 7", 7), ("kill -SEGV $$", -signal.SIGSEGV)])
def test_a_failed_command_passes_its_status_on(execute, script, status):
    done = execute("sh", "-c", script)
    assert (done.status, done.run["failure"]["check"]) == (status, "command")


def test_the_users_environment_stays(execute):
    mine = {"LD_PRELOAD": "libm.so.6", "FI_PROVIDER": "mine"}
    done = execute("sh", "-c", "echo $FI_PROVIDER $OMPI_MCA_mtl $LD_PRELOAD", env=mine)
    assert done.stdout.split()[:3] == ["mine", "psm2", "libm.so.6"]


def test_the_library_needs_only_libc_and_does_nothing_outside_exec():
    needs = subprocess.check_output(["ldd", LIBRARY], text=True)
    assert "libstdc++" not in needs
    script = ["sh", "-c", "test -e /dev/hfi1_0; echo $?"]
    with LIBRARY.open("rb") as file:
        preloaded = {"LD_PRELOAD": f"/proc/{os.getpid()}/fd/{file.fileno()}"}
        assert subprocess.check_output(script, env=preloaded) == subprocess.check_output(script)


@pytest.mark.parametrize("case", ["bad_calls", "nonsense_in_the_mappings", "interrupts"])
def test_the_device_answers_as_a_driver_would(execute, case):
    execute(*CALLS, case).check_passed()


def test_the_server_outlasts_a_broken_client(execute):
    execute(*CALLS, "broken_protocol").check_sent_nothing()


def test_random_loss_that_met_no_packet_is_no_pass(execute):
    done = execute(*CALLS, "one_after_another", 2, faults='fault = [{do="drop", probability=0.5}]')
    assert (done.status, done.run["failure"]["check"]) == (1, "fault")
    assert "sent no packet" in done.stderr


def test_an_armed_rule_is_held_to_the_time_at_which_it_fired(execute):
    faults = """fault = [
        {do = "stall", node = 0, unit = "sdma", at = "1s", duration = "1ms"},
        {do = "stall", node = 1, unit = "sdma", duration = "1ms", armed_by = 0},
    ]"""
    done = execute(*CALLS, "early_leaver", faults=faults)
    assert (done.status, done.run["failure"]["check"]) == (1, "fault")
    assert "fault[1] (stall): node 1 did not have the device open" in done.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_is_turned_away(execute):
    done = execute(*CALLS, "as_another_user")
    assert (done.status, done.run["verdict"]) == (0, "skip"), done.stderr


def test_an_ordinary_user_runs_it_from_a_folder_with_a_space():
    with tempfile.TemporaryDirectory(suffix=" a space") as name:
        folder = Path(name)
        folder.chmod(0o755)
        unused = shutil.ignore_patterns("*mypy*", "*pytest*", "hypo*", "pip", "pyg*", "*.pth")
        shutil.copytree(sysconfig.get_path("purelib"), folder, ignore=unused, dirs_exist_ok=True)
        shutil.copytree(Path(hfisim.__file__).parent, folder / "hfisim", dirs_exist_ok=True)
        program = [os.path.realpath(sys.executable), "-c", "import hfisim._cli as c; c.main()"]
        run = ["run", "match/truncated", "--backend", "hfi1"]
        done = subprocess.run(
            [*program, "exec", "--", *program, *run],
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
            **({"user": NOBODY, "group": NOBODY} if os.geteuid() == 0 else {}),
        )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "hfisim: PASS" in done.stderr


def test_nodes_come_and_go_up_to_the_limit(execute):
    done = execute(*CALLS, "one_after_another", 256)
    done.check_sent_nothing()
    assert "node255.nic.RxPkt" in done.run["counters"]
    done = execute("sh", "-c", '"$@" 2>/dev/null', "sh", *CALLS, "one_after_another", 257)
    assert done.status == 1
    assert "more than 256 contexts" in done.stderr


def test_an_idle_node_lets_the_server_sleep_and_a_killed_one_is_forgotten(execute):
    process = execute.start("sh", "-c", f"{HOLD}; read line")
    rank = int(process.stdout.readline())
    server = Path(f"/proc/{process.pid}")

    def is_asleep():
        time.sleep(0.003)
        stats = server.glob("task/*/stat")
        return {stat.read_text().rpartition(")")[2].split()[0] for stat in stats} == {"S"}

    # One look would also catch a busy server in a nap.
    wait_until(lambda: all(is_asleep() for _ in range(20)))
    assert "hfisim-context" in (server / "maps").read_text()
    os.kill(rank, signal.SIGKILL)
    wait_until(lambda: "hfisim-context" not in (server / "maps").read_text())
    execute.finish(process, "\n").check_sent_nothing()


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_a_signal(execute, sent):
    """One rank has left the session, as a launcher's do, and has lost its parent."""
    scratch = execute.folder / "scratch"
    scratch.mkdir()
    script = f"echo $HFISIM_EXEC_SOCKET; (setsid {HOLD} &); exec {HOLD} 2>/dev/null"
    process = execute.start("sh", "-c", script, env={"TMPDIR": str(scratch)})
    name, *ranks = (process.stdout.readline().strip() for _ in range(3))
    assert name in Path("/proc/net/unix").read_text()

    process.send_signal(sent)
    assert execute.finish(process).status == -sent
    wait_until(lambda: all(map(is_gone, ranks)))
    assert name not in Path("/proc/net/unix").read_text()
    assert list(scratch.iterdir()) == []


def test_nothing_outlives_the_killing_of_the_whole_group(execute):
    process = execute.start("sh", "-c", f"setsid {HOLD} & wait", start_new_session=True)
    rank = int(process.stdout.readline())
    os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: is_gone(rank))


def test_ctrl_c_reaches_the_command_once_and_it_may_go_on():
    count = (
        "import signal as s; s.pthread_sigmask(s.SIG_BLOCK, {2}); print(flush=True); s.sigwait({2})"
        "\nraise SystemExit(41 + bool(s.sigtimedwait({2}, 0.3)))"
    )
    keyboard, terminal = pty.openpty()
    command = ["setsid", "--ctty", PROGRAM, "exec", "--", sys.executable, "-c", count]
    with subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        os.write(keyboard, b"\x03")
        assert process.wait(PATIENCE_S) == 41
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize(
    ("faults", "check", "words"),
    [
        ('fault = [{do = "drop", opcode = "NAK"}]', "fault", "it selected no packet"),
        ('fault = [{do = "drop", src = 2, probability = 0.5}]', "fault", "node 2 never appeared"),
        (
            'fault = [{do = "link_down", node = 1, at = "1ms", duration = "1ms"}]',
            "fault",
            "node 1 did not have the device open",
        ),
        ('fault = [{do = "reset", node = 0, at = "1h"}]', "fault", "fault[0] (reset)"),
        ("expect.node0.nic.RxPkt = 2", "expect", "node0.nic.RxPkt is 1, but 2"),
        ("expect.node2.nic.RxPkt = 0", "expect", "node 2 never appeared"),
        ("node2.nic.mtu = 256", "exec", "[node2.nic]: node 2 never appeared"),
    ],
)
def test_no_false_pass(execute, faults, check, words):
    done = execute(*CALLS, "late_node", faults=faults)
    assert (done.status, done.run["failure"]["check"]) == (1, check)
    assert words in done.stderr


@pytest.mark.parametrize(
    ("faults", "words"),
    [
        ("[[fault]", "faults.toml: not valid TOML"),
        ('fault = [{do = "stall", node = 0, unit = "host", duration = "1s"}]', "acts on a host"),
        ("traffic = [{src = 0, dst = 1}]", "faults.toml: traffic: the programs"),
        ("nic.nodes_per_nic = 2", "nic.nodes_per_nic: here every node"),
        ("node1.host.window = 4096", "node1.host: the programs"),
        ("expect.node0.host.nak_recv = 1", "no such counter among the NICs'"),
        ("expect.node0.nak_recv = 1", "which are all that exec has"),
        ('expect.order = ["gap"]', "can expect only nic counters"),
    ],
)
def test_a_faults_file_is_refused_before_the_command_starts(execute, faults, words):
    done = execute("echo", "started", faults=faults)
    assert (done.status, done.stdout) == (2, "")
    assert words in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--", "no-such-program"], "no-such-program: no such program"),
        (["--backend", "udp", "--", "true"], "exec offers model and rtl"),
        (["--faults", "absent.toml", "--", "true"], "absent.toml: No such file"),
        (["--result", "faults.toml", "--", "true"], "name a JSON file"),
    ],
)
def test_wrong_options_are_refused(cli, arguments, words):
    done = cli("exec", *arguments)
    assert done.returncode == 2
    assert words in done.stderr


def test_the_result_never_replaces_the_faults_file(cli, tmp_path):
    (tmp_path / "faults").write_text("seed = 3")
    assert cli("exec", "--faults", "faults", "--result", "./faults", "--", "true").returncode == 2
    assert (tmp_path / "faults").read_text() == "seed = 3"


def test_the_result_has_the_keys_of_any_other_run(execute, cli):
    done = execute(*CALLS, "late_node", options=["--seed", "9"])
    assert done.run.keys() == json.loads(cli("run", "tid/clean", "--json").stdout)["runs"][0].keys()
    assert (done.run["seed"], done.run["digest"], done.run["packets"]) == (9, None, 1)
    assert "node0.nic.TxPkt = 1\n" in done.stderr
