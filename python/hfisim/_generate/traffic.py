"""The operations of a scenario.

A cancel or a ready send has one right outcome only if its steps come in order, whatever the faults
do. So its first step is early and its second is late: after every early fault has been made good.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from hfisim._generate import focus
from hfisim._generate.dice import Dice
from hfisim._generate.rig import MS, US, Rig, spell
from hfisim._scenario import Table

# The ability that each needs.
_FEATURES = {
    "tag": "tags",
    "mask": "tag_masks",
    "sync": "synchronous_send",
    "probe": "probe",
    "cancel_receive": "cancel_receive",
    "untagged": "untagged_list",
    "data": "remote_data",
    "buffered": "buffered_send",
    "cancel_send": "cancel_send",
    "ready": "ready_send",
    "scope": "communicators",
}
_COMMON_FEATURES = ("blocking", "segments", "offset", "short", "roomy", "unexpected", "wildcard")
_NEED_ORDER = ("cancel_receive", "cancel_send", "ready")
# A scenario has no time beyond an hour, and the episodes need several times this.
_LATEST = 500_000 * MS
_OPERATION_WEIGHTS = {"message": 6, "pingpong": 1, "write": 2, "read": 2, "atomic": 2, "active": 2}

_ANY_TYPE = ("sum", "product", "lor", "land", "lxor", "read", "write", "cswap", "cswap_ne")
_ORDERED = (*_ANY_TYPE, "min", "max", "cswap_le", "cswap_lt", "cswap_ge", "cswap_gt")
_INTEGER = (*_ORDERED, "bor", "band", "bxor", "mswap")
_DATATYPES = (
    *((f"{sign}int{bits}", bits // 8, _INTEGER) for bits in (8, 16, 32, 64) for sign in ("", "u")),
    ("float", 4, _ORDERED),
    ("double", 8, _ORDERED),
    ("long_double", 16, _ORDERED),
    ("float_complex", 8, _ANY_TYPE),
    ("double_complex", 16, _ANY_TYPE),
    ("long_double_complex", 32, _ANY_TYPE),
)
# What the protocols' own headers take from a packet that must hold a whole operation.
_HEADER_BYTES = {"atomic": 188, "active": 128}
_SHARED_MEMORY_PACKET_BYTES = 8192
LARGEST_IN_ONE_PACKET = 32
"""What an atomic or an active message can always carry."""


@dataclass(kw_only=True, slots=True)
class Entry:
    """A [[traffic]] table, with what a fault needs in order to aim at it."""

    keys: Table
    packets: int
    at: int = 0
    recv_at: int = 0

    @property
    def src(self) -> int:
        return int(self.keys["src"])

    @property
    def dst(self) -> int:
        return int(self.keys["dst"])

    @property
    def is_matched(self) -> bool:
        return self.keys["op"] in ("message", "pingpong")

    def limit_count(self, most: int) -> None:
        if (count := self.keys["count"]) > most:
            self.keys["count"], self.packets = most, self.packets // count * most

    def table(self) -> Table:
        times = {"at": self.at, "recv_at": self.recv_at}
        return self.keys | {key: spell(time) for key, time in times.items() if time}


class Traffic:
    """Draws `entries`. Times are in nanoseconds."""

    def __init__(
        self, dice: Dice, rig: Rig, operations: Sequence[str], sizes: tuple[int, int]
    ) -> None:
        self._dice, self._rig, self._sizes = dice, rig, sizes
        self._has_tags = rig.target.has("tags")
        self._operations = {op: _OPERATION_WEIGHTS[op] for op in dice.some(operations)}
        if "message" in operations and dice.chance(0.6):
            self._operations["message"] = _OPERATION_WEIGHTS["message"]
        self._pairs = self._draw_pairs()
        self._tags: list[int] = []

        packets = dice.spread(*rig.focus.packets)
        if not rig.simulated:
            packets = min(packets, 500)
        count = dice.spread(1, 4 + 2 * min(rig.nodes, 8))
        if rig.focus is focus.CROWD:
            count = len(self._pairs)
        elif rig.focus is focus.HUGE_PAGES and dice.chance(0.7):
            count = 1
        self._share = max(4, packets // count)
        self._unit = min(rig.payload, 4096, 16 * rig.piece)
        """The bytes that cost as much CPU time as a packet."""
        self._affordable = self._share * self._unit
        self.busy = 5 * US + packets * (150 + min(rig.payload, 4096) // 8)
        """Roughly how long the traffic takes without faults."""
        if not rig.simulated:
            self.busy *= 100
        late = 100 * rig.longest_timeout + 2000 * self.busy
        if rig.target.protocol == "psm":
            # A full eager ring can pause a flow for 32 timeouts after every few packets (GBN-20).
            flood = rig.focus.flood[1] * rig.focus.flood_sizes[1] if rig.focus.flood else 0
            unplanned = count * sizes[0] + flood
            late += 20 * rig.timeout * (packets + unplanned // rig.payload)
        self.late = min(late, _LATEST) // MS * MS + MS
        self.keeps_order = rig.simulated and late <= _LATEST
        """Whether all that is early is sure to be over by `late`."""
        features = [*_COMMON_FEATURES, *(it for it in _FEATURES if rig.target.has(_FEATURES[it]))]
        self._features = [
            feature
            for feature in dice.subset(features, dice.pick((0.2, 0.5, 0.8)))
            if self.keeps_order or feature not in _NEED_ORDER
        ]
        pairs = self._pairs
        if rig.focus is not focus.CROWD:
            pairs = [dice.pick(pairs) for _ in range(count)]
        self.entries = [self._draw_entry(self.operation(), pair) for pair in pairs]
        if "message" in operations and rig.focus.flood:
            self._add_floods(rig.focus.flood)
        if "message" in operations and "wildcard" in self._features:
            self._add_wildcards()
        self._add_lookalikes()
        self._spare_untagged_pingpongs()
        self._unblock_cancels()

    def operation(self) -> str:
        return self._dice.weighted(self._operations)

    def add_plain(
        self, op: str, pair: tuple[int, int] | None = None, most_count: int = 64
    ) -> Entry:
        """Adds an entry that has no options for how it is matched or how it ends."""
        entry = self._draw_plain(op, pair or self._dice.pick(self._pairs))
        entry.limit_count(most_count)
        self.entries.append(entry)
        return entry

    def _uses(self, feature: str, probability: float = 0.4) -> bool:
        return feature in self._features and self._dice.chance(probability)

    def _draw_pairs(self) -> list[tuple[int, int]]:
        nodes = self._rig.nodes
        if self._rig.focus is focus.CROWD:
            return [(src, dst) for dst in range(min(nodes, 16)) for src in range(min(dst, 8))]
        hub = self._dice.between(0, nodes - 1)
        others = [node for node in range(nodes) if node != hub]
        inward, outward = [(node, hub) for node in others], [(hub, node) for node in others]
        ring = [(node, (node + 1) % nodes) for node in range(nodes)]
        return self._dice.pick((inward, outward, inward + outward, ring, ring + inward))

    def moment(self) -> int:
        """An early time: mostly while packets flow, and sometimes while a timer runs."""
        span = self._dice.pick((self.busy // 4, self.busy, self.busy, 2 * self._rig.timeout))
        return self._dice.between(0, span)

    def _draw_size(self) -> int:
        dice, rig = self._dice, self._rig
        least, most = self._sizes
        most = max(least, min(most, self._affordable))
        how = dice.between(0, 9)
        if dice.chance(rig.focus.long_share):
            size = dice.spread(min(rig.long_above + 1, most // 2), most)
            if rig.focus is focus.HUGE_PAGES:
                size = dice.between(most // 4, most)
        elif dice.chance(0.06):
            size = dice.pick((0, 0, 1, 8, 16))
        elif how < 3:
            size = dice.between(most // 4, most)
        elif how < 5 and (edges := [edge for edge in rig.thresholds if edge <= most]):
            size = dice.pick(edges) * dice.pick((1, 1, 1, 2)) + dice.between(-2, 4)
        elif how < 7:
            # Whole packets, with and without the protocols' headers.
            header = dice.pick((0, 0, 4, 8, 20, 24, 32, 48, 64, 68, 76, 84))
            payload = dice.pick((rig.payload, rig.pio_payload, 4096)) - header
            size = payload * dice.spread(1, 4) + dice.between(-3, 4)
        else:
            size = dice.spread(0, most)
        return size if least <= size <= most else dice.spread(least, most)

    def _sized(self, op: str, pair: tuple[int, int], size: int) -> Entry:
        dice, rig = self._dice, self._rig
        each = 1 + size // rig.payload
        cost = 1 + size // self._unit + 48 // (4 * rig.piece)
        most = max(1, self._share // (2 * cost if op == "pingpong" else cost))
        count = dice.between(1, most) if dice.chance(0.6) else dice.spread(1, most)
        keys = {"op": op, "src": pair[0], "dst": pair[1], "size": size, "count": count}
        if count > 1 and dice.chance(0.4):
            keys["outstanding"] = dice.spread(1, 2 * count)
        return Entry(keys=keys, packets=each * count, at=self.moment() if dice.chance(0.3) else 0)

    def _draw_plain(self, op: str, pair: tuple[int, int]) -> Entry:
        dice = self._dice
        if op == "atomic":
            entry = self._draw_atomic(pair)
        elif op == "active":
            most = min(self._sizes[1], self._rig.pio_payload - _HEADER_BYTES[op])
            size = most if dice.chance(0.1) else dice.spread(self._sizes[0], most)
            entry = self._sized(op, pair, size)
            entry.keys |= {"arguments": dice.between(0, 10), "reply": dice.chance(0.5)}
        else:
            entry = self._sized(op, pair, self._draw_size())
        if op != "active":
            self._lay_out(entry.keys)
        return entry

    def _draw_entry(self, op: str, pair: tuple[int, int]) -> Entry:
        dice = self._dice
        entry = self._draw_plain(op, pair)
        keys = entry.keys
        if self._uses("blocking", 0.3):
            keys["blocking"] = True
        if op in ("write", "read", "atomic") and keys["size"] and dice.chance(0.1):
            keys["bad_access"] = dice.pick(("key", "range", "permission"))
        if op in ("message", "pingpong", "write") and self._uses("data"):
            keys["remote_data"] = True
        if entry.is_matched:
            self._dress_message(entry)
        return entry

    def _draw_atomic(self, pair: tuple[int, int]) -> Entry:
        dice = self._dice
        least, most = self._sizes
        # Zero bytes are no atomic, and some whole number of elements must be in the range.
        fitting = [it for it in _DATATYPES if max(1, -(-least // it[1])) * it[1] <= most]
        datatype, element, atomics = dice.pick(fitting)
        atomic = dice.pick(atomics) if dice.chance(0.7) else "sum"
        packet = min(self._rig.payload, _SHARED_MEMORY_PACKET_BYTES)
        room = (packet - _HEADER_BYTES["atomic"]) // (2 if "swap" in atomic else 1)
        elements = dice.spread(max(1, -(-least // element)), min(most, room) // element)
        entry = self._sized("atomic", pair, elements * element)
        entry.keys |= {"atomic": atomic, "datatype": datatype, "fetch": dice.chance(0.5)}
        return entry

    def _lay_out(self, keys: Table) -> None:
        dice = self._dice
        if self._uses("segments", 0.5):
            keys["segments"] = dice.spread(2, 20)
        if offsets := self._rig.focus.recv_offsets:
            keys["recv_offset"] = dice.between(*offsets)
        elif self._uses("offset", 0.8):
            near = dice.pick((0, 0, 64, 2048, 4096 - 64, 4096 - 32, 4096))
            keys["recv_offset"] = abs(near + dice.between(-4, 4))

    def _fresh_tag(self) -> int:
        bits = min(self._rig.target.max_tag.bit_length(), 63)
        # Its low byte is its own, and is above the tags that the engine gives out.
        high = self._dice.pick((0, (1 << bits) - 1, self._dice.between(0, 1 << 27)))
        self._tags.append(high & ~0xFF | 0xFF - len(self._tags))
        return self._tags[-1]

    def _dress_message(self, entry: Entry) -> None:
        dice, keys = self._dice, entry.keys
        size = keys["size"]
        if self._uses("unexpected", 0.6):
            entry.recv_at = self.moment()
        if size and self._uses("short", 0.3):
            keys["recv_size"] = dice.pick((dice.spread(0, size - 1), size - dice.spread(1, size)))
        elif self._uses("roomy"):
            keys["recv_size"] = size + dice.spread(1, 8192)
        if not self._has_tags:
            return
        # Never a pingpong, whose receives other untagged messages would fill.
        if keys["op"] == "message" and self._uses("untagged", 0.3):
            keys["tagged"] = False
            return
        if self._uses("tag"):
            keys["tag"] = self._fresh_tag()
            if self._uses("mask"):
                keys["recv_mask"] = dice.between(0, 1 << 50) << 8 | 0xFF
                keys["recv_tag"] = keys["tag"] ^ ~keys["recv_mask"] & (1 << 63) - 1
        if self._uses("wildcard", 0.2):
            keys["recv_src"] = "any"
        if self._uses("scope"):
            keys |= {"communicator": dice.pick((0, 1, 2, 4095)), "context": dice.between(0, 5)}
        if self._uses("sync"):
            keys["sync"] = True
        elif self._uses("buffered"):
            keys["buffered"] = True
        if self._uses("probe", 0.3):
            discards = self._rig.target.has("discard") and "recv_size" not in keys
            keys["probe"] = dice.pick(("peek", "claim", "discard")[: 3 if discards else 2])
        elif keys["op"] == "message":
            self._time_strictly(entry)

    def _time_strictly(self, entry: Entry) -> None:
        dice, keys = self._dice, entry.keys
        uncancelled = "truncated" if keys.get("recv_size", keys["size"]) < keys["size"] else "ok"
        if self._uses("cancel_receive", 0.25):
            entry.limit_count(64)
            if dice.chance(0.8):
                keys["recv_cancel_at"] = spell(entry.recv_at + self.moment())
                entry.at += self.late
            else:
                keys |= {"recv_cancel_at": spell(self.late), "status": uncancelled}
        elif self._uses("cancel_send", 0.3):
            entry.limit_count(64)
            keys.pop("outstanding", None)
            if dice.chance(0.7):
                keys["cancel_at"] = spell(entry.at + self.moment())
                entry.recv_at += self.late
            else:
                entry.at += self.late
                keys |= {"cancel_at": spell(entry.at + self.moment()), "status": uncancelled}
        elif "sync" not in keys and self._uses("ready", 0.3):
            keys["ready"] = True
            entry.limit_count(64)
            # A longer one is a rendezvous, which waits for its receive and is never `not_ready`.
            if keys["size"] > self._rig.ready_limit or dice.chance(0.7):
                entry.at += self.late
            else:
                entry.recv_at += self.late
                keys["status"] = "not_ready"

    def _add_lookalikes(self) -> None:
        """Beside sends that are cancelled, some with the same envelope that must stay."""
        for entry in [it for it in self.entries if "cancel_at" in it.keys]:
            if "status" in entry.keys or self._dice.chance(0.4):
                continue
            if "tag" not in entry.keys:
                entry.keys["tag"] = self._fresh_tag()
            keys = {key: value for key, value in entry.keys.items() if key != "cancel_at"}
            at = self._dice.pick((0, entry.at, entry.at))
            self.entries.append(dataclasses.replace(entry, keys=keys, at=at))

    def _add_floods(self, counts: tuple[int, int]) -> None:
        """Many messages at once, beside an entry or against it."""
        dice, wanted = self._dice, self._rig.focus.flood_sizes
        least, most = max(self._sizes[0], wanted[0]), min(self._sizes[1], wanted[1])
        if least > most:
            return
        for _ in range(1 if self._rig.focus is focus.MARATHON else dice.spread(1, 2)):
            beside = dice.pick(self.entries)
            src, dst = dice.pick(((beside.src, beside.dst), (beside.dst, beside.src)))
            count = dice.between(*counts)
            size = dice.spread(least, most)
            keys = {"op": "message", "src": src, "dst": dst, "size": size, "count": count}
            keys["outstanding"] = min(count, 300)
            self._lay_out(keys)
            packets = count * (1 + size // self._rig.payload)
            self.entries.append(Entry(keys=keys, packets=packets, at=beside.at % self.late))

    def _add_wildcards(self) -> None:
        """Entries whose receives are all alike, so that any of them may take any message."""
        dice = self._dice
        src, dst = dice.pick(self._pairs)
        rivals = [it for it in self.entries if it.is_matched and dst in (it.src, it.dst)]
        wanted: Table = {"recv_src": "any"} if dice.chance(0.6) else {}
        after = 0
        if not self._has_tags:
            wanted = {} if rivals else wanted
        elif dice.chance(0.5) and all(_is_posted_once(it) for it in rivals):
            # The other entries' receives are all posted first, and so take their own messages.
            wanted["recv_tag"] = "any"
            after = max((max(it.at, it.recv_at) for it in rivals), default=0)
        else:
            wanted["tag"] = self._fresh_tag()
        sources = [one for one, other in self._pairs if other == dst and "recv_src" in wanted]
        group = [
            self._sized("message", (dice.pick(sources or [src]), dst), self._draw_size())
            for _ in range(dice.between(2, 3))
        ]
        wanted["recv_size"] = dice.pick((max, max, min))(entry.keys["size"] for entry in group)
        # A claim takes its message at once, so the entries' probes cannot both see it.
        if self._uses("probe", 0.3):
            wanted["probe"] = "claim"
        for entry in group:
            entry.keys |= wanted
            entry.limit_count(1 + min(32, self._affordable // (1 + wanted["recv_size"])))
            entry.recv_at = after + (self.moment() if dice.chance(0.5) else 0)
            if self._uses("sync"):
                entry.keys["sync"] = True
        self.entries += group

    def _spare_untagged_pingpongs(self) -> None:
        """Messages without tags fill each other's receives, which a pingpong does not survive."""
        if self._has_tags:
            return
        kept: list[Entry] = []
        for entry in self.entries:
            rivals = [it for it in kept if {it.src, it.dst} == {entry.src, entry.dst}]
            if not rivals or all(it.keys["op"] == "message" for it in (entry, *rivals)):
                kept.append(entry)
        self.entries = kept

    def _unblock_cancels(self) -> None:
        """A blocking send can hold its node's other sends up past the time that they need."""
        if any("status" in entry.keys or "cancel_at" in entry.keys for entry in self.entries):
            for entry in self.entries:
                entry.keys.pop("blocking", None)


def _is_posted_once(entry: Entry) -> bool:
    return not any(key in entry.keys for key in ("probe", "cancel_at", "recv_cancel_at", "status"))
