"""The nodes and their settings, and what follows from those for the traffic and the faults."""

from dataclasses import dataclass
from typing import Any

from hfisim import _native
from hfisim._errors import InputError
from hfisim._generate import knobs
from hfisim._generate.constraints import SECTIONS, Constraints, thaw
from hfisim._generate.dice import Dice
from hfisim._generate.focus import Focus, draw_focus
from hfisim._generate.knobs import KIB, MIB
from hfisim._generate.targets import Target
from hfisim._scenario import Table

US = 1000
MS = 1000 * US

_SAME_EVERYWHERE = (
    "extended_psn",
    "initial_psn",
    "initial_msgseq",
    "initial_sequence",
    "first_message_id",
)
_ETHERNET_HEADERS = 42
# Times are planned as multiples of a timeout, and a scenario has none beyond an hour.
_LONGEST_TIMEOUT = 10_000 * MS


def spell(nanoseconds: int) -> str:
    for unit, size in (("ms", MS), ("us", US)):
        if nanoseconds % size == 0:
            return f"{nanoseconds // size}{unit}"
    return f"{nanoseconds}ns"


def _number(table: Table, key: str, default: int) -> int:
    """Reads a size or a count, which a constraints file may spell with a unit."""
    value = table.get(key, default)
    return value if isinstance(value, int) else _native.size_bytes({key: value})


def _is(table: Table, key: str, choice: str) -> bool:
    return str(table.get(key)).strip().lower() == choice


@dataclass(kw_only=True)
class Rig:
    """Times are in nanoseconds."""

    target: Target
    simulated: bool
    focus: Focus
    nodes: int
    tables: dict[str, Table]
    """[nic], [host], [timing], [switch] and any [nodeN]."""

    def __post_init__(self) -> None:
        nic, host = self.tables["nic"], self.tables["host"]
        each = [(nic, host)] + [
            (nic | own.get("nic", {}), host | own.get("host", {}))
            for name, own in self.tables.items()
            if name.startswith("node")
        ]
        self.nodes_per_nic = _number(nic, "nodes_per_nic", 1)
        self.has_sdma = all(nic.get("sdma", True) for nic, _ in each)
        payloads = [self._payloads(nic, host) for nic, host in each]
        self.payload = min(payload for payload, _ in payloads)
        """The most that a packet between any two nodes carries, with the protocol's header."""
        self.pio_payload = min(payload for _, payload in payloads)
        self.largest_payload = max(payload for payload, _ in payloads)
        self.ready_limit = min(_number(host, "ready_limit", 1 << 32) for _, host in each)
        self.eager_limit = max(_number(host, "eager_limit", 131040) for _, host in each)
        """CH3's. Every node sends a longer message by rendezvous."""
        self.piece = min(_number(host, "max_piece", MIB) for _, host in each)
        thresholds, long_key = self.target.profile.thresholds, self.target.profile.long_above
        self.thresholds = [
            _number(host, key, default) for _, host in each for key, default in thresholds.items()
        ]
        self.long_above = max(
            self.payload, _number(host, long_key, thresholds[long_key]) if long_key else 0
        )
        """A longer message waits for its receiver's leave."""
        first, self.longest_timeout = self._timeouts(host)
        self.timeout = min(first, _LONGEST_TIMEOUT)
        self.has_cca = any(host.get("cca", True) for _, host in each)

    def _payloads(self, nic: Table, host: Table) -> tuple[int, int]:
        if not self.target.has_hfi:
            datagram = _number(nic, "mtu", 1500) - _ETHERNET_HEADERS
            return datagram, datagram
        mtu = _number(host, "endpoint_mtu", 10 * KIB)
        if self.target.nic == "hfi":
            mtu = min(mtu, _number(nic, "mtu", 10 * KIB))
        by_pio = min(mtu, (_number(nic, "pio_credits", 320) // 2 - 1) * 64)
        return mtu if self.target.drives_hfi else by_pio, by_pio

    def _timeouts(self, host: Table) -> list[int]:
        scale = host.get("timer_scale", 1)
        if isinstance(scale, str):
            scale = float(scale.strip().removesuffix("%")) / (100 if "%" in scale else 1)
        declared = self.target.keys_of("host")
        times = (
            _native.picoseconds({key: host.get(key, declared[key]["initial"])}) // 1000
            for key in self.target.profile.timeouts
        )
        return [max(US, round(scale * time)) for time in times]

    def number_at(self, node: int, key: str, default: int) -> int:
        """A size or count in that node's [host]."""
        own = self.tables.get(f"node{node}", {}).get("host", {})
        return _number(self.tables["host"] | own, key, default)

    def crosses_wire(self, src: int, dst: int) -> bool:
        """A protocol may join the nodes of one NIC by memory."""
        same_nic = src // self.nodes_per_nic == dst // self.nodes_per_nic
        return not (same_nic and self.target.has("shared_memory"))


def _draw_nic(dice: Dice, target: Target, simulated: bool, share: float) -> Table:
    nic: Table = {}
    if dice.chance(min(2 * share, 0.8)):
        nic["mtu"] = dice.pick(knobs.HFI_MTUS if target.nic == "hfi" else knobs.USNIC_MTUS)
    if target.nic == "usnic" and simulated:
        nic |= knobs.turn(dice, knobs.USNIC, share)
    if target.has_hfi:
        nic |= knobs.turn(dice, knobs.HFI, share)
    if target.drives_hfi:
        nic |= knobs.turn(dice, knobs.HFI_FOR_PSM, share)
    return nic


def _draw_timers(dice: Dice, target: Target, simulated: bool) -> Table:
    """Short timers race with the packets. They get retries enough to outlast any fault."""
    protocol, retries = target.protocol, {"retry_limit": 100_000}
    if not simulated:
        return retries | ({"timer_scale": 0.02} if protocol == "psm" else {})
    if dice.chance(0.5):
        return {"timer_scale": 0.02} if protocol == "psm" and dice.chance(0.4) else {}
    if dice.chance(0.4):
        scales = (0.01, 0.001, 0.0002) if protocol == "psm" else (0.1, 0.02)
        return retries | {"timer_scale": dice.pick(scales)}
    first, longest = target.profile.timeouts
    wait = dice.spread(10, 2000) * US
    return retries | {first: spell(wait), longest: spell(max(MS, wait * dice.pick((1, 4, 50))))}


def _draw_sharing(dice: Dice, target: Target, simulated: bool, nodes: int) -> Table:
    can_share = target.nic == "hfi" or (simulated and not target.has_hfi)
    if not can_share or not dice.chance(0.1 if nodes == 2 else 0.4):
        return {}
    sharing: Table = {"nodes_per_nic": dice.spread(2, min(nodes, 8))}
    if target.nic == "hfi" and dice.chance(0.5):
        sharing["shared_context"] = True
    return sharing


def _reconcile(target: Target, nic: Table, host: Table) -> None:
    """Changes the values that rule each other out."""
    if target.has_hfi:
        mtu = _number(nic, "mtu", 10 * KIB) if target.nic == "hfi" else 10 * KIB
        if _number(nic, "eager_buffer_size", mtu) < mtu:
            nic["eager_buffer_size"] = 1 << (mtu - 1).bit_length()
        if _number(nic, "header_queue_entries", 1) % 13 == 0:
            nic["header_queue_mode"] = "tail"
        if nic.get("shared_context"):
            least = 2 * _number(nic, "nodes_per_nic", 1)
            if _number(nic, "expected_entries", least) < least:
                nic["expected_entries"] = 16
    if "receive_buffer_size" in nic:
        least = -(-_number(nic, "mtu", 1500) // 8)
        if _number(nic, "receive_buffer_size", least) < least:
            nic["receive_buffer_size"] = least
    if _is(host, "send_engine", "dma") and not nic.get("sdma", True):
        host["send_engine"] = "auto"
    if host.get("cca_prescan") and (nic.get("shared_context") or not host.get("cca", True)):
        host["cca_prescan"] = False
    if _number(host, "ccti_min", 0) > _number(host, "ccti_limit", 127):
        host["ccti_min"] = 0
    if "held_packet_limit" in host:
        host["nack"] = True


def _draw_own(
    dice: Dice, target: Target, simulated: bool, common: dict[str, Table], has_own_nic: bool
) -> dict[str, Table]:
    drawn = {
        "nic": _draw_nic(dice, target, simulated, 0.2) if has_own_nic else {},
        "host": knobs.turn(dice, target.profile.knobs, 0.2),
    }
    own = {
        name: common[name] | {k: v for k, v in drawn[name].items() if k not in _SAME_EVERYWHERE}
        for name in SECTIONS
    }
    _reconcile(target, own["nic"], own["host"])
    return own


def _draw_tables(
    dice: Dice, target: Target, simulated: bool, focus: Focus, nodes: int, pins: dict[str, Table]
) -> dict[str, Table]:
    share = dice.pick((0.05, 0.15, 0.3, 0.5))
    nic = {"kind": target.nic} | _draw_sharing(dice, target, simulated, nodes)
    nic |= _draw_nic(dice, target, simulated, share)
    host = _draw_timers(dice, target, simulated)
    host |= knobs.turn(dice, target.profile.knobs, share)
    tables = {"nic": nic, "host": host}
    for name, focused in (("nic", focus.nic), ("host", focus.host)):
        known = target.keys_of(name)
        tables[name] |= {k: v for k, v in knobs.turn(dice, focused, 1).items() if k in known}
        tables[name] |= pins[name]
    if any(pins.values()):
        _check_values(target, nodes, tables)
    _reconcile(target, nic, host)
    for name in SECTIONS:
        for key, value in pins[name].items():
            if tables[name][key] != value:
                raise InputError(f"{name}.{key}: the other settings rule this value out")
    if simulated and dice.chance(0.5):
        tables["timing"] = knobs.turn(dice, knobs.TIMING[target.nic], share)
        tables["switch"] = knobs.turn(dice, knobs.SWITCH[target.nic], share)

    if simulated:
        tables["timing"] = tables.get("timing", {}) | knobs.turn(dice, focus.timing, 1)

    per_nic = _number(nic, "nodes_per_nic", 1)
    special = dice.subset(range(min(nodes, 4)), 0.5) if dice.chance(0.3) else []
    for node in special:
        # A NIC's settings bind all of its nodes, so a shared one keeps the common ones.
        own = _draw_own(dice, target, simulated, tables, has_own_nic=per_nic == 1)
        if all(own[name][key] == value for name in SECTIONS for key, value in pins[name].items()):
            tables[f"node{node}"] = {
                name: changed
                for name in SECTIONS
                if (changed := {k: v for k, v in own[name].items() if tables[name].get(k) != v})
            }
    return tables


def _check_values(target: Target, nodes: int, tables: dict[str, Table]) -> None:
    traffic = [{"src": 0, "dst": 1, "size": 0}]
    _native.validate({"protocol": target.protocol, "nodes": nodes, "traffic": traffic} | tables)


def _draw_nodes(dice: Dice, least: int, most: int) -> int:
    extra = dice.weighted({0: 50, 1: 20, 2: 15, 6: 13, 14: 2})
    return min(most, least + dice.between((extra + 1) // 2, extra))


def pins_for(target: Target, constraints: Constraints) -> dict[str, dict[str, tuple[Any, ...]]]:
    """Those that this protocol and NIC have a key for."""
    return {
        name: {key: v for key, v in getattr(constraints, name) if key in target.keys_of(name)}
        for name in SECTIONS
    }


def draw_rig(
    dice: Dice,
    target: Target,
    simulated: bool,
    node_range: tuple[int, int],
    choices: dict[str, dict[str, tuple[Any, ...]]],
) -> Rig:
    """Raises InputError if what was drawn does not go with the pinned values."""
    focus = draw_focus(dice, target, simulated)
    least, most = node_range
    nodes = min(max(least, focus.nodes), most) if focus.nodes else _draw_nodes(dice, least, most)
    pins = {
        name: {key: thaw(dice.pick(values)) for key, values in choices[name].items()}
        for name in SECTIONS
    }
    tables = _draw_tables(dice, target, simulated, focus, nodes, pins)
    if any(pins.values()):
        _check_values(target, nodes, tables)
    return Rig(target=target, simulated=simulated, focus=focus, nodes=nodes, tables=tables)
