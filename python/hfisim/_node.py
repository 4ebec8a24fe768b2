"""One node's view of its HFI, on a Bench."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import SupportsIndex

from hfisim import _native
from hfisim._errors import InputError
from hfisim._packet import Header
from hfisim._words import Rhf, Tidflow

_UseEngine = Callable[[], _native.Bench]

_REGISTER_BYTES = 8
_TIDFLOWS = range(32)
# The protocol whose headers are the HFI's own.
_PSM = 0


@dataclass(frozen=True)
class QueueEntry:
    """One entry of a header queue."""

    slot: int
    rhf: Rhf
    header: Header


def _offset(register: str | int) -> int:
    if isinstance(register, str):
        if register not in _native.REGISTERS:
            hint = _native.suggest(ascii(register)[1:-1], list(_native.REGISTERS))
            raise InputError(f"{register}: no such register; {hint}")
        return _native.REGISTERS[register]
    if operator.index(register) not in range(0, _native.USER_PAGE_BYTES, _REGISTER_BYTES):
        raise InputError(
            f"register {register:#x}: an offset in the user page is a multiple of "
            f"{_REGISTER_BYTES} below {_native.USER_PAGE_BYTES:#x}"
        )
    return register


class Registers:
    """A context's user page, by offset or by a name such as "RcvHdrHead".

    Each access crosses the host bus to the NIC, as a driver's does, so the RTL sees it and time
    passes. After a write, the wire checker no longer judges this node.
    """

    def __init__(self, use_engine: _UseEngine, node: int) -> None:
        self._use_engine = use_engine
        self._node = node

    def __getitem__(self, register: str | int) -> int:
        return self._use_engine().read_register(self._node, _offset(register))

    def __setitem__(self, register: str | int, value: SupportsIndex) -> None:
        word = operator.index(value)
        if word >> 64:
            raise InputError(f"{word:#x}: a register holds 0 to {2**64 - 1:#x}")
        self._use_engine().write_register(self._node, _offset(register), word)

    def __iter__(self) -> Iterator[str]:
        return iter(_native.REGISTERS)


class Tidflows:
    """A context's tidflow table. Its entries are registers."""

    def __init__(self, registers: Registers) -> None:
        self._registers = registers

    def __len__(self) -> int:
        return len(_TIDFLOWS)

    def __getitem__(self, flow: int) -> Tidflow:
        return Tidflow(**_native.decode_tidflow(self._registers[self._offset(flow)]))

    def __setitem__(self, flow: int, entry: Tidflow | int) -> None:
        self._registers[self._offset(flow)] = entry

    def __iter__(self) -> Iterator[Tidflow]:
        return (self[flow] for flow in _TIDFLOWS)

    def _offset(self, flow: int) -> int:
        if not -len(self) <= flow < len(self):
            raise IndexError(f"tidflow {flow}: a context has flows 0 to {_TIDFLOWS[-1]}")
        return _native.TIDFLOW_TABLE + _REGISTER_BYTES * _TIDFLOWS[flow]


class Node:
    """What `bench.nodes[n]` gives. It needs an HFI, modelled or emulated."""

    __slots__ = ("_number", "_use_engine")

    def __init__(self, use_engine: _UseEngine, number: int) -> None:
        self._use_engine = use_engine
        self._number = number

    @property
    def registers(self) -> Registers:
        """The user page of its context, to read and to write."""
        return Registers(self._use_engine, self._number)

    @property
    def tidflows(self) -> Tidflows:
        """The tidflow table of its context, to read and to write."""
        return Tidflows(self.registers)

    @property
    def header_queue(self) -> list[QueueEntry]:
        """The entries now in memory, oldest first, whether or not the host has taken them."""
        return [
            QueueEntry(slot, Rhf(**_native.decode_rhf(rhf)), Header(_PSM, header))
            for slot, rhf, header in self._use_engine().header_queue(self._number)
        ]
