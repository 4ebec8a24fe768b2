"""hfisim.lua and Wireshark's own dissectors, against our decoders."""

import random
import struct
import subprocess

import pytest
from support import PROTOCOLS
from timeline_rig import Timeline
from wireshark_rig import dissect, lua_fields

import hfisim as hs
from hfisim import _native
from hfisim._wireshark import put_dissector

INFO = "_ws.col.Info"
TROUBLE = ["_ws.malformed", "_ws.lua.error"]
# The dissector's additions, which no decoder has.
DERIVED = {"hfisim.rxd.sequence", "hfisim.payload", "hfisim.repeats"}
MARKS = [f"hfisim.{name}" for name in ("nak", "probe", "resend", "congestion", "unknown", "short")]


@pytest.fixture(scope="module")
def fields(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dissector")
    put_dissector(folder)
    return [name for name in lua_fields(folder) if name not in {*DERIVED, *MARKS}]


def decoded(frame, *layers):
    """A frame's fields, by our decoders' names."""
    return {
        name.split(".")[2]: int(*values)
        for name, values in frame.items()
        if name.count(".") == 2 and name.split(".")[1] in layers
    }


def layers_of(protocol):
    return {"rxr": ("srd", "rxr"), "ch3": ("rudp",)}.get(protocol, (protocol,))


def by_nic(protocol, packet, nic):
    """What a NIC's headers must say of a datagram."""
    if nic == "usnic" and protocol != "psm":
        return {
            "ip.src": f"198.18.0.{packet.src + 1}",
            "ip.dst": f"198.18.0.{packet.dst + 1}",
            "ip.len": str(28 + len(packet.data)),
            "udp.length": str(8 + len(packet.data)),
            "ip.checksum.status": "1",
            "udp.checksum.status": "1",
        }
    if protocol != "psm":
        return {"opa.9b.slid": packet.src + 1, "opa.9b.dlid": packet.dst + 1, "opa.bth.opcode": 224}
    ours = packet.fields
    names = {
        "opa.9b.slid": "slid",
        "opa.9b.dlid": "dlid",
        "opa.length": "pkt_len_dw",
        "opa.bth.opcode": "opcode",
        "opa.bth.p_key": "pkey",
        "opa.bth.fcn": "fecn",
        "opa.bth.bcn": "becn",
        "opa.bth.a": "ack_req",
        "opa.kdeth.kver": "kver",
        "opa.kdeth.sh": "sh",
        "opa.kdeth.intr": "intr",
        "opa.kdeth.tidctrl": "tidctrl",
        "opa.kdeth.tid": "tid",
        "opa.kdeth.offsetmode": "om",
        "opa.kdeth.offset": "offset",
        "opa.kdeth.hcrc": "hcrc",
        "opa.kdeth.j_key": "job_key",
    }
    queue_pair = ours["qp_prefix"] << 16 | ours["flow_id"] << 11 | ours["context"]
    return {theirs: ours[name] for theirs, name in names.items() if name in ours} | {
        "opa.bth.destqp": queue_pair,
        "opa.bth.psn": ours["psn"] if "psn" in ours else ours["gen"] << 11 | ours["seq"],
    }


def contents_of(folder, protocol):
    """The protocol's packet in each frame."""
    data, at = (folder / "packets.pcapng").read_bytes(), 0
    while at < len(data):
        kind, size = struct.unpack_from("<II", data, at)
        if kind == 1:
            is_erf = data[at + 8] == 197
        elif kind == 6:
            frame = data[at + 28 : at + 28 + struct.unpack_from("<I", data, at + 20)[0]]
            if not is_erf:
                yield frame[42 : 34 + int.from_bytes(frame[38:40])]
            elif protocol == "psm":
                yield frame[16:-4]
            else:
                yield frame[72 : 72 + int.from_bytes(frame[44:46], "little")]
        at += size


def busy_scenario(protocol, nic):
    traffic = [hs.Message(src=0, dst=1, size=size) for size in (0, 5, 48, 3001, 20_000, 140_000)]
    if protocol in ("rxd", "rxr"):
        traffic += [hs.Write(src=1, dst=0, size=9000), hs.Read(src=1, dst=0, size=9000)]
    faults = [hs.Drop(src=0, nth=[3, 12])]
    return hs.Scenario(protocol=protocol, nic=hs.Nic(kind=nic), traffic=traffic, faults=faults)


@pytest.mark.parametrize(
    ("protocol", "nic", "backend"),
    [(protocol, nic, "model") for protocol in PROTOCOLS for nic in ("hfi", "usnic")]
    + [("psm", "hfi", "udp"), ("rxr", "usnic", "udp")],
)
def test_a_capture_reads_as_our_decoders_read_it(tmp_path, fields, protocol, nic, backend):
    sent = []
    assert hs.run(busy_scenario(protocol, nic), backend, trace=tmp_path, on_packet=sent.append)
    wanted = [by_nic(protocol, packet, nic) for packet in sent]
    plain = dissect(tmp_path, *TROUBLE, *set().union(*wanted), lua=False)
    frames = dissect(tmp_path, *TROUBLE, INFO, "hfisim.resend", *fields)

    assert not [frame for frame in plain + frames if frame.keys() & TROUBLE]
    number = PROTOCOLS.index(protocol)
    for data, theirs, frame in zip(contents_of(tmp_path, protocol), plain, frames, strict=True):
        assert decoded(frame, *layers_of(protocol)) == _native.fields(number, data)
        assert frame[INFO][0].endswith(_native.summary(number, data))
        if not sent or sent[0].data != data:
            continue  # a script does not see nodes connect and disconnect
        packet, own = sent.pop(0), wanted.pop(0)
        read = {name: theirs[name][0] for name in own}
        assert {k: v if isinstance(own[k], str) else int(v, 0) for k, v in read.items()} == own
        assert ("hfisim.resend" in frame) == ((packet.attempt or 1) > 1)
    assert sent == []
    assert any("hfisim.resend" in frame for frame in frames)


HANDSHAKES = hs.Scenario(
    nic=hs.Nic(nodes_per_nic=2),
    traffic=[hs.Message(src=src, dst=2, size=8) for src in (0, 1)],
    faults=[hs.Drop(opcode=f"{kind}CONNECT_REPLY", nth=[1, 2]) for kind in ("", "DIS")],
)


@pytest.mark.parametrize("scenario", [HANDSHAKES, "rudp/dead-peer"], ids=["psm", "rudp"])
def test_the_capture_and_the_timeline_agree_on_what_repeats_what(tmp_path, scenario):
    assert hs.run(scenario, trace=tmp_path).passed
    links = [event["args"] for event in Timeline(tmp_path).find("X", track="link")]
    resends = {link["packet"]: link["resends"] for link in links if "resends" in link}
    frames = enumerate(dissect(tmp_path, "hfisim.repeats"), 1)
    repeats = {n: int(frame["hfisim.repeats"][0]) for n, frame in frames if len(frame) > 1}
    assert repeats == resends != {}


def write_capture(folder, protocol, nic, frames):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    def record(frame):
        if nic == "hfi":
            frame = struct.pack(">QBBHHH", 0, 29, 4, len(frame) + 16, 0, len(frame)) + frame
        return block(6, struct.pack("<IQII", 0, 0, len(frame), len(frame)) + frame)

    name = f"hfisim {protocol} {nic}".encode()
    interface = struct.pack("<HHIHH", 197 if nic == "hfi" else 1, 0, 0, 2, len(name)) + name
    head = block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)) + block(1, interface)
    (folder / "packets.pcapng").write_bytes(head + b"".join(map(record, frames)))
    put_dissector(folder)


def framed(protocol, nic, packet):
    if protocol == "psm":
        return packet + bytes(4)
    if nic == "hfi":
        return bytes(28) + struct.pack("<H", len(packet)) + bytes(26) + packet + bytes(4)
    return bytes(38) + struct.pack(">HH", 8 + len(packet), 0) + packet


def random_packets(protocol):
    """Random in every bit but those that choose a layout, and long enough for any headers."""
    rng = random.Random(protocol)

    def packet(changes, length=360):
        data = bytearray(rng.randbytes(length))
        for offset, value in changes.items():
            data[offset : offset + len(value)] = value
        return bytes(data)

    def count(offset):
        return {offset: struct.pack("<I", rng.choice([0, 1, 2, 4, 5]))}

    if protocol == "psm":
        return [
            packet({4: struct.pack(">H", dwords), 8: [opcode], 14: [flow << 3]}, 4 * dwords - 4)
            for opcode in range(0xBF, 0xD7)
            for flow in (0, 2, 31)
            for dwords in (15, 17, 20, 57, 57)
        ]
    if protocol == "rxd":
        starts = [packet({1: [2], 34: [op]} | count(56)) for op in [*range(7)] * 12]
        return starts + [packet({1: [kind]}) for kind in [*range(10)] * 3]
    if protocol == "rxr":
        types = [*range(11), *range(63, 78), *range(127, 133)] * 12
        sends = [packet({0: [1], 24: [t]} | count(rng.choice([28, 32, 44]))) for t in types]
        return sends + [packet({0: [kind]} | count(24)) for kind in [*range(10)] * 4]
    assert protocol in ("rudp", "ch3"), "give it a branch here"
    return [packet({0: [0, opcode]}, 68) for opcode in (0, 1, 2, 0x83, 0x84) * 4]


@pytest.mark.parametrize("protocol", [name for name in PROTOCOLS if name != "ch3"])
def test_every_field_of_random_packets_equals_our_decoders(tmp_path, fields, protocol):
    packets = random_packets(protocol)
    nic = "hfi" if protocol in ("psm", "rxd") else "usnic"
    write_capture(tmp_path, protocol, nic, [framed(protocol, nic, packet) for packet in packets])
    frames = dissect(tmp_path, INFO, *fields)

    number = PROTOCOLS.index(protocol)
    for packet, frame in zip(packets, frames, strict=True):
        assert decoded(frame, *layers_of(protocol)) == _native.fields(number, packet)
        assert frame[INFO] == [_native.summary(number, packet)]
    own = {name for name in fields if name.split(".")[1] in layers_of(protocol)}
    assert own <= set().union(*frames)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_no_packet_causes_a_lua_error(tmp_path, protocol):
    rng = random.Random(1)
    whole = random_packets(protocol)
    if protocol == "ch3":  # in order, so that the stream is followed into any header
        whole = [
            struct.pack(">H12xHHH", 2, 48, seq, 0) + struct.pack("<I", seq % 38) + rng.randbytes(44)
            for seq in (0, *range(11), *range(11))
        ]
    cut = [rng.choice(whole)[:length] for length in [*range(130)] * 6]
    for nic in ["hfi"] if protocol == "psm" else ["hfi", "usnic"]:
        frames = [framed(protocol, nic, packet) for packet in whole + cut]
        frames += [frames[0][:length] for length in range(1, 70)]
        frames += [rng.randbytes(rng.randrange(1, 200)) for _ in range(100)]
        write_capture(tmp_path, protocol, nic, frames)
        read = dissect(tmp_path, "_ws.lua.error", "hfisim.short", "_ws.col.Protocol")
        assert [frame for frame in read if "_ws.lua.error" in frame] == []
        assert [frame["_ws.col.Protocol"][0].lower() for frame in read] == [protocol] * len(frames)
        assert "hfisim.short" in read[len(whole)]


def test_ch3s_payload_is_never_taken_for_a_header(tmp_path, fields):
    # Each message is a copy of a header, and is lost once. The sequence numbers wrap on the way.
    def packet(sequence, data):
        return struct.pack(">H12xHHH", 2, len(data), sequence % 65536, 0) + data

    header = struct.pack("<I4xIHHI4xQ16x", 0, 7, 3, 16, 9, 48)
    order = [65534, 65535, 65536, 65537, 65535, 65536, 65537]
    frames = [framed("ch3", "usnic", packet(sequence, header)) for sequence in order]
    write_capture(tmp_path, "ch3", "usnic", frames)
    # Wireshark's window reads each frame again, as tshark does with -2.
    read = [decoded(frame, "ch3") for frame in dissect(tmp_path, *fields, options=["-2"])]

    sent = {"type": 0, "tag": 7, "rank": 3, "context_id": 16, "sender_req_id": 9, "data_sz": 48}
    payload = {"payload_offset": 0}
    assert read == [sent, payload, sent, payload, payload, sent, payload]


def test_ch3s_packets_read_as_the_story_tells_them(tmp_path):
    types = set()
    for name in ("cancel-send", "ready", "revoke", "synchronous", "limits"):
        scenario = hs.load(f"ch3/{name}")
        scenario.faults.append(hs.Delay(by="1ns"))  # so that the story tells of every packet
        assert hs.run(scenario, trace=tmp_path)
        for frame in dissect(tmp_path, INFO, "frame.comment", "hfisim.ch3.type"):
            told = [text for text in frame.get("frame.comment", []) if "] delays " in text]
            assert all(f" delays {frame[INFO][0]} from node" in text for text in told)
            types.update(frame.get("hfisim.ch3.type", []) if told else [])
    assert types >= {*map(str, range(10)), "36"}


def test_naks_are_marked_and_opcodes_filter_by_name(tmp_path):
    result = hs.run("tid/lost-nak", trace=tmp_path)
    frames = dissect(tmp_path, INFO, *MARKS)
    named = dissect(tmp_path, options=["-Y", 'hfisim.psm.opcode == "NAK"'])

    naks = [frame["frame.number"] for frame in frames if "hfisim.nak" in frame]
    assert naks == [frame["frame.number"] for frame in named]
    assert len(naks) == result.counters["node1.host.nak_send"] > 0
    probes = {frame[INFO][0].split()[0] for frame in frames if "hfisim.probe" in frame}
    assert probes == {"ERR_CHK", "ERR_CHK_GEN"}


def test_rudp_is_not_taken_for_stun(tmp_path):
    scenario = hs.Scenario(protocol="rudp", traffic=[hs.Message(src=1, dst=0, size=1)])
    assert hs.run(scenario, trace=tmp_path)
    for how in ({}, {"lua": False, "options": ["--disable-protocol", "classicstun"]}):
        frames = dissect(tmp_path, *TROUBLE, "classicstun", **how)
        assert frames == [{"frame.number": ["1"]}, {"frame.number": ["2"]}]


def test_a_part_of_a_capture_keeps_its_protocol(tmp_path):
    hs.run("rxd/lost-data", trace=tmp_path)
    whole = dissect(tmp_path, INFO)
    path = (tmp_path / "packets.pcapng").rename(tmp_path / "whole.pcapng")
    cut = ["tshark", "-r", path, "-Y", "frame.number > 4", "-w", tmp_path / "packets.pcapng"]
    subprocess.run(cut, check=True, capture_output=True)
    assert [frame[INFO] for frame in dissect(tmp_path, INFO)] == [f[INFO] for f in whole[4:]]
