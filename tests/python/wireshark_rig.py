"""Running tshark on a trace folder."""

import json
import re
import subprocess

CHECKSUMS = ["-o", "ip.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE"]


def tshark(folder, *arguments, lua=True):
    script = ["-X", f"lua_script:{folder / 'hfisim.lua'}"] if lua else []
    command = ["tshark", "-n", *script, "-r", folder / "packets.pcapng", *CHECKSUMS, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Lua" not in done.stderr
    return done.stdout


def dissect(folder, *fields, lua=True, options=()):
    """For each frame, the values of each of these fields that it has."""
    wanted = [word for field in ("frame.number", *fields) for word in ("-e", field)]
    frames = json.loads(tshark(folder, *options, "-T", "json", *wanted, lua=lua))
    return [frame["_source"]["layers"] for frame in frames]


def table(folder, *fields):
    """The same as rows, by Wireshark's own dissectors alone."""
    frames = dissect(folder, *fields, lua=False)
    return [[",".join(frame.get(field, [])) for field in fields] for frame in frames]


def lua_fields(folder):
    """The names of the dissector's fields."""
    command = ["tshark", "-G", "fields", "-X", f"lua_script:{folder / 'hfisim.lua'}"]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return re.findall(r"^F\t[^\t]*\t(hfisim\.[\w.]+)\t", listing, re.MULTILINE)
