"""Faults that decide how some traffic ends, and so come with traffic of their own.

Each function adds its entries to the traffic and returns its rules.
"""

from hfisim._generate.dice import Dice
from hfisim._generate.rig import Rig, Table, spell
from hfisim._generate.traffic import Traffic

_REVOKED_COMMUNICATOR = 7
_RECOVERY_TAGS = (29, 30)
_RETRIES_BEFORE_GIVING_UP = 64
# Every other operation on a working link has ended by the time that these multiply `late` to.
_QUIET, _AFTER_QUIET = 2, 3


def revoke(dice: Dice, traffic: Traffic) -> list[Table]:
    """An early revoke races with the sends or with the receives, and the others come late."""
    members: list[int] = []
    scope = {"communicator": _REVOKED_COMMUNICATOR}
    for _ in range(dice.spread(1, 4)):
        entry = traffic.add_plain("message", most_count=16)
        members += (entry.src, entry.dst)
        entry.keys |= scope | {"context": dice.between(0, 5), "status": "revoked"}
        entry.at, entry.recv_at = traffic.moment(), traffic.moment()
        late = dice.pick(("send", "receive", "receive", "both"))
        entry.at += traffic.late * (late != "receive")
        entry.recv_at += traffic.late * (late != "send")
        if dice.chance(0.3):
            entry.keys["sync"] = True
        if dice.chance(0.2):
            entry.keys["probe"] = dice.pick(("peek", "claim"))
    for tag in dice.subset(_RECOVERY_TAGS, 0.4):
        entry = traffic.add_plain("message", most_count=16)
        entry.keys |= scope | {"tag": tag}
        entry.at, entry.recv_at = traffic.moment(), traffic.moment()
    return [
        {"do": "revoke", "node": dice.pick(members), "at": spell(traffic.moment())} | scope
        for _ in range(dice.spread(1, 2))
    ]


def restart(dice: Dice, traffic: Traffic) -> list[Table]:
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


def cut(dice: Dice, rig: Rig, traffic: Traffic, first_rule: int) -> list[Table]:
    """A link fails during a last operation, for longer than its sender retries."""
    host, start = rig.tables["host"], _QUIET * traffic.late
    pairs = [(it.src, it.dst) for it in traffic.entries if rig.crosses_wire(it.src, it.dst)]
    operation = traffic.operation()
    if not pairs or "retry_limit" in host or operation == "pingpong":
        return []
    host["retry_limit"] = _RETRIES_BEFORE_GIVING_UP
    src, dst = dice.pick(pairs)
    doomed = traffic.add_plain(operation, (src, dst), most_count=1)
    doomed.keys["status"] = "unreachable"
    doomed.at = start
    if doomed.is_matched:
        doomed.recv_at = start
        # PSM's shortest sends complete as soon as they are copied.
        if rig.target.protocol == "psm":
            doomed.keys["sync"] = True
    for one, other in dice.subset(dict.fromkeys(pairs), 0.5):
        if {one, other} != {src, dst}:
            bystander = traffic.add_plain(traffic.operation(), (one, other))
            bystander.at += start
            bystander.recv_at = start * bystander.is_matched

    if operation == "read":
        src, dst = dst, src
    surely_needed = max(1, doomed.keys["size"] // rig.largest_payload)
    first = {"src": src, "dst": dst, "after": spell(start), "nth": [dice.spread(1, surely_needed)]}
    rest = {"armed_by": first_rule, "until": spell(start + rig.outlasting_retries)}
    return [
        {"do": "drop"} | first,
        {"do": "drop", "src": src, "dst": dst} | rest,
        {"do": "drop", "src": dst, "dst": src, "optional": True} | rest,
    ]
