"""What two failures have in common when one bug causes both.

A signature keeps the check, the rule or invariant that broke, and the words of the message. It
drops what differs from seed to seed: numbers, nodes, the traffic entry and the packet.
"""

import re

from hfisim._result import Failure

# These judge code that every protocol shares. Elsewhere, two stacks have two different bugs.
_SHARED_CHECKS = frozenset({"bus", "device", "dma", "invariant", "lockstep", "peer", "rhf", "rtl"})
_STREAM = r"traffic\[\d+\] (\w+) \d+ \(node \d+ to node \d+\)"
_PARTICULARS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (rf"^{_STREAM}: |^traffic\[\d+\]: |^nic\d+, ", ""),
        (_STREAM, "another"),
        (r"packet \d+, \S+ from node \d+ to node \d+ on \w+ \d+,", "a packet"),
        (r"is 0x\w\w, but 0x\w\w was sent|was never written", "is wrong"),
        (r"fault\[\d+\]", "a fault"),
        (r"(\(hold\) never released) .*", r"\1 a packet"),
        (r"\b(node|nic)\d+", r"\1N"),
        (r"\d+(\.\d+)? ?(ps|ns|us|ms|s|min|h)\b", "T"),
        # The number of a rule such as TID-12, or within a name, is no particular.
        (r"(?<!\w)(?<![A-Z]-)[-+]?(0x[0-9a-f]+|\d+(\.\d+)?)\b", "N"),
        (r" \(\+N more\)", ""),
        (r"(still holds .*)entries$", r"\1entry"),
        (r"(still holds .*|only N packet)s$", r"\1"),
    )
]
# What a run that makes no progress is busy with, the earliest phase first.
_PHASES = {
    "while connecting": r"waits for node \d+ to connect",
    "before a restart": r"in order to restart",
    "with a send and a receive open": r"(?s)(?=.*waits for the send of)(?=.*the receive of)",
    "with a send open": r"waits for the send of",
    "with a receive open": r"waits for the receive of",
    "with a one-sided operation open": r"waits for traffic\[",
    "while disconnecting": r"waits for node \d+ to disconnect",
    "with no operation open": r"",
}


def signature(failure: Failure, protocol: str) -> str:
    """One line, fit to name a group of failures. `protocol` is the scenario's."""
    kind = f"{failure.check}: {_kind(failure)}"
    return kind if failure.check in _SHARED_CHECKS else f"{protocol.strip().lower()} {kind}"


def _kind(failure: Failure) -> str:
    headline, _, details = failure.message.partition("\n")
    if failure.check == "invariant":
        return re.sub(r"^a bug in hfisim: |:\d+$", "", headline)
    if failure.check == "lockstep" and headline.endswith(":"):
        headline = details.strip().partition("\n")[0]  # the first line only names the packet
    for pattern, replacement in _PARTICULARS:
        headline = pattern.sub(replacement, headline)
    if failure.check == "watchdog":
        phase = next(name for name, sign in _PHASES.items() if re.search(sign, details))
        return f"{headline.partition(':')[0]} {phase}"
    return headline
