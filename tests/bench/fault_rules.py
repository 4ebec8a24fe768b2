"""What explicit rules cost a packet: prints CPU times as ratios to the run with 10 rules."""

import hfisim as hs

MESSAGES = 200_000
NEVER = 10**9


def seconds_a_packet(faults):
    """The difference between a long run and a short one leaves out what setting up costs."""

    def best(count):
        traffic = [hs.Message(src=0, dst=1, size=8, count=count)]
        results = [hs.run(hs.Scenario(traffic=traffic, faults=faults)) for _ in range(3)]
        assert all(results)
        return min(results, key=lambda result: result.cpu_s)

    long, short = best(MESSAGES), best(1)
    return (long.cpu_s - short.cpu_s) / (long.packets - short.packets)


KINDS = {
    "each with its own nth": lambda n: hs.Drop(opcode="TINY", nth=NEVER + n, optional=True),
    "each with its own psn": lambda n: hs.Drop(psn=NEVER + n, nth=1, optional=True),
}

if __name__ == "__main__":
    for kind, rule in KINDS.items():
        few, many = (seconds_a_packet([rule(n) for n in range(rules)]) for rules in (10, 10_000))
        print(f"10,000 rules, {kind}: {many / few:.2f} times the cost a packet of 10")
