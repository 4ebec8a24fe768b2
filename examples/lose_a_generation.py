"""Decide in Python which packets are lost, and repeat the run from a file without the script."""

import hfisim as hs


def lose_first_generation(packet: hs.Packet) -> hs.Fault | None:
    """Lose all that a window first sends, so that no NAK can come before a probe."""
    return hs.Drop() if packet.generation == 0 else None


scenario = hs.Scenario(traffic=[hs.Message(src=0, dst=1, size="256KiB")])
result = hs.run(scenario, on_packet=lose_first_generation, select={"opcode": "EXPTID"})
print(*result.story, sep="\n")
assert result.passed, result.failure
assert result.counters["node1.host.err_chk_gen_recv"] >= 1

result.replay.save("lost-generation.toml")
assert hs.run("lost-generation.toml").digest == result.digest
