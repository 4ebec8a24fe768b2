"""What each protocol offers on each NIC, as the engine declares it."""

import functools
from dataclasses import dataclass
from typing import Any

from hfisim import _native
from hfisim._generate.profiles import PROFILES, Profile

_SCHEMA = _native.schema()
_REGISTERED = _native.protocols()
_ACTIONS = {group["variant"]: group for group in _SCHEMA if group["kind"] == "action"}
# The ability that each needs.
_OWN_OPERATIONS = {
    "write": "remote_memory",
    "read": "remote_memory",
    "atomic": "atomics",
    "active": "active_messages",
}

PROTOCOLS = tuple(PROFILES)
NICS = ("hfi", "usnic")
OPERATIONS = ("message", "pingpong", *_OWN_OPERATIONS)

NEVER_GENERATED = {"inject": "an injected packet may rightly fail a run"}
"""With the reason. Every seed must be able to pass, so any fault that the NIC misses is here."""
FAULTS = tuple(kind for kind in _ACTIONS if kind not in NEVER_GENERATED)
WIRE_FAULTS = tuple(kind for kind in FAULTS if _ACTIONS[kind]["selects_packets"])
LOSSES = ("drop", "corrupt", "truncate", "flag")
"""The faults that cost a packet. The generator rations them, and the shrinker reads this too."""


@functools.cache
def declared_keys(section: str, variant: str) -> dict[str, dict[str, Any]]:
    """The engine's declarations of the keys of a kind of NIC, a protocol's host, or an action."""
    return {
        key["name"]: key
        for group in _SCHEMA
        if group["kind"] == section and group["variant"] in ("", variant)
        for key in group["keys"]
    }


@dataclass(frozen=True)
class Target:
    """A protocol on a kind of NIC."""

    protocol: str
    nic: str

    def __str__(self) -> str:
        return f"{self.protocol} on {self.nic}"

    @property
    def profile(self) -> Profile:
        return PROFILES[self.protocol]

    @property
    def weight(self) -> int:
        return self.profile.weights[NICS.index(self.nic)]

    @property
    def drives_hfi(self) -> bool:
        """Or else it sends datagrams."""
        return _REGISTERED[self.protocol]["drives_hfi"]

    @property
    def has_hfi(self) -> bool:
        """A modelled one, or the software HFI."""
        return self.nic == "hfi" or self.drives_hfi

    @property
    def max_tag(self) -> int:
        return _REGISTERED[self.protocol]["max_tag"]

    def has(self, ability: str) -> bool:
        """By its name in the C++ `Abilities`."""
        return _REGISTERED[self.protocol]["abilities"][ability]

    @functools.cached_property
    def operations(self) -> tuple[str, ...]:
        return tuple(
            op for op in OPERATIONS if op not in _OWN_OPERATIONS or self.has(_OWN_OPERATIONS[op])
        )

    @functools.cached_property
    def faults(self) -> tuple[str, ...]:
        return tuple(
            kind
            for kind in FAULTS
            if kind in _REGISTERED[self.protocol]["actions"]
            and (self.has_hfi or not _ACTIONS[kind]["needs_hfi"])
        )

    def keys_of(self, section: str) -> dict[str, dict[str, Any]]:
        return declared_keys("host", self.protocol) if section == "host" else self._nic_keys

    @functools.cached_property
    def _nic_keys(self) -> dict[str, dict[str, Any]]:
        return (declared_keys("nic", "hfi") if self.has_hfi else {}) | declared_keys(
            "nic", self.nic
        )


TARGETS = tuple(Target(protocol, nic) for protocol in PROTOCOLS for nic in NICS)
