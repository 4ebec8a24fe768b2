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


def hfisim_rate():
    result = hs.run(STREAM)
    assert result.passed, result.failure
    # ns-3 counts only the data packets that it delivers, so control packets are left out here too.
    return result.bytes_verified / 4096 / result.cpu_s


def ns3_rate(peer):
    output = subprocess.run([peer, "--mode=udp"], check=True, capture_output=True, text=True).stdout
    return float(output.partition("packets_per_cpu_second=")[2])


def main(peer):
    rounds = [(ns3_rate(peer), hfisim_rate()) for _ in range(ROUNDS)]
    ratios = [ours / theirs for theirs, ours in rounds]
    print(f"Data packets of 4 KiB per CPU-second, median of {ROUNDS} alternating rounds")
    print(f"  ns-3 (UDP, no payload)   {statistics.median(pair[0] for pair in rounds):10,.0f}")
    print(f"  hfisim (bytes verified)  {statistics.median(pair[1] for pair in rounds):10,.0f}")
    print(f"  ratio {statistics.median(ratios):.1f}x ({min(ratios):.1f} to {max(ratios):.1f})")


if __name__ == "__main__":
    main(sys.argv[1])
