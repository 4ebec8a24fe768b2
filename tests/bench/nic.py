"""Round trips of the drivers for real devices, beside those of a peer from the same run.

The peers' servers listen on every interface, so scripts/bench-nic runs this only where loopback
is the sole one.
"""

import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

ROUNDS = 7
LIMIT_S = 120
ROUND_US = 400_000
TRIAL_TRIPS = 5
VERBS_SIZES = (64, 4096)
UDP_SIZES = (64, 4096, 65536, 1048576)

# From bytes and round trips to microseconds per round trip.
Measure = Callable[[int, int], float]


def output_of(command: list[str]) -> str:
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, timeout=LIMIT_S
    ).stdout


def is_anyone_listening() -> bool:
    tables = (Path("/proc/net", name) for name in ("tcp", "tcp6"))
    rows = (row for table in tables if table.exists() for row in table.read_text().splitlines())
    return any(row.split()[3] == "0A" for row in rows)


def client_output(command: list[str]) -> str:
    """Runs the command as a server, and then as its client."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not is_anyone_listening():
                time.sleep(0.02)
            return output_of([*command, "127.0.0.1"])
        finally:
            server.kill()


def ud_pingpong_us(size: int, trips: int) -> float:
    output = client_output(["ibv_ud_pingpong", "-e", "-g", "1", "-s", str(size), "-n", str(trips)])
    return float(output.split()[-2])


def fi_pingpong_us(size: int, trips: int) -> float:
    options = ["-p", "udp;ofi_rxd", "-e", "rdm", "-S", str(size), "-I", str(trips)]
    # The last columns are usec/xfer, which is one way, and Mxfers/sec.
    return 2 * float(client_output(["fi_pingpong", *options]).split()[-2])


def trips_in_a_round(measure: Measure, size: int) -> int:
    """Programs that spin are a thousand times slower on a busy machine, so no count suits all."""
    trips = TRIAL_TRIPS
    while trips * measure(size, trips) < ROUND_US / 2:
        trips *= 4
    return trips


def alternate(peer: Measure, ours: Measure, size: int) -> tuple[float, float, list[float]]:
    """The peer's median round trip and ours, and each round's ratio of ours to the peer's."""
    trips = min(trips_in_a_round(peer, size), trips_in_a_round(ours, size))
    rounds = [(peer(size, trips), ours(size, trips)) for _ in range(ROUNDS)]
    theirs, mine = (statistics.median(column) for column in zip(*rounds, strict=True))
    return theirs, mine, [own / other for other, own in rounds]


def print_row(size: int, theirs: float, ours: float, ratios: list[float]) -> None:
    spread = f"{statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
    print(f"{size:9,} {theirs:19,.1f} {ours:9,.1f}  {spread}", flush=True)


def main(driver: str, program: str) -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("Run this through scripts/bench-nic")

    def hfisim_us(size: int, trips: int) -> float:
        return float(output_of([program, driver, str(size), str(trips)]))

    method = f"median of {ROUNDS} alternating rounds"
    if driver == "verbs":
        print(f"Datagram round trip on Soft-RoCE in microseconds, {method}; lower is better")
        print("    bytes  ibv_ud_pingpong -e    hfisim  ratio")
        for size in VERBS_SIZES:
            print_row(size, *alternate(ud_pingpong_us, hfisim_us, size))
    else:
        print(f"Ping-pong bandwidth over loopback UDP in MB/s, {method}; higher is better")
        print("    bytes   fi_pingpong (RxD)    hfisim  ratio")
        for size in UDP_SIZES:
            theirs, ours, ratios = alternate(fi_pingpong_us, hfisim_us, size)
            print_row(size, 2 * size / theirs, 2 * size / ours, [1 / ratio for ratio in ratios])


if __name__ == "__main__":
    main(*sys.argv[1:])
