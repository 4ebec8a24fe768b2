"""The scenarios that are measured. Every checker is on in all of them."""

from itertools import permutations

import hfisim as hs

MTU = 4096
NIC = hs.Nic(mtu=MTU)
STREAM_BYTES = 2**20


def stream(messages, loss=0):
    """Each byte is filled in, copied into a packet and out of it, compared, and poisoned.

    Those five passes take over 60% of the time that the target against ns-3 allows. The rest is
    spread thin, and link-time optimisation gains 5% at most. A packet is about ten timed events,
    but merging them would reorder those of one instant, and so change the digests.
    """
    traffic = hs.Message(src=0, dst=1, size=STREAM_BYTES, count=messages, outstanding=4)
    return hs.Scenario(
        nic=NIC, traffic=[traffic], faults=[hs.Drop(probability=loss)] if loss else []
    )


def short_messages(messages, size=8):
    return hs.Scenario(nic=NIC, traffic=[hs.Message(src=0, dst=1, size=size, count=messages)])


def queued(messages, time_key):
    """Each has its own tag, and the other side takes them newest first: the worst for a scan.

    With `at` the receives wait in the posted queue, and with `recv_at` the messages wait in the
    unexpected queue.
    """
    return hs.Scenario(
        traffic=[
            hs.Message(src=0, dst=1, size=8, **{time_key: f"{3 * messages - index}us"})
            for index in range(messages)
        ]
    )


def explicit_faults(rules):
    """Each rule hits one packet of its own, and there are ten messages for each."""
    scenario = short_messages(10 * rules)
    scenario.faults = [hs.Drop(opcode="TINY", nth=10 * rule + 1) for rule in range(rules)]
    return scenario


def all_to_all(nodes, folded=False):
    """One message from each node to each other. Folded, two nodes exchange as many.

    Each pair connects and disconnects for its one message, which therefore costs six packets and
    about 28 KiB of new memory. A stream reuses its connection and its buffers.
    """
    pairs = list(permutations(range(nodes), 2))
    if folded:
        pairs = [(index % 2, 1 - index % 2) for index in range(len(pairs))]
    return hs.Scenario(
        nic=NIC, traffic=[hs.Message(src=src, dst=dst, size=MTU) for src, dst in pairs]
    )
