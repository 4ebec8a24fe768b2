"""Lose each packet of a transfer in turn, and list the losses that are slowest to repair."""

import hfisim as hs

traffic: list[hs.Traffic] = [hs.Message(src=0, dst=1, size="128KiB")]
packets: list[hs.Packet] = []
hs.run(hs.Scenario(traffic=traffic), on_packet=packets.append)

times = []
for nth, packet in enumerate(packets, start=1):
    result = hs.run(hs.Scenario(traffic=traffic, faults=[hs.Drop(nth=nth)]))
    assert result.passed, f"{packet}: {result.failure}"
    times.append((result.time_ns, str(packet)))

for time_ns, lost in sorted(times, reverse=True)[:5]:
    print(f"{time_ns / 1e6:8.3f} ms  without {lost}")
