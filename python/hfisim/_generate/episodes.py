"""Faults that decide how some traffic ends, and so come with traffic of their own.

Each function adds its entries to the traffic and returns its rules.
"""

from hfisim._generate.dice import Dice
from hfisim._generate.rig import Rig, spell
from hfisim._generate.traffic import Entry, Traffic
from hfisim._scenario import Table

_REVOKED_COMMUNICATOR = 7
_RECOVERY_TAGS = (29, 30)
_RETRIES_BEFORE_GIVING_UP = 64
# Every other operation on a working link has ended by the time that these multiply `late` to.
_QUIET, _AFTER_QUIET = 2, 3


def revoke(dice: Dice, rig: Rig, traffic: Traffic) -> list[Table]:
    """An early revoke races with the sends or with the receives, and the others come late."""
    scope = {"communicator": _REVOKED_COMMUNICATOR}
    entries = [traffic.add_plain("message", most_count=16) for _ in range(dice.spread(1, 4))]
    for entry in entries:
        entry.keys |= scope | {"context": dice.between(0, 5), "status": "revoked"}
        entry.at, entry.recv_at = dice.pick((0, traffic.moment())), traffic.moment()
        late = dice.pick(("send", "receive", "receive", "receive", "both"))
        entry.at += traffic.late * (late != "receive")
        entry.recv_at += traffic.late * (late != "send")
        if mode := dice.pick((None, "sync", "ready", "blocking")):
            entry.keys[mode] = True
        if mode != "ready" and dice.chance(0.2):
            entry.keys["probe"] = dice.pick(("peek", "claim"))
    members = [node for entry in entries for node in (entry.src, entry.dst)]
    revokes = [
        (dice.pick(members), dice.pick((0, traffic.moment()))) for _ in range(dice.spread(1, 2))
    ]
    first = entries[0]
    if len(entries) == 1 and first.keys["size"] > rig.eager_limit and "ready" not in first.keys:
        # The sender's revoke crosses the CTS, which therefore draws no data.
        first.keys.pop("blocking", None)
        first.at, first.recv_at = 0, traffic.late
        revokes = [(first.src, traffic.late)]
    elif any("cancel_at" in entry.keys for entry in traffic.entries):
        for entry in entries:
            entry.keys.pop("blocking", None)
    for tag in dice.subset(_RECOVERY_TAGS, 0.4):
        entry = traffic.add_plain("message", most_count=16)
        entry.keys |= scope | {"tag": tag}
        entry.at, entry.recv_at = traffic.moment(), traffic.moment()
    return [{"do": "revoke", "node": node, "at": spell(at)} | scope for node, at in revokes]


def restart(dice: Dice, rig: Rig, traffic: Traffic) -> list[Table]:
    """A node restarts once all is quiet, and its peers learn of it from later traffic."""
    known = dice.pick(traffic.entries)
    nodes = dice.some((known.src, known.dst))
    for _ in range(dice.spread(1, 4)):
        pair = dice.pick(((known.src, known.dst), (known.dst, known.src)))
        entry = traffic.add_plain(traffic.operation(), pair)
        entry.at += _AFTER_QUIET * traffic.late
        if entry.is_matched:
            entry.recv_at = _AFTER_QUIET * traffic.late + traffic.moment()
    return [{"do": "restart", "node": node, "at": spell(_QUIET * traffic.late)} for node in nodes]


def _doom(dice: Dice, rig: Rig, entry: Entry, at: int, recv_at: int) -> Entry:
    entry.keys["status"] = "unreachable"
    entry.at = at
    if entry.is_matched:
        entry.recv_at = recv_at
        # PSM's shortest sends complete as soon as they are copied.
        if rig.target.protocol == "psm":
            entry.keys["sync"] = True
        if rig.target.has("probe") and dice.chance(0.4):
            entry.keys["probe"] = dice.pick(("peek", "claim", "claim"))
    return entry


def cut(dice: Dice, rig: Rig, traffic: Traffic, first_rule: int, may_echo: bool) -> list[Table]:
    """A link fails during a last operation, for longer than its sender retries."""
    host = rig.tables["host"]
    pairs = [(it.src, it.dst) for it in traffic.entries if rig.crosses_wire(it.src, it.dst)]
    operation = traffic.operation()
    if not pairs or "retry_limit" in host or operation == "pingpong":
        return []
    host["retry_limit"] = _RETRIES_BEFORE_GIVING_UP
    start, afterwards = _QUIET * traffic.late, _AFTER_QUIET * traffic.late
    surely_cut = start + traffic.late // 20
    src, dst = dice.pick(pairs)

    def add(pair: tuple[int, int], at: int, most_count: int) -> Entry:
        entry = traffic.add_plain(operation, pair, most_count)
        return _doom(dice, rig, entry, at, dice.pick((start, start, afterwards)))

    # The cut comes before the first operation can have sent all of its packets.
    needed = add((src, dst), start, dice.pick((1, 1, 8))).keys["size"] // rig.largest_payload
    last_packet = dice.between(1, max(1, needed))
    for pair in dice.subset(((src, dst), (dst, src)), 0.4):
        add(pair, dice.pick((surely_cut, afterwards)), 4)
    for one, other in dice.subset(dict.fromkeys(pairs), 0.5):
        if {one, other} != {src, dst}:
            bystander = traffic.add_plain(traffic.operation(), (one, other))
            bystander.at += start
            bystander.recv_at = start * bystander.is_matched

    if operation == "read":
        src, dst = dst, src
    ahead = {"do": "drop", "src": src, "dst": dst}
    until = {"until": spell(afterwards + traffic.late + 300 * rig.longest_timeout)}
    rules: list[Table] = [
        ahead | {"after": spell(start), "nth": [last_packet]},
        ahead | {"armed_by": first_rule} | until,
        ahead | {"after": spell(surely_cut)} | until,
    ]
    if dice.chance(0.6):
        rules.append({"do": "drop", "src": dst, "dst": src, "armed_by": first_rule} | until)
    if may_echo and dice.chance(0.5):
        # Copies of what got through arrive when both ends have given up.
        echo = {"after": spell(start), "nth": [1, 2, 3, 5], "by": spell(2 * traffic.late)}
        rules.append({"do": "duplicate"} | echo)
    return [rule | {"optional": True} for rule in rules]
