"""The faults of a scenario. Every rule stops: it counts its packets, or it has an `until`."""

import copy
from collections.abc import Sequence

from hfisim._generate.dice import Dice
from hfisim._generate.profiles import PSM_LONG, Opcodes
from hfisim._generate.rig import US, Rig, spell
from hfisim._generate.targets import LOSSES, WIRE_FAULTS, declared_keys
from hfisim._generate.traffic import Entry, Traffic
from hfisim._scenario import Table

_RHF_ERRORS = ("ICRC", "ECC", "LEN", "DC", "DCUN", "KHDRLEN")
# The header bytes by which an HFI sorts a packet: LNH, opcode, FECN, queue pair, TID and version.
_STEERING_BYTES = (1, 8, 12, 13, 13, 13, 15, 22, 23)
_MOST_RESTARTS = 254  # TID-21
_KIND_WEIGHTS = {"drop": 4, "delay": 2, "duplicate": 2, "corrupt": 1.5, "flag": 1.5}


class Faults:
    """Draws `rules` of the given kinds. Times are in nanoseconds."""

    def __init__(self, dice: Dice, rig: Rig, traffic: Traffic, kinds: Sequence[str]) -> None:
        self._dice, self._rig, self._traffic = dice, rig, traffic
        self._protocol, self._profile = rig.target.protocol, rig.target.profile
        self.rules: list[Table] = []
        self._loss_left = 0.4  # in all; more, or for longer, can use up a retry limit
        if not kinds:
            return
        weights = {kind: _KIND_WEIGHTS.get(kind, 1) for kind in kinds}
        self._wire_kinds = [kind for kind in weights if kind in WIRE_FAULTS and kind != "hold"]
        on_wire = [it for it in traffic.entries if rig.crosses_wire(it.src, it.dst)]
        for _ in range(dice.spread(1, 8) + len(weights) // 2):
            kind, entry = dice.weighted(weights), dice.pick(on_wire or traffic.entries)
            if kind == "hold":
                self._hold(entry)
            elif kind not in WIRE_FAULTS:
                self._outage(kind, entry)
            elif dice.chance(0.35):
                self._noise(kind, entry)
            else:
                self._aim(kind, entry)

    def _add(self, kind: str, keys: Table) -> None:
        self.rules.append({"do": kind} | keys | self._effect(kind) | {"optional": True})

    def _span(self) -> int:
        """A time on the scale of a packet, of the whole traffic, or of a timeout."""
        most = self._dice.pick((3 * US, 30 * US, self._traffic.busy, 3 * self._rig.timeout))
        return self._dice.between(max(1, most // 30), most)

    def _effect(self, kind: str) -> Table:
        """The keys that only this kind of fault has."""
        dice = self._dice
        if kind == "delay" or (kind in ("duplicate", "hold") and dice.chance(0.6)):
            return {"by": spell(self._span())}
        if kind == "corrupt" and dice.chance(0.4):
            if self._protocol == "psm" and dice.chance(0.5):
                return {"header_offset": dice.pick(_STEERING_BYTES)}
            offset = dice.between(0, 55 if self._protocol == "psm" else 19)
            return {"header_offset": offset, "xor": dice.spread(1, 127)}
        if kind == "truncate":
            return {"to": dice.spread(0, dice.pick((8, self._rig.payload - 1)))}
        if kind == "flag":
            return {"rhf": dice.some(_RHF_ERRORS) if dice.chance(0.2) else [dice.pick(_RHF_ERRORS)]}
        return {}

    def _start(self, entry: Entry) -> int:
        return max(entry.at, entry.recv_at) if self._dice.chance(0.7) else entry.at

    def _epoch(self, time: int) -> int:
        return time - time % self._traffic.late

    def _opcodes(self, entry: Entry) -> Opcodes:
        path, opcodes = entry.keys["op"], self._profile.opcodes
        if path not in opcodes or path == "message":
            path = "long" if entry.keys["size"] > self._rig.long_above else "message"
        return opcodes.get(path, opcodes["message"])

    def _select(self, entry: Entry) -> Table:
        dice = self._dice
        is_forward = dice.chance(0.7)
        src, dst = (entry.src, entry.dst) if is_forward else (entry.dst, entry.src)
        keys: Table = {"src": src, "dst": dst}
        if dice.chance(0.75):
            keys["opcode"] = list(dice.pick(self._opcodes(entry)[not is_forward]))
        return keys

    def _noise(self, kind: str, entry: Entry) -> None:
        """Hits packets at random or at a fixed stride, or all of them for a while."""
        dice, timeout = self._dice, self._rig.timeout
        keys = self._select(entry) if dice.chance(0.4) else {}
        start = self._start(entry)
        if dice.chance(0.15):
            start += dice.between(0, self._traffic.busy // 4)
            self._add(kind, keys | {"after": spell(start), "until": spell(start + self._span())})
            return
        # The cost of go-back-N grows with the losses, so a long run gets fewer.
        hits = dice.spread(2, 60)
        share = min(0.3, max(0.002, hits / sum(it.packets for it in self._traffic.entries)))
        if kind in ("mark", "duplicate") and dice.chance(0.3):
            share = dice.pick((0.3, 0.6, 1))
        if kind in LOSSES or kind == "delay":
            share = min(share, max(0.002, self._loss_left))
            self._loss_left -= share
        if start >= self._traffic.late:
            keys["after"] = spell(self._epoch(start))
        length = self._traffic.busy * dice.pick((1, 4, 20)) + timeout * dice.pick((0, 2, 8, 20))
        keys["until"] = spell(start + length)
        if dice.chance(0.15):
            keys |= {"every": round(1 / share), "attempt": 1}
        else:
            keys["probability"] = round(share, 3)
        self._add(kind, keys)

    def _aim(self, kind: str, entry: Entry) -> None:
        """Hits chosen packets, and perhaps then the packets that would repair that."""
        dice = self._dice
        if self._profile.connection and dice.chance(0.08):
            opcode = dice.pick(self._profile.connection)
            self._add(kind, {"opcode": opcode, "nth": dice.some((1, 2, 3))})
            return
        keys = self._select(entry)
        among = entry.packets if keys["src"] == entry.src else 1 + entry.packets // 16
        if keys.get("opcode") == PSM_LONG and kind in LOSSES and dice.chance(0.15):
            self._persist(kind, keys)
            return
        if keys.get("opcode") == PSM_LONG and dice.chance(0.3):
            keys["last_in_window"], among = True, entry.keys["count"]
        elif self._protocol == "psm" and "opcode" not in keys and dice.chance(0.3):
            keys["ack_req"], among = True, 1 + among // 8
        if entry.at >= self._traffic.late:
            keys["after"] = spell(entry.at)
        first = dice.pick((dice.spread(1, among), dice.between(1, among), among))
        hits = [first + step for step in range(dice.pick((1, 1, 1, 2, 4)))]
        hits += [dice.spread(1, among) for _ in range(dice.spread(0, 3))]
        self._add(kind, keys | {"nth": sorted(set(hits))})
        if dice.chance(0.3):
            # A second fault meets the same packets, or the ones just behind them.
            twin = {"nth": sorted({hit + dice.pick((0, 0, 0, 1)) for hit in hits})}
            self._add(dice.pick(self._wire_kinds), copy.deepcopy(keys) | twin)
        while kind != "mark" and dice.chance(0.45):
            self._follow_up(keys["src"], keys["dst"])

    def _persist(self, kind: str, keys: Table) -> None:
        """Hits one sequence of the first tidflow again and again, so that its window restarts."""
        dice, rig = self._dice, self._rig
        first = rig.number_at(keys["dst"], "initial_tidflow_sequence", 0)
        # With congestion control, each restart after the first few is followed by a long pause.
        times = dice.between(2, 7) if rig.has_cca or dice.chance(0.5) else _MOST_RESTARTS + 2
        place = {"flow": 0, "sequence": (first + dice.spread(0, 7)) % 2048}
        self._add(kind, keys | place | {"opcode": "EXPTID", "nth": list(range(1, times + 1))})

    def _follow_up(self, src: int, dst: int) -> None:
        dice = self._dice
        complaints, retries = self._profile.recovery
        keys: Table = dice.pick(
            (
                {"src": dst, "dst": src, "opcode": list(complaints)},
                {"src": dst, "dst": src},
                {"src": src, "dst": dst, "opcode": list(retries)},
                {"src": src, "dst": dst, "attempt": 2},
                {"src": src, "dst": dst, "attempt": dice.between(2, 3)},
            )
        )
        keys |= {"armed_by": len(self.rules) - 1, "nth": dice.pick(([1], [1], [2], [1, 2]))[:]}
        self._add(dice.pick(self._wire_kinds), keys)

    def _hold(self, entry: Entry) -> None:
        """Holds the first sending of a packet that its sender must repeat, which releases it."""
        dice = self._dice
        opcodes = dice.pick(self._opcodes(entry)[0])
        if "ack" in opcodes:
            return
        keys = {"src": entry.src, "dst": entry.dst, "opcode": list(opcodes)}
        release = keys | {"opcode": list(opcodes)}
        nth = dice.spread(1, entry.packets)
        # Not past the entry's own time, since a later link may be cut and then repeats nothing.
        until = spell(self._epoch(max(entry.at, entry.recv_at)) + self._traffic.late // 2)
        self._add("hold", keys | {"attempt": 1, "until": until, "nth": [nth], "release": release})

    def _outage(self, kind: str, entry: Entry) -> None:
        dice, rig = self._dice, self._rig
        keys: Table = {"node": dice.pick((entry.src, entry.dst))}
        if self.rules and dice.chance(0.25):
            keys |= {"armed_by": len(self.rules) - 1, "at": spell(dice.spread(0, 5 * US))}
        else:
            keys["at"] = spell(self._start(entry) + dice.spread(256, self._traffic.busy // 2))
        if "duration" in declared_keys("action", kind):
            keys["duration"] = spell(self._span())
        if kind == "stall":
            units = ["host", "host", "receive"]
            if rig.target.has_hfi:
                units.append("pio")
            if not rig.target.has_hfi or (rig.target.drives_hfi and rig.has_sdma):
                units.append("sdma")
            keys["unit"] = dice.pick(units)
        self._add(kind, keys)
