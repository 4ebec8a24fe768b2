"""What a shell can do to a command: take its reader, fill its disk, or leave out a value."""

import os
import subprocess
from pathlib import Path

import pytest
from support import PROGRAM

FAILING = "[[traffic]]\nsrc = 0\ndst = 1\nsize = 8\n[expect]\nnode0.host.nak_recv = 1\n"


@pytest.mark.parametrize(("scenario", "status"), [("tid", 0), ("failing.toml", 1)])
def test_a_reader_that_leaves_costs_neither_the_status_nor_a_file(tmp_path, scenario, status):
    (tmp_path / "failing.toml").write_text(FAILING)
    reader, writer = os.pipe()
    os.close(reader)
    command = [PROGRAM, "run", scenario, "--junit", "out.xml"]
    done = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == status
    assert "<testcase" in (tmp_path / "out.xml").read_text()


@pytest.mark.parametrize("arguments", [["run", "tid/clean"], ["show", "tid/clean"], ["--help"]])
def test_a_full_disk_is_named(arguments):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([PROGRAM, *arguments], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "hfisim: standard output: No space left on device\n"


def test_a_full_disk_under_the_text_does_not_cost_a_file_elsewhere(tmp_path):
    command = '"$0" run tid/clean --junit out.xml >/dev/full'
    assert subprocess.run(["sh", "-c", command, PROGRAM], cwd=tmp_path).returncode == 2
    assert "<testcase" in (tmp_path / "out.xml").read_text()


def test_junit_may_not_take_the_place_of_the_report(cli):
    done = cli("run", "tid/clean", "--trace", "trace", "--junit", "trace/report.html")
    assert done.returncode == 2
    assert "would overwrite" in done.stderr


@pytest.mark.parametrize("rest", [["--json"], [""]])
def test_an_option_whose_value_an_unset_variable_left_out_is_named(cli, rest):
    done = cli("run", "tid/clean", "--trace", *rest)
    assert f'--trace takes "{rest[0]}" for its value; is one missing?' in done.stderr


def test_an_option_pasted_with_a_typeset_dash_is_named(cli):
    assert "typeset dash" in cli("run", "tid/clean", "\u2013-seed", 3).stderr


def test_a_script_with_crlf_is_not_called_missing(cli):
    (script := cli.folder / "crlf.sh").write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    script.chmod(0o755)
    assert "its interpreter was not found" in cli("exec", "--", script).stderr


def test_a_value_is_decoded_as_c_writes_it(cli):
    assert cli.json("decode", "rhf", "0x80fULL") == cli.json("decode", "rhf", "80f")


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("run tid/clean", 0),
        ("shrink tid/clean --out small.toml", 2),  # since it passes
        ("regress --seeds 0:2 --out out", 0),
        ("sweep tid/clean --vary seed=1 --out out", 0),
        ("exec -- sh -c 'exit 7'", 7),
    ],
)
def test_closed_streams_keep_the_status(command, status, closed, tmp_path):
    done = subprocess.run(["sh", "-c", f'"$0" {command} {closed}', PROGRAM], cwd=tmp_path)
    assert done.returncode == status
