"""One seed's scenario."""

import contextlib
import functools
from collections.abc import Iterator

from hfisim._backend import BACKENDS, SIMULATED
from hfisim._errors import InputError
from hfisim._generate import episodes
from hfisim._generate.constraints import SECTIONS, Constraints
from hfisim._generate.dice import Dice
from hfisim._generate.faults import Faults
from hfisim._generate.knobs import turn
from hfisim._generate.rig import Rig, draw_rig, pins_for, spell
from hfisim._generate.targets import Target
from hfisim._generate.traffic import LARGEST_IN_ONE_PACKET, Traffic
from hfisim._keys import FORMAT
from hfisim._scenario import Table

_BACKENDS = sorted(name for name, backend in BACKENDS.items() if backend["random"])
_EPISODES = {"revoke": episodes.revoke, "restart": episodes.restart}
_DRAWS_TO_CHECK_A_VALUE = 200


def generate(seed: int, constraints: Constraints, backend: str = "model") -> Table:
    """The scenario's tables, which depend on nothing but the arguments. Raises InputError."""
    dice = Dice(seed)
    target = dice.weighted(usable_targets(constraints, backend))
    rig = _draw_rig(dice, target, constraints, backend)
    traffic = Traffic(dice, rig, _operations(target, constraints), constraints.size)
    rules = _draw_rules(dice, rig, traffic, _fault_kinds(target, constraints, backend))
    entries = [entry.table() for entry in traffic.entries]

    operations = ", ".join(dict.fromkeys(entry["op"] for entry in entries))
    faults = ", ".join(dict.fromkeys(rule["do"] for rule in rules)) or "no faults"
    table: Table = {
        "format": FORMAT,
        "description": f"Seed {seed}: {target}, {rig.nodes} nodes; {operations}; {faults}",
        "protocol": target.protocol,
        "nodes": rig.nodes,
        "seed": seed,
    }
    if backend not in SIMULATED:
        table["watchdog"] = "30s"
    parts: Table = {**rig.tables, "traffic": entries, "fault": rules}
    return table | {name: part for name, part in parts.items() if part}


def _operations(target: Target, constraints: Constraints) -> list[str]:
    least, most = constraints.size
    ruled_out = ("atomic", "active") if least > LARGEST_IN_ONE_PACKET else ()
    return [
        op
        for op in target.operations
        if op in constraints.operations and op not in ruled_out and (most or op != "atomic")
    ]


def _fault_kinds(target: Target, constraints: Constraints, backend: str) -> list[str]:
    ruled_out = [] if backend in SIMULATED else [*_EPISODES]
    if "message" not in constraints.operations:
        ruled_out.append("revoke")
    return [kind for kind in target.faults if kind in constraints.faults and kind not in ruled_out]


def _draw_rules(dice: Dice, rig: Rig, traffic: Traffic, allowed: list[str]) -> list[Table]:
    if not allowed or dice.chance(0.02):
        return []
    kinds = [kind for kind in dice.some(allowed) if traffic.keeps_order or kind not in _EPISODES]
    wanted = rig.focus.faults or dice.pick(((), (), ("drop",)))
    kinds += [kind for kind in wanted if kind in allowed and kind not in kinds]
    last = [
        rule for kind in kinds if kind in _EPISODES for rule in _EPISODES[kind](dice, rig, traffic)
    ]
    rules = Faults(dice, rig, traffic, [kind for kind in kinds if kind not in _EPISODES]).rules
    for template in rig.focus.rules:
        if (rule := turn(dice, template, 1))["do"] in allowed:
            until = 20 * traffic.busy + 8 * rig.timeout
            rules.append(rule | {"until": spell(until), "optional": True})
    if traffic.keeps_order and "drop" in kinds and not last and dice.chance(0.25):
        last = episodes.cut(dice, rig, traffic, len(rules), "duplicate" in allowed)
    return rules + last


def _draw_rig(dice: Dice, target: Target, constraints: Constraints, backend: str) -> Rig:
    """Ends, since `usable_targets` has seen such a draw succeed."""
    choices = pins_for(target, constraints)
    while True:
        with contextlib.suppress(InputError):
            return draw_rig(dice, target, backend in SIMULATED, constraints.nodes, choices)


def _refusal_of_pins(target: Target, constraints: Constraints, backend: str) -> str | None:
    """Each pinned value must go with some choice of the other settings."""
    choices = pins_for(target, constraints)
    narrowed = (
        choices | {name: choices[name] | {key: (value,)}}
        for name in SECTIONS
        for key, values in choices[name].items()
        for value in values
    )
    for only in narrowed:
        causes: list[str] = []
        for seed in range(_DRAWS_TO_CHECK_A_VALUE):
            try:
                draw_rig(Dice(seed), target, backend in SIMULATED, constraints.nodes, only)
                break
            except InputError as error:
                causes.append(str(error))
        else:
            return f"for {target}, {max(causes, key=causes.count)}"
    return None


@functools.lru_cache(maxsize=16)
def usable_targets(constraints: Constraints, backend: str) -> dict[Target, int]:
    """With the weight of each. Raises InputError."""
    if backend not in _BACKENDS:
        raise InputError(f"--backend {backend}: random scenarios run on {', '.join(_BACKENDS)}")
    targets = [it for it in constraints.targets() if backend != "rtl" or it.nic == "hfi"]
    if not targets:
        raise InputError('nics = ["usnic"]: the RTL is an HFI\'s; allow "hfi", or use the model')
    targets = [it for it in targets if _operations(it, constraints)]
    if not targets:
        raise InputError(
            f"operations: none of {', '.join(constraints.operations)} is possible with "
            f"{', '.join(constraints.protocols)} at the allowed sizes"
        )
    if constraints.faults:
        targets = [it for it in targets if _fault_kinds(it, constraints, backend)]
    if not targets:
        raise InputError(
            f"faults: none of {', '.join(constraints.faults)} is possible with the allowed "
            f"protocols, NICs and operations on {backend}"
        )
    refusals = [cause for it in targets if (cause := _refusal_of_pins(it, constraints, backend))]
    if refusals:
        others = "; change it, or narrow `protocols` or `nics`" * (len(refusals) < len(targets))
        raise InputError(refusals[0] + others)
    return {target: target.weight for target in targets}


def left_out(constraints: Constraints, backend: str) -> Iterator[tuple[str, str]]:
    """Each key and name that the constraints single out, and that no seed can draw."""
    targets = usable_targets(constraints, backend)
    possible = {
        "protocols": {it.protocol for it in targets},
        "operations": {op for it in targets for op in _operations(it, constraints)},
        "faults": {kind for it in targets for kind in _fault_kinds(it, constraints, backend)},
    }
    for key, names in possible.items():
        if (allowed := getattr(constraints, key)) != getattr(Constraints(), key):
            yield from ((key, name) for name in allowed if name not in names)
