"""packets.pcapng, as Wireshark reads it."""

import subprocess

import pytest

import hfisim as hs


def dissect(folder, *fields):
    checks = ["-o", "ip.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE"]
    wanted = [word for field in fields for word in ("-e", field)]
    command = ["tshark", "-n", "-r", folder / "packets.pcapng", *checks, "-T", "fields", *wanted]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [line.split("\t") for line in output.splitlines()]


@pytest.mark.parametrize("backend", ["model", "udp"])
def test_usnic_frames_have_right_checksums_and_lengths(tmp_path, backend):
    sizes = [0, 1, 2, 3, 929, 930, 1438, 5001]
    traffic = [hs.Message(src=0, dst=1, size=size, segments=3) for size in sizes]
    result = hs.run(hs.Scenario(protocol="rudp", traffic=traffic), backend, trace=tmp_path)
    frames = dissect(tmp_path, "ip.checksum.status", "udp.checksum.status", "ip.src", "udp.length")

    assert len(frames) == result.packets
    good = "1"
    assert {(ip, udp) for ip, udp, _, _ in frames} == {(good, good)}
    payloads = [int(length) - 8 - 20 for _, _, src, length in frames if src == "198.18.0.1"]
    assert payloads[:11] == [*sizes[:-1], 1438, 1438, 1438, 687]


@pytest.mark.parametrize("backend", ["model", "rtl", "udp"])
def test_hfi_packets_are_read_as_omni_path(tmp_path, backend):
    result = hs.run("tid/clean", backend, trace=tmp_path)
    packets = dissect(tmp_path, "opa.bth.opcode", "opa.kdeth.sh", "frame.time_epoch")

    assert len(packets) == result.packets
    assert [sh for opcode, sh, _ in packets if opcode == "0xc7"] == (["1"] * 15 + ["0"]) * 8
    times = [float(time) for _, _, time in packets]
    assert times == sorted(times)
    assert (tmp_path / "waves.fst").exists() == (backend == "rtl")


def test_a_failed_run_leaves_a_whole_capture(cli, tmp_path):
    text = '[[traffic]]\nsrc = 0\ndst = 1\nsize = 8\n[[fault]]\ndo = "drop"'
    (tmp_path / "mine.toml").write_text(text)
    failed, passed = cli.json("run", "mine.toml", "tid/clean", "--trace", "out")["runs"]
    assert len(dissect(tmp_path / "out/000-mine", "frame.len")) == failed["packets"]
    assert len(dissect(tmp_path / "out/001-clean", "frame.len")) == passed["packets"]


def test_a_capture_that_cannot_be_written_is_an_error(tmp_path):
    (tmp_path / "packets.pcapng").symlink_to("/dev/full")
    with pytest.raises(hs.InputError, match=r"packets\.pcapng: No space left"):
        hs.run("tid/clean", trace=tmp_path)
    with pytest.raises(hs.InputError, match="--trace"):
        hs.run("tid/clean", trace=tmp_path / "packets.pcapng/folder")
