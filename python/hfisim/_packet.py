"""Packets as scripts see them."""

import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hfisim import _native
from hfisim._errors import InputError
from hfisim._keys import Fault
from hfisim._scenario import Selector, Table, plain

_field_names = functools.cache(_native.field_names)


class Header:
    """A decoded header. Its fields are attributes, by the names of rules and of `hfisim decode`.

    A field that this one lacks is None. A name that no packet of its protocol has is an
    AttributeError.
    """

    __slots__ = ("_data", "_protocol")

    def __init__(self, protocol: int, data: bytes) -> None:
        self._protocol = protocol
        self._data = data

    @property
    def data(self) -> bytes:
        """All of its bytes."""
        return self._data

    @property
    def opcode(self) -> str | None:
        """As rules spell it, or None if the protocol has no such opcode."""
        return _native.classify(self._protocol, self._data)[0]

    @property
    def fields(self) -> dict[str, int]:
        """Every field that it has, as `hfisim decode header` lists them."""
        return _native.fields(self._protocol, self._data)

    def __getattr__(self, name: str) -> int | None:
        if name.startswith("_"):
            raise AttributeError(name)
        value = _native.field(self._protocol, self._data, name)
        if value is None and name not in _field_names(self._protocol):
            hint = _native.suggest(name, [known for known in dir(self) if known[0] != "_"])
            raise AttributeError(f'no packet has a field "{name}"; {hint}')
        return value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_field_names(self._protocol)]

    def __str__(self) -> str:
        return _native.summary(self._protocol, self._data)

    def __repr__(self) -> str:
        fields = " ".join(f"{name}={value}" for name, value in self.fields.items())
        return f"<{type(self).__name__} {self}: {fields}>"


class Packet(Header):
    """A packet on the wire, as its sender made it. It cannot be changed: return a fault instead.

    Besides its header's `fields`, it has its protocol's selectors as attributes, such as `flow`,
    `psn` and `sequence`.
    """

    __slots__ = ("_attempt", "_dst", "_entry", "_selectors", "_src", "_time_ns")

    def __init__(
        self,
        protocol: int,
        data: bytes,
        src: int,
        dst: int,
        time_ns: int,
        attempt: int | None,
        entry: int | None,
        selectors: dict[str, int | None],
    ) -> None:
        super().__init__(protocol, data)
        self._src = src
        self._dst = dst
        self._time_ns = time_ns
        self._attempt = attempt
        self._entry = entry
        self._selectors = selectors

    @property
    def src(self) -> int:
        """The node that sent it."""
        return self._src

    @property
    def dst(self) -> int:
        """The node that it goes to."""
        return self._dst

    @property
    def time_ns(self) -> int:
        """When it was sent, counted from when all nodes were connected, and 0 before that."""
        return self._time_ns

    @property
    def attempt(self) -> int | None:
        """1 for a first sending and 2 for its first resend. None for a kind that is not resent."""
        return self._attempt

    @property
    def entry(self) -> int | None:
        """The traffic entry that it serves, if that can be told."""
        return self._entry

    @property
    def payload(self) -> bytes:
        """What follows the header."""
        return self._data[_native.classify(self._protocol, self._data)[1] :]

    def __getattr__(self, name: str) -> int | None:
        if not name.startswith("_") and name in self._selectors:
            return self._selectors[name]
        return super().__getattr__(name)

    def __dir__(self) -> list[str]:
        return list({*super().__dir__(), *self._selectors})

    def __str__(self) -> str:
        return f"{super().__str__()} from node {self._src} to node {self._dst}"


OnPacket = Callable[[Packet], Fault | Sequence[Fault] | None]


class Script:
    """The `on_packet` and `select` of one run. Both may be None."""

    def __init__(self, on_packet: OnPacket | None, select: Mapping[str, Selector] | None) -> None:
        if on_packet is None and select is not None:
            raise InputError("select chooses the packets for on_packet, which is missing")
        if on_packet is not None and not callable(on_packet):
            raise InputError(f"on_packet = {on_packet!r}: expected a function")
        if not isinstance(select, Mapping | None):
            raise InputError(f'select = {select!r}: expected a dict, such as {{"opcode": "NAK"}}')
        self._on_packet = on_packet
        self._select = plain(select or {})
        self._was_called = False

    def native_options(self) -> dict[str, Any]:
        """The script in the form that the engine takes."""
        if self._on_packet is None:
            return {}
        return {"on_packet": functools.partial(self._ask, self._on_packet), "select": self._select}

    def warn_if_never_called(self) -> None:
        """It is no failure, since a script may watch for a packet that must not come."""
        if self._on_packet is not None and not self._was_called:
            message = f"on_packet was never called: no packet fits select={self._select}"
            warnings.warn(message, RuntimeWarning, stacklevel=3)

    def _ask(self, on_packet: OnPacket, seen: tuple[Any, ...]) -> list[Table]:
        self._was_called = True
        answer = on_packet(Packet(*seen))
        if answer is None:
            return []
        faults = answer if isinstance(answer, list | tuple) else [answer]
        if not all(isinstance(fault, Fault) for fault in faults):
            raise InputError(
                f"on_packet returned {answer!r}; expected a fault such as hs.Drop(), "
                "a list of faults, or None"
            )
        return [plain(fault) for fault in faults]
