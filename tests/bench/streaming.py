"""Packets per CPU-second of a verified 1 MiB stream, beside ns-3's from the same run."""

import statistics
import subprocess
import sys

import hfisim as hs

ROUNDS = 5
MESSAGES = 2000
STREAM = hs.Scenario(
    nic=hs.Nic(mtu=4096),
    traffic=[hs.Message(src=0, dst=1, size="1MiB", count=MESSAGES, outstanding=4)],
)


def hfisim_rate(backend):
    result = hs.run(STREAM, backend)
    assert result.passed, result.failure
    # ns-3 counts only the data packets that it delivers, so control packets are left out here too.
    return result.bytes_verified / 4096 / result.cpu_s


def ns3_rate(peer):
    output = subprocess.run([peer, "--mode=udp"], check=True, capture_output=True, text=True).stdout
    return float(output.partition("packets_per_cpu_second=")[2])


def ratio(ours, theirs):
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    return f"{statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"


def main(peer):
    rounds = [(ns3_rate(peer), hfisim_rate("model"), hfisim_rate("rtl")) for _ in range(ROUNDS)]
    ns3, model, rtl = zip(*rounds, strict=True)
    print(f"Data packets of 4 KiB per CPU-second, median of {ROUNDS} alternating rounds")
    print(f"  ns-3   {statistics.median(ns3):10,.0f}")
    print(f"  model  {statistics.median(model):10,.0f}  {ratio(model, ns3)} of ns-3")
    print(f"  rtl    {statistics.median(rtl):10,.0f}  {ratio(rtl, model)} of the model")


if __name__ == "__main__":
    main(sys.argv[1])
