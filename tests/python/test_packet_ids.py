"""One id names a packet in the story, the failure, the timeline and the capture."""

import re
import subprocess

import pytest
from timeline_rig import Timeline, packets_of

import hfisim as hs


def named(text):
    return int(re.search(r"packet (\d+)", text)[1])


def scenario(*faults, **keys):
    return hs.Scenario(
        traffic=[hs.Message(src=0, dst=1, size="128KiB")], faults=list(faults), **keys
    )


def test_the_story_names_the_frame_that_a_fault_hit_even_after_an_injection(tmp_path):
    (injection,) = hs.load("rhf/unknown-opcode").faults
    result = hs.run(scenario(injection, hs.Drop(opcode="EXPTID", nth=4)), trace=tmp_path)

    injected, dropped = (named(line) for line in result.story if "fault[" in line)
    listing = ["tshark", "-r", tmp_path / "packets.pcapng", "-Tfields", "-eopa.bth.opcode"]
    opcodes = [int(word, 0) for word in subprocess.check_output(listing, text=True).split()]
    assert len(opcodes) == result.packets + 1
    assert opcodes[injected - 1] == 0xD5
    timeline = Timeline(tmp_path)
    assert packets_of(timeline.find("i", cat="fault")) == [injected, dropped]
    fourth = [each for each in timeline.find("X", track="link") if "EXPTID" in each["name"]][3]
    assert fourth["name"] == f"packet {dropped}: EXPTID"
    assert opcodes[:dropped].count(opcodes[dropped - 1]) == 4


@pytest.mark.parametrize(
    ("check", "failing", "words"),
    [
        (
            "data",
            scenario(hs.Corrupt(opcode="EXPTID", nth=2, undetected=True)),
            "the only packet that a fault tampered with was packet",
        ),
        (
            "data",
            scenario(hs.Corrupt(opcode="EXPTID", nth=[2, 3], undetected=True)),
            "the last packet that a fault tampered with was packet",
        ),
        (
            "watchdog",
            scenario(hs.Drop(opcode="LONG_CTS"), watchdog="3s"),
            "the last packet that a fault hit was packet",
        ),
        (
            "fault",
            scenario(hs.Hold(opcode="EXPTID", nth=3, release={"opcode": "BECN"})),
            "release selected no later packet (packet",
        ),
    ],
)
def test_a_failure_names_its_packet_with_or_without_a_trace(tmp_path, check, failing, words):
    failure = hs.run(failing).failure

    assert failure.check == check
    assert words in failure.message
    assert hs.run(failing, trace=tmp_path).failure == failure
    timeline = Timeline(tmp_path)
    (marked,) = timeline.find("i", cat="failure")
    assert marked["args"] == {"packet": named(failure.message), "message": failure.message}
    assert packets_of(timeline.find("i", cat="fault"))[-1] == named(failure.message)


def test_a_stall_that_no_packet_explains_names_none():
    starved = hs.Scenario(
        traffic=[hs.Message(src=0, dst=1, size=8, recv_tag=1, tag=2)], watchdog="1s"
    )
    failure = hs.run(starved).failure
    assert failure.check == "watchdog"
    assert not re.search(r"packet \d", failure.message)
