"""What tests of every subject share. A rig for one subject is in a file of its own."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import hfisim as hs
from hfisim import _native

ROOT = Path(__file__).parents[2]
PROGRAM = Path(sys.executable).parent / "hfisim"
# As registered, so that a new stack is tested without being listed.
PROTOCOLS = list(_native.protocols())
PATIENCE_S = 300


def message(size="128KiB", **keys):
    return hs.Message(**{"src": 0, "dst": 1, "size": size} | keys)


def total(counters, counter):
    """Over all nodes."""
    return sum(value for name, value in counters.items() if name.endswith(f".{counter}"))


def in_guest(*arguments, cwd=ROOT):
    """The JSON that a command prints in a guest with Soft-RoCE."""
    command = [ROOT / "scripts/softroce", *arguments]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value
